"""Runs one command in a private view, as a draft does, and turns its work into a change set."""

import asyncio
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.dispatch.shell.execution import CommandRun
from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, FileChange
from creor.sandbox.bubblewrap import Bubblewrap
from creor.sandbox.cache_layers import Overlay
from creor.sandbox.confinement import Confinement
from creor.sandbox.overlay import changed_names
from creor.sandbox.process import Processes
from creor.sandbox.scratch import Scratch
from creor.sandbox.spawning import Launch
from creor.util.tasks import run_uninterrupted
from creor.workspace.files import disk
from creor.workspace.files.tree import NEVER_LISTED, TOOL_FOLDERS
from creor.workspace.undo.replaying import readable

MAX_FILES = 2_000
MAX_BYTES = 64 * 2**20


@dataclass
class Preview:
    changes: ChangeSet = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)  # Changes to these paths are discarded.


async def run_preview(run: CommandRun, judged: JudgedCommand, launch: Launch) -> Preview:
    """Run the command with no network, and return what it would change. Nothing real changes."""
    project = run.turn.project
    session_sandbox = run.turn.directory.sandbox
    gate = run.turn.permissions.gate
    support = await project.sandbox_support()
    scratch = Scratch(project.home, project.root)
    processes = Processes()
    sandbox: Bubblewrap | None = None
    overlays: list[Overlay] = []

    def confine() -> Launch:
        nonlocal sandbox, overlays
        sandbox, overlays = session_sandbox.preview_sandbox(support, scratch)
        policy = session_sandbox.policy_builder(gate).policy_for_command(
            judged.analysis,
            opened=frozenset(),
            caches=session_sandbox.caches,
            network=False,
            is_preview=True,
        )
        paths = {
            path: reach
            for path, reach in policy.confinement.paths.items()
            if reach != "writable" or any(path.is_relative_to(each.folder) for each in overlays)
        }
        return sandbox.confine(launch, Confinement(paths))

    try:
        started_at_ns = time.time_ns()
        await run.execute(processes, await run_uninterrupted(asyncio.to_thread(confine)))
        await processes.close()
        upper_layer = overlays[0].upper
        return await asyncio.to_thread(_collect_changes, gate, upper_layer, started_at_ns)
    finally:
        await run_uninterrupted(processes.close())
        if sandbox:
            sandbox.close()
        await run_uninterrupted(asyncio.to_thread(scratch.remove))


def _collect_changes(gate: Gate, upper_layer: Path, started_at_ns: int) -> Preview:
    preview = Preview()
    total_bytes = 0
    for name, is_deleted in changed_names(gate.root, upper_layer, _is_no_tool_folder):
        path = gate.root / name
        if tool_folder := _enclosing_tool_folder(name):
            preview.left_out.add(tool_folder)
            continue
        if not gate.may_make_writable(path):
            preview.left_out.add(name)
            continue
        written = None if is_deleted else disk.read_raw(upper_layer / name)
        change = FileChange(path, disk.read_raw(path), written)
        if not change.alters:
            continue
        is_existing_file = change.before is not None and change.before.kind != "folder"
        if is_existing_file and os.lstat(path).st_ctime_ns > started_at_ns:
            raise CreorError(f"{name} changed while the preview ran, so the preview is void.")
        total_bytes += sum(len(side.data) for side in (change.before, change.after) if side)
        if total_bytes > MAX_BYTES or len(preview.changes) >= MAX_FILES:
            raise CreorError(
                "The command changes too much to review. "
                f"A preview holds up to {MAX_FILES:,} files and {MAX_BYTES // 2**20} MiB."
            )
        preview.changes.append(readable(change))
    return preview


def _is_no_tool_folder(name: str) -> bool:
    return _enclosing_tool_folder(name) is None


def _enclosing_tool_folder(name: str) -> str | None:
    """Return the outermost folder of this path that belongs to a tool, such as `.venv`."""
    parts = name.split("/")
    for index, part in enumerate(parts):
        if part in NEVER_LISTED or part in TOOL_FOLDERS:
            return "/".join(parts[: index + 1])
    return None
