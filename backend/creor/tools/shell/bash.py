"""The `bash` tool, which runs a shell command."""

import os
import shlex
from pathlib import Path

from pydantic import Field

from creor.protocol.base import CreorError
from creor.sandbox.programs import find_program, program_in
from creor.tools.base import Command, CommandTool, Params
from creor.util.hosts import HostAndPort, parse_endpoint, parse_host_pattern
from creor.workspace.files.workspace import Workspace

MAX_COMMAND_CHARS = 100_000
_MAX_REQUESTS = 10


class BashParams(Params):
    command: str | list[str]
    description: str = Field("", description="What it does, in a few words, for the user")
    workdir: str = "."
    timeout_seconds: float | None = Field(None, gt=0, description="The default is 120")
    background: bool = Field(False, description="Keep it running as a job, as for a server")
    input: str = Field("", max_length=MAX_COMMAND_CHARS, description="Its standard input")
    terminal: bool = Field(
        False, description="Give it a terminal, where `input` is typed a line at each prompt"
    )
    hosts: list[str] = Field(
        [], max_length=_MAX_REQUESTS, description="Ask first for these, such as localhost:5432"
    )
    writable_paths: list[str] = Field(
        [], max_length=_MAX_REQUESTS, description="Ask to write in protected or outside paths"
    )
    network: bool = Field(False, description="Ask for the whole network, with no proxy")
    unsandboxed: bool = Field(False, description="Ask to run it outside the sandbox")


class Bash(CommandTool[BashParams]):
    name = "bash"
    title = "Run"
    description = (
        "Run a shell command in the project's environment. Each call is a new shell. Use the "
        "file tools, not the shell, to read, search and edit. A sandbox usually confines it to "
        "the workspace, a /tmp of its own and the allowed hosts."
    )
    limits = f"A command has up to {MAX_COMMAND_CHARS:,} characters. Up to 8 run in the background."
    params = BashParams

    def command_text(self, params: BashParams) -> str:
        """Return the command as one string. The model may also give it as a list of words."""
        if isinstance(params.command, str):
            return params.command
        return shlex.join(params.command)

    def command(self, params: BashParams, workspace: Workspace) -> Command:
        text = self.command_text(params)
        if not text.strip() or "\0" in text:
            raise CreorError("The command is empty or holds a NUL character.")
        if len(text) > MAX_COMMAND_CHARS:
            raise CreorError(
                f"The command is over {MAX_COMMAND_CHARS:,} characters. "
                "Write it to a file, and run that."
            )
        if params.terminal and os.name == "nt":
            raise CreorError("A command cannot have a terminal on Windows. Give only `input`.")
        return Command(
            text=text,
            workdir=workspace.resolve(params.workdir),
            description=params.description,
            timeout_seconds=params.timeout_seconds,
            wants_network=params.network,
            in_background=params.background,
            input=params.input,
            in_terminal=params.terminal,
            hosts=tuple(map(_endpoint_named, params.hosts)),
            writable_paths=tuple(map(workspace.resolve, params.writable_paths)),
            wants_no_sandbox=params.unsandboxed,
        )

    def argv(self, text: str, workspace: Workspace) -> list[str]:
        program = _find_bash(workspace.root)
        if program is None:
            raise CreorError("bash is not installed.")
        return [program, "--norc", "-c", text]


def _endpoint_named(text: str) -> HostAndPort:
    try:
        parse_host_pattern(text)  # This refuses `localhost` without a port.
        return parse_endpoint(text, default_port=443)
    except ValueError as error:
        raise CreorError(str(error)) from None


def _find_bash(root: Path) -> str | None:
    if os.name == "nt":
        # On Windows the `bash` on PATH is WSL's, so prefer the one that comes with Git.
        git = find_program("git", root)
        git_bash = program_in("bash", Path(git).parents[1] / "bin") if git else None
        if git_bash:
            return git_bash
    return find_program("bash", root)
