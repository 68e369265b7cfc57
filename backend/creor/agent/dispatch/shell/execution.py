"""One run of a command: confined, streamed, and journalled."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.dispatch.shell.approval import JudgedCommand
from creor.agent.dispatch.shell.quarantine import QuarantinedPath, quarantine_new_paths
from creor.agent.dispatch.shell.undo_recording import CommandEffects, recorded
from creor.agent.sandboxing.policy import SandboxPolicy
from creor.agent.sandboxing.session_sandbox import make_placeholders, remove_unused
from creor.agent.state.turn import Turn
from creor.protocol.base import describe_error
from creor.protocol.events import ToolOutput
from creor.sandbox.environment import command_environment
from creor.sandbox.output import BoundedOutput
from creor.sandbox.process import Processes
from creor.sandbox.spawning import Launch
from creor.util.tasks import run_uninterrupted

OUTPUT_CHARS = 30_000
_NOTES_CHARS = 1_000  # around the output
_BACKGROUND_SECONDS = 86_400


@dataclass
class CommandRun:
    """It is filled in as it goes, so that a cancel leaves a true account."""

    turn: Turn
    call_id: str
    is_quiet: bool = False  # no tile follows its output
    output: BoundedOutput = field(default_factory=BoundedOutput)
    printed: str = ""  # the output, or its ends and an artifact's id
    code: int | None = None
    ending: str = "stopped"
    sandbox_policy: SandboxPolicy | None = None
    held: list[QuarantinedPath] = field(default_factory=list)
    effects: CommandEffects = field(default_factory=CommandEffects)

    def text(self) -> str:
        output = self.printed.rstrip("\n") or "[No output.]"
        return output if self.code == 0 else f"{output}\n[{self.ending}]"

    def describe_held(self) -> str:
        names = ", ".join(self.turn.project.workspace.display(h.path) for h in self.held[:30])
        return f"may not make {names}, so that is in {self.held[0].folder}."

    def show(self, text: str) -> None:
        if not self.is_quiet:
            self.turn.host.show(ToolOutput(call_id=self.call_id, text=self.turn.redact(text)))

    async def execute(self, processes: Processes, launch: Launch) -> None:
        try:
            self.code = await processes.run(launch, self.output, self.show)
            timed_out = f"timed out after {launch.timeout_seconds:g} s"
            self.ending = timed_out if self.code is None else f"exit {self.code}"
        except asyncio.CancelledError:
            self.ending = self.turn.cancel_cause
            raise
        except (OSError, ValueError) as error:
            self.ending = f"could not start: {describe_error(error)}"
        finally:
            if self.output.size > OUTPUT_CHARS:
                await run_uninterrupted(asyncio.to_thread(self._keep_output))
            else:
                self._keep_output()

    def _keep_output(self) -> None:
        room = min(OUTPUT_CHARS, self.turn.room - _NOTES_CHARS)
        self.printed = self.turn.artifacts.fit(self.turn.redact(self.output.text()), room)
        self.output.clear()


def launch_for(turn: Turn, order: JudgedCommand, argv: list[str]) -> Launch:
    command, limits = order.command, turn.permissions.gate.config.timeouts
    seconds = min(command.timeout_seconds or limits.command_seconds, limits.tool_seconds)
    if command.in_background:
        seconds = command.timeout_seconds or _BACKGROUND_SECONDS
    secrets = turn.secrets
    environment = command_environment(turn.project.root, command.workdir, secrets.key_variables)
    return Launch(argv, command.workdir, environment, seconds, granted=dict(secrets.granted))


async def perform(run: CommandRun, order: JudgedCommand, launch: Launch) -> None:
    async with accounted(run, order, launch) as ready:
        await run.execute(run.turn.processes, ready)


@asynccontextmanager
async def accounted(run: CommandRun, order: JudgedCommand, launch: Launch) -> AsyncIterator[Launch]:
    """The launch, confined. What changes in the workspace during the block counts as its work."""
    turn, gate = run.turn, run.turn.permissions.gate
    policy_builder, support = (
        turn.session_sandbox.policy_builder(gate),
        await turn.project.sandbox_support(),
    )
    buffers, placeholders = turn.project.workspace.buffers, list[Path]()
    project, saves_before, began = turn.project, buffers.save_count, time.monotonic()

    def user_saved(path: Path) -> bool:
        """What the user saves while the command runs is their work, not the command's."""
        return buffers.saves.get(path, 0) > saves_before

    def is_approved(path: Path) -> bool:
        return user_saved(path) or project.lander.landed_at.get(path, 0) > began

    def confined() -> Launch:
        with turn.session_sandbox.lock:
            sandbox, opened = turn.session_sandbox.sandbox(support), order.openings(turn)
            caches = turn.session_sandbox.caches * (gate.sandbox_mode != "read-only")
            run.sandbox_policy = policy_builder.sandbox_policy(
                order.judged, opened.paths, caches, network=opened.network
            )
        if order.readable:
            run.sandbox_policy.confinement.paths[order.readable] = "read-only"
        placeholders.extend(make_placeholders(run.sandbox_policy))
        return sandbox.confine(launch, run.sandbox_policy.confinement)

    if not gate.sandbox_works and gate.sandbox_mode != "danger-full-access":
        turn.permissions.tell_once(f"Commands run unsandboxed. {support.problem}")
    async with AsyncExitStack() as stack:
        if not order.judged.only_reads:
            await stack.enter_async_context(recorded(turn, order.command.text, run.effects))
        try:
            is_confined = order.is_confined(turn)
            yield await run_uninterrupted(asyncio.to_thread(confined)) if is_confined else launch
        finally:
            remove_unused(placeholders)
            if run.sandbox_policy and run.sandbox_policy.surveyed:
                run.held = await run_uninterrupted(
                    quarantine_new_paths(project, policy_builder, run.sandbox_policy, is_approved)
                )
