"""Runs a command once: in the sandbox, with its output streamed and its changes recorded."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.agent.dispatch.shell.quarantine import QuarantinedPath, quarantine_new_paths
from creor.agent.dispatch.shell.undo_recording import SHOWN_FILES, CommandEffects, recorded
from creor.agent.sandboxing.policy import SandboxPolicy
from creor.agent.sandboxing.session_sandbox import make_placeholders, remove_unused_placeholders
from creor.agent.state.turn import Turn
from creor.protocol.base import describe_error
from creor.protocol.events import ToolOutput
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
        """Run the process exactly as `launch` says, and note how it ends."""
        try:
            self.exit_code = await processes.run(launch, self.output, self.show)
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
    )


async def run_supervised(run: CommandRun, judged: JudgedCommand, launch: Launch) -> None:
    async with supervised(run, judged, launch) as confined_launch:
        await run.execute(run.turn.session.processes, confined_launch)


@asynccontextmanager
async def supervised(
    run: CommandRun, judged: JudgedCommand, launch: Launch
) -> AsyncIterator[Launch]:
    """Yield the launch inside its sandbox.

    What changes in the workspace during the block counts as the command's work. Undo records it,
    and any protected path that it has made is quarantined.
    """
    turn = run.turn
    project = turn.project
    gate = turn.permissions.gate
    session_sandbox = turn.directory.sandbox
    policy_builder = session_sandbox.policy_builder(gate)
    support = await project.sandbox_support()
    buffers = project.workspace.buffers
    saves_before = buffers.save_count
    started_at = time.monotonic()
    placeholders: list[Path] = []

    def is_users_work(path: Path) -> bool:
        """What the user saves or accepts while the command runs is not the command's work."""
        was_saved = buffers.saves.get(path, 0) > saves_before
        return was_saved or project.lander.landed_at.get(path, 0) > started_at

    def confine() -> Launch:
        with session_sandbox.lock:
            sandbox = session_sandbox.started(support)
            exceptions = judged.sandbox_exceptions(turn.permissions)
            policy = policy_builder.policy_for_command(
                judged.analysis,
                opened=exceptions.paths,
                caches=[] if gate.sandbox_mode == "read-only" else session_sandbox.caches,
                network=exceptions.network,
            )
            run.sandbox_policy = policy
        if judged.plugin_folder:
            policy.confinement.paths[judged.plugin_folder] = "read-only"
        placeholders.extend(make_placeholders(policy))
        return sandbox.confine(launch, policy.confinement)

    if not gate.sandbox_works and gate.sandbox_mode != "danger-full-access":
        turn.permissions.tell_once(f"Commands run unsandboxed. {support.problem}")
    async with AsyncExitStack() as stack:
        if not judged.analysis.only_reads:
            await stack.enter_async_context(recorded(turn, judged.command.text, run.effects))
        try:
            if judged.is_confined(turn.permissions):
                yield await run_uninterrupted(asyncio.to_thread(confine))
            else:
                yield launch
        finally:
            remove_unused_placeholders(placeholders)
            if run.sandbox_policy and run.sandbox_policy.watched_folders:
                quarantining = quarantine_new_paths(
                    project,
                    policy_builder=policy_builder,
                    policy=run.sandbox_policy,
                    is_users_work=is_users_work,
                )
                run.quarantined = await run_uninterrupted(quarantining)
