import os
import shlex
from pathlib import Path

from pydantic import Field

from creor.protocol.base import CreorError
from creor.sandbox.programs import find_program, program_in
from creor.tools.base import Command, CommandTool, Params
from creor.workspace.files.workspace import Workspace

MAX_COMMAND_CHARS = 100_000


class BashParams(Params):
    command: str | list[str]
    description: str = Field("", description="What it does, in a few words, for the user")
    workdir: str = "."
    timeout_seconds: float | None = Field(None, gt=0, description="120 unless given")
    network: bool = Field(False, description="Ask for the network")
    background: bool = Field(False, description="Let it run on, as a job. For servers")


class Bash(CommandTool[BashParams]):
    name = "bash"
    title = "Run"
    description = (
        "Run a shell command in the project's environment, with no stdin. Each call is a new "
        "shell. Use the file tools, not the shell, to read, search and edit. A sandbox usually "
        "confines it to the workspace and a /tmp of its own, with no network."
    )
    limits = f"{MAX_COMMAND_CHARS:,} characters, and 8 commands in the background."
    params = BashParams

    def text(self, params: BashParams) -> str:
        return params.command if isinstance(params.command, str) else shlex.join(params.command)

    def command(self, params: BashParams, workspace: Workspace) -> Command:
        text = self.text(params)
        if not text.strip() or "\0" in text:
            raise CreorError("The command is empty or holds a NUL character.")
        if len(text) > MAX_COMMAND_CHARS:
            raise CreorError(f"The command is over {MAX_COMMAND_CHARS:,} characters. Use a file.")
        workdir = workspace.resolve(params.workdir)
        return Command(
            text,
            workdir,
            params.description,
            params.timeout_seconds,
            params.network,
            params.background,
        )

    def argv(self, text: str, workspace: Workspace) -> list[str]:
        # On Windows the `bash` on PATH is WSL's; Git's own lies beside git.
        git = find_program("git", workspace.root) if os.name == "nt" else None
        beside_git = git and program_in("bash", Path(git).parents[1] / "bin")
        program = beside_git or find_program("bash", workspace.root)
        if program is None:
            raise CreorError("bash is not installed.")
        return [program, "--norc", "-c", text]
