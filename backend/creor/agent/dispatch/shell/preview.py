"""Runs a command on a copy-on-write view, and turns what it changed there into a change set."""

import asyncio
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.dispatch.shell.approval import JudgedCommand
from creor.agent.dispatch.shell.execution import CommandRun
from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, FileChange
from creor.sandbox.bubblewrap import Bubblewrap
from creor.sandbox.confinement import Confinement
from creor.sandbox.overlay import changed_paths
from creor.sandbox.process import Processes
from creor.sandbox.scratch import Scratch
from creor.sandbox.spawning import Launch
from creor.util.tasks import run_uninterrupted
from creor.workspace.files import disk
from creor.workspace.files.paths import display
from creor.workspace.files.tree import NEVER_LISTED, TOOL_FOLDERS
from creor.workspace.undo.replaying import readable

MAX_FILES = 2_000
MAX_BYTES = 64 * 2**20


@dataclass
class Preview:
    changes: ChangeSet = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)


async def preview(run: CommandRun, order: JudgedCommand, launch: Launch) -> Preview:
    turn, project = run.turn, run.turn.project
    gate, support = turn.permissions.gate, await project.sandbox_support()
    scratch, processes, views = Scratch(project.home, project.root), Processes(), list[Bubblewrap]()

    def confined() -> Launch:
        views.append(turn.session_sandbox.view(support, scratch))
        # The review is the approval that protected paths need.
        sandbox_policy = turn.session_sandbox.policy_builder(gate).sandbox_policy(
            order.judged, frozenset([project.root]), turn.session_sandbox.caches, network=False
        )
        paths = {
            path: reach
            for path, reach in sandbox_policy.confinement.paths.items()
            if reach != "writable" or any(map(path.is_relative_to, views[0].layers))
        }
        return views[0].confine(launch, Confinement(paths))

    try:
        began = time.time_ns()
        await run.execute(processes, await run_uninterrupted(asyncio.to_thread(confined)))
        await processes.close()
        return await asyncio.to_thread(_collect, gate, views[0].layers[project.root], began)
    finally:
        await run_uninterrupted(processes.close())
        for view in views:
            view.close()
        await run_uninterrupted(asyncio.to_thread(scratch.remove))


def _collect(gate: Gate, upper: Path, began: int) -> Preview:
    found, size = Preview(), 0
    for path, written in changed_paths(gate.root, upper):
        name = display(path, gate.root)
        parts = name.split("/")
        bulk = [n for n, part in enumerate(parts) if part in NEVER_LISTED or part in TOOL_FOLDERS]
        if bulk or not gate.may_open(path):
            found.left_out.add("/".join(parts[: bulk[0] + 1]) if bulk else name)
            continue
        change = FileChange(path, disk.read_raw(path), disk.read_raw(written) if written else None)
        if not change.alters:
            continue
        if change.before and change.before.kind != "folder" and os.lstat(path).st_ctime_ns > began:
            raise CreorError(f"{name} changed while the preview ran, so the preview is void.")
        size += sum(len(side.data) for side in (change.before, change.after) if side)
        if size > MAX_BYTES or len(found.changes) >= MAX_FILES:
            raise CreorError(
                f"A preview holds up to {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB."
            )
        found.changes.append(readable(change))
    return found
