"""The first line that each end of a `--host` connection sends.

The arguments and the folder travel in that line, so none of them passes through the remote shell.
"""

from creor.protocol.base import Model

HANDSHAKE_VERSION = 1
GREETING_PREFIX = b"creor-attends "  # A shell's start-up files may print other lines first.


class RemoteInvocation(Model):
    """The local end sends this, to say what to run."""

    version: int = HANDSHAKE_VERSION
    folder: str
    arguments: list[str]
    # The prompt cannot go through stdin, which stays open to show that the user is still there.
    prompt: str | None = None


class Greeting(Model):
    """The remote end answers with this, once it has entered the folder."""

    root: str
    sessions: str  # This folder holds the chat files.
