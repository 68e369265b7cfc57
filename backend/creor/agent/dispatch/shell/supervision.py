"""Surrounds one run of a command with its sandbox, undo's record and the checks after it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from creor.agent.dispatch.shell.execution import CommandRun
from creor.agent.dispatch.shell.git_safeguards import GitSafeguards
from creor.agent.dispatch.shell.hosts import CommandHosts
from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.agent.dispatch.shell.quarantine import quarantine_new_paths
from creor.agent.dispatch.shell.servers import announce_other_servers
from creor.agent.dispatch.shell.undo_recording import recorded
from creor.agent.sandboxing.session_sandbox import make_placeholders, remove_unused_placeholders
from creor.agent.state.project import Project
from creor.sandbox.spawning import Launch
from creor.sandbox.support import SandboxSupport
from creor.util.tasks import run_uninterrupted
from creor.workspace.journal.recorder import Recording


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
    gate = turn.permissions.gate
    support = await turn.project.sandbox_support()
    if not gate.sandbox_works and gate.sandbox_mode != "danger-full-access":
        turn.permissions.tell_once(f"Commands run unsandboxed. {support.problem}")
    sandboxed = _SandboxedRun(run, judged, support)
    async with AsyncExitStack() as stack:
        recording = None
        if not judged.analysis.only_reads:
            recording = await stack.enter_async_context(
                recorded(turn, judged.command.text, run.effects)
            )
        if not judged.is_confined(turn.permissions):
            yield await _without_sandbox(turn.project, launch)
            return
        try:
            confined_launch = await run_uninterrupted(asyncio.to_thread(sandboxed.confine, launch))
            sandboxed.connect()
            yield confined_launch
        finally:
            await run_uninterrupted(sandboxed.check_afterwards(recording))


async def _without_sandbox(project: Project, launch: Launch) -> Launch:
    if project.draft is None:
        return launch
    environment = await asyncio.to_thread(project.draft.with_users_hooks, launch.environment)
    return replace(launch, environment=environment)


class _SandboxedRun:
    """Sets up the sandbox for one run, and looks at what the run has left."""

    def __init__(self, run: CommandRun, judged: JudgedCommand, support: SandboxSupport) -> None:
        self._run = run
        self._turn = run.turn
        self._judged = judged
        self._support = support
        self._gate = run.turn.permissions.gate
        self._sandbox = run.turn.directory.sandbox
        self._policy_builder = self._sandbox.policy_builder(self._gate)
        self._saves_before = run.turn.project.workspace.buffers.save_count
        self._started_at = time.monotonic()
        self._placeholders: list[Path] = []
        self._git: GitSafeguards | None = None

    def confine(self, launch: Launch) -> Launch:
        """Return the launch inside the sandbox. This blocks."""
        judged = self._judged
        exceptions = judged.sandbox_exceptions(self._turn.permissions)
        may_fill_caches = self._gate.sandbox_mode != "read-only" and not judged.analysis.only_reads
        with self._sandbox.lock:
            sandbox = self._sandbox.started(self._support)
            policy = self._policy_builder.policy_for_command(
                judged.analysis,
                opened=exceptions.paths,
                caches=self._sandbox.caches if may_fill_caches else [],
                network=exceptions.network,
            )
        self._run.sandbox_policy = policy
        self._turn.directory.use_private_tmp(self._support, self._gate)
        self._turn.directory.tmp.copy_shared_files()
        if judged.plugin_folder:
            policy.confinement.paths[judged.plugin_folder] = "read-only"
        self._placeholders = make_placeholders(policy)
        self._git = GitSafeguards(self._run, judged, policy)
        return sandbox.confine(self._git.prepare(launch), policy.confinement)

    def connect(self) -> None:
        """Give the command a proxy, unless it has the whole network or may have none of it."""
        judged = self._judged
        policy = self._run.sandbox_policy
        assert policy
        needs_none = judged.analysis.only_reads or judged.plugin_folder is not None
        if needs_none or policy.confinement.network or self._gate.config.network == "deny":
            return
        network = self._turn.directory.network
        self._run.hosts = CommandHosts(
            self._turn, judged, network=network, control=self._run.control
        )
        if network.forwarder:
            announce_other_servers(self._turn, network.forwarder)

    async def check_afterwards(self, recording: Recording | None) -> None:
        run = self._run
        remove_unused_placeholders(self._placeholders)
        try:
            if run.sandbox_policy and run.sandbox_policy.watched_folders:
                run.quarantined = await quarantine_new_paths(
                    self._turn.project,
                    policy_builder=self._policy_builder,
                    policy=run.sandbox_policy,
                    is_users_work=self._is_users_work,
                )
        finally:
            if self._git:
                await self._git.finish(recording)

    def _is_users_work(self, path: Path) -> bool:
        """What the user saves or accepts while the command runs is not the command's work."""
        project = self._turn.project
        was_saved = project.workspace.buffers.saves.get(path, 0) > self._saves_before
        return was_saved or project.lander.landed_at.get(path, 0) > self._started_at
