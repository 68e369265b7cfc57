"""The first line in each direction. No argument or path passes through the other shell."""

from creor.protocol.base import Model

VERSION = 1
MARK = b"creor-attends "  # a shell's start-up files may print things before it


class RemoteInvocation(Model):
    version: int = VERSION
    folder: str
    arguments: list[str]
    prompt: str | None = None  # in place of stdin, which stays open to show that we are there


class Greeting(Model):
    root: str
    sessions: str  # the folder of the chat files
