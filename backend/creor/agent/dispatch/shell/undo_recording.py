"""Has undo record a command, and tells the user and the model what undo cannot cover."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.state.progress import showing_progress_if_slow
from creor.agent.state.project import Project
from creor.agent.state.turn import Turn
from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import FileDiff
from creor.protocol.events import Notice
from creor.util.tasks import run_uninterrupted
from creor.workspace.changes.diffs import diff_of
from creor.workspace.journal import uncovered
from creor.workspace.journal.recorder import Recording
from creor.workspace.journal.running_commands import HEARTBEAT_SECONDS, Lease
from creor.workspace.undo.replaying import readable
from creor.workspace.undo.reporting import explain, listing, name_of

SHOWN_FILES = 30
LEFT_OUT_NAMES = 200  # A tile lists this many, and the report of an undo lists them all.
_NAMES_IN_A_WARNING = 5
_CARD_WAITS_SECONDS = 1


@dataclass
class CommandEffects:
    """What a command did to the workspace. It is filled in when the command has ended."""

    changed: set[Path] = field(default_factory=set)
    diffs: list[FileDiff] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # These are sentences for the model.


@asynccontextmanager
async def recorded(
    turn: Turn, text: str, effects: CommandEffects
) -> AsyncIterator[Recording | None]:
    """What changes in the workspace during the block counts as the work of this command."""
    project = turn.project
    recording = await run_uninterrupted(_begin(turn, text, effects))
    if recording is None:
        yield None
        return
    heartbeat = asyncio.create_task(_keep_beating(recording.lease))
    turn.session.failures.watch(heartbeat, "Telling undo that a command still runs")
    try:
        yield recording
    finally:
        try:
            await run_uninterrupted(_finish(turn, project, recording, effects))
        finally:
            heartbeat.cancel()


async def warning_for_a_card(project: Project) -> str:
    """Return what undo would not cover. If the first scan is slow, `recorded` tells it later."""

    def look() -> str:
        try:
            project.recorder.bring_up_to_date()
            return _describe_gaps(project)
        except (CreorError, OSError) as error:
            return _no_cover(error)

    try:
        return await asyncio.wait_for(asyncio.to_thread(look), _CARD_WAITS_SECONDS)
    except TimeoutError:
        return ""


async def _begin(turn: Turn, text: str, effects: CommandEffects) -> Recording | None:
    project = turn.project

    def begin() -> tuple[Recording, str]:
        recording = project.recorder.begin(turn.identity, turn.redact(text))
        with suppress(CreorError):
            return recording, _describe_gaps(project)
        return recording, ""

    try:
        async with _holding_the_recording_lock(turn, project, "Preparing undo"):
            recording, warning = await asyncio.to_thread(begin)
    except (CreorError, OSError) as error:
        reason = describe_error(error)
        await asyncio.to_thread(uncovered.note_command, project.journal, turn.identity, reason)
        _warn(turn, effects, _no_cover(error))
        return None
    if warning and turn.permissions.tell_once(warning):
        effects.notes.append(warning)
    return recording


async def _finish(
    turn: Turn, project: Project, recording: Recording, effects: CommandEffects
) -> None:
    def finish() -> None:
        project.claims.wait_for_saves()
        changes = project.recorder.finish(recording)
        steps = [step for step in changes.steps if not step.is_about_a_folder]
        steps.sort(key=lambda step: step.path)
        effects.changed = {step.path for step in steps}
        for step in steps[:SHOWN_FILES]:
            paths = [part.path for part in step.without_rename()]
            if all(map(turn.permissions.gate.may_read, paths)):
                with suppress(CreorError):
                    change = readable(project.journal.change_of(step))
                    effects.diffs.append(diff_of(change, project.root))
        effects.left_out = sorted(name_of(each, project.root) for each in changes.omissions)
        if changes.omissions:
            effects.notes.append(f"Undo cannot restore {explain(changes.omissions, project.root)}.")

    try:
        async with _holding_the_recording_lock(turn, project, "Recording the command"):
            await asyncio.to_thread(finish)
    except (CreorError, OSError) as error:
        warning = "Undo could not record this command yet, and will try again before the next undo."
        _warn(turn, effects, f"{warning} {describe_error(error)}")
    if effects.changed and project.workspace.buffers.open:
        unsaved = await asyncio.to_thread(project.workspace.buffers.unsaved)
        if names := listing(map(project.workspace.display, effects.changed & unsaved.keys())):
            warning = (
                f"The command changed {names} on disk, beneath unsaved text in the editor. "
                "Compare the two before saving."
            )
            _warn(turn, effects, warning)


@asynccontextmanager
async def _holding_the_recording_lock(
    turn: Turn, project: Project, title: str
) -> AsyncIterator[None]:
    """If the wait or the block takes long, tell the user how far the snapshot has come."""

    def describe() -> str:
        return f"{title}: {project.recorder.snapshot.progress}…"

    with showing_progress_if_slow(turn.transcript.show, describe, done_text=f"{title}: done."):
        async with project.recording_lock:
            yield


async def _keep_beating(lease: Lease) -> None:
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        lease.beat()


def _describe_gaps(project: Project) -> str:
    gaps = project.recorder.gaps()
    if not gaps:
        return ""
    names = explain(gaps, project.root, _NAMES_IN_A_WARNING)
    return f"Undo has no copy of {names}. If a command changes that, it cannot be taken back."


def _no_cover(error: Exception) -> str:
    return f"Undo does not cover this command. {describe_error(error)}"


def _warn(turn: Turn, effects: CommandEffects, text: str) -> None:
    turn.transcript.record(Notice(text=text))
    effects.notes.append(text)
