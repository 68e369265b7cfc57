"""Runs a command once, streams its output, and keeps the account of that run."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from creor.agent.dispatch.shell.git_rollback import StoppedGit
from creor.agent.dispatch.shell.git_settings import RiskySettings
from creor.agent.dispatch.shell.hosts import CommandHosts
from creor.agent.dispatch.shell.quarantine import QuarantinedPath
from creor.agent.dispatch.shell.undo_recording import SHOWN_FILES, CommandEffects
from creor.agent.sandboxing.policy import SandboxPolicy
from creor.agent.state.turn import Turn
from creor.protocol.base import describe_error
from creor.protocol.events import ToolOutput
from creor.sandbox.control import CommandControl
from creor.sandbox.environment import command_environment
from creor.sandbox.output import BoundedOutput
from creor.sandbox.process import Processes
from creor.sandbox.spawning import Launch
from creor.tools.base import Command
from creor.util.tasks import run_uninterrupted

OUTPUT_CHARS = 30_000
_NOTES_CHARS = 1_000  # A result keeps this much room for the notes around the output.
_BACKGROUND_SECONDS = 86_400


@dataclass
class CommandRun:
    """One run of a command. It is filled in as it goes, so that a cancel leaves a true account."""

    turn: Turn
    call_id: str
    is_quiet: bool = False  # The user is not shown the output as it comes.
    on_output: Callable[[str], None] | None = None  # This gets the output instead of the call.
    output: BoundedOutput = field(default_factory=BoundedOutput)
    printed: str = ""  # After the run, this is the output, or its ends and an artifact's id.
    exit_code: int | None = None
    ending: str = "stopped"
    sandbox_policy: SandboxPolicy | None = None
    quarantined: list[QuarantinedPath] = field(default_factory=list)
    effects: CommandEffects = field(default_factory=CommandEffects)
    control: CommandControl = field(default_factory=CommandControl)
    hosts: CommandHosts | None = None  # This is set if the command reaches hosts through the proxy.
    stopped_git: StoppedGit | None = None
    risky_settings: list[RiskySettings] = field(default_factory=list)

    @property
    def was_taken_back(self) -> bool:
        return self.stopped_git is not None and not self.stopped_git.why_not_taken_back

    def text(self) -> str:
        """Return the output for the model, with the ending if the command did not succeed."""
        output = self.printed.rstrip("\n") or "[No output.]"
        if self.exit_code == 0:
            return output
        return f"{output}\n[{self.ending}]"

    def describe_quarantined(self, subject: str) -> str:
        display = self.turn.project.workspace.display
        names = ", ".join(display(each.path) for each in self.quarantined[:SHOWN_FILES])
        folder = self.quarantined[0].quarantine_folder
        return f"{subject} may not make {names}, so that is in {folder}."

    def show(self, text: str) -> None:
        if self.on_output:
            self.on_output(self.turn.redact(text))
        elif not self.is_quiet:
            self.turn.transcript.show(ToolOutput(call_id=self.call_id, text=self.turn.redact(text)))

    async def execute(self, processes: Processes, launch: Launch) -> None:
        """Run the process as `launch` says, and note how it ends."""
        try:
            async with self.hosts.connected(launch) if self.hosts else nullcontext(launch) as ready:
                self.exit_code = await processes.run(ready, self.output, self.show, self.control)
            if self.exit_code is None:
                self.ending = f"timed out after {launch.timeout_seconds:g} s"
            else:
                self.ending = f"exit {self.exit_code}"
        except asyncio.CancelledError:
            self.ending = self.turn.calls.cancel_cause
            raise
        except (OSError, ValueError) as error:
            self.ending = f"could not start: {describe_error(error)}"
        finally:
            if self.output.size > OUTPUT_CHARS:
                await run_uninterrupted(asyncio.to_thread(self._keep_output))
            else:
                self._keep_output()

    def _keep_output(self) -> None:
        max_chars = min(OUTPUT_CHARS, self.turn.budget.max_result_chars - _NOTES_CHARS)
        self.printed = self.turn.fit_for_model(self.output.text(), max_chars)
        self.output.clear()


def launch_for(turn: Turn, command: Command, argv: list[str]) -> Launch:
    """Return how to start the command, with its environment and time limit but no sandbox yet."""
    if command.in_background:
        seconds = command.timeout_seconds or _BACKGROUND_SECONDS
    else:
        limits = turn.permissions.gate.config.timeouts
        seconds = min(command.timeout_seconds or limits.command_seconds, limits.tool_seconds)
    secrets = turn.session.secrets
    environment = command_environment(turn.project.root, command.workdir, secrets.key_variables)
    return Launch(
        argv=argv,
        workdir=command.workdir,
        environment=environment,
        timeout_seconds=seconds,
        granted=dict(secrets.granted),
        input=command.input.encode(errors="replace"),
        in_terminal=command.in_terminal,
        is_job=command.in_background,
    )
