"""Undo, redo and rewind, with the sessions told of what changed under them."""

import asyncio
from contextlib import ExitStack, suppress
from pathlib import Path

from creor.agent.state.project import Project
from creor.protocol.base import ConfigError, CreorError
from creor.protocol.changes import RewindPreview, UndoReport
from creor.protocol.messages import Note
from creor.sessions.log import SessionLog
from creor.sessions.records import Rewind, Unrewind
from creor.util.text import plural
from creor.workspace.changes.diffs import diff_of, hunks_text
from creor.workspace.journal.store import JournalTurn
from creor.workspace.undo.changed_files import LISTED_FILES
from creor.workspace.undo.replaying import readable
from creor.workspace.undo.reporting import listing


async def find_turn(project: Project, turn_id: str) -> JournalTurn:
    for turn in await recorded_turns(project):
        if turn.id == turn_id:
            return turn
    raise CreorError("That turn changed no files, or is no longer in the undo journal.")


async def recorded_turns(project: Project) -> list[JournalTurn]:
    """Return the turns that changed something, those cut short by a crash included."""
    await asyncio.to_thread(project.recorder.settle_interrupted)
    return await asyncio.to_thread(project.journal.turns)


async def next_turns(project: Project, *, undo: bool) -> list[JournalTurn]:
    """Return the turns that an undo or a redo would take if it named none."""
    if not undo:
        return await asyncio.to_thread(project.history.next_to_redo)
    turn = await asyncio.to_thread(project.history.next_to_undo)
    return [turn] if turn else []


async def replay(
    project: Project, turn_id: str | None, *, undo: bool, skip_conflicts: bool = False
) -> UndoReport:
    """Undo or redo one turn. With no id, take back the latest turn or the latest undo."""
    if turn_id:
        turn = await find_turn(project, turn_id)
        can_replay = await asyncio.to_thread(project.history.can_replay, turn, undo=undo)
        turns = [turn] if can_replay else []
    elif not undo and (latest := await asyncio.to_thread(project.changed_files.latest_take_back)):
        return await put_back(project, *latest)
    else:
        turns = await next_turns(project, undo=undo)
    if not turns and undo:
        raise CreorError("There is nothing to undo in this folder.")
    if not turns:
        raise CreorError(
            "There is nothing to redo in this folder. "
            "`creor recover` lists the files that earlier undos replaced."
        )
    with ExitStack() as held:
        log = await asyncio.to_thread(_lock_session, project, turns[0].session, held)
        report = await project.history.replay(turns, undo=undo, skip_conflicts=skip_conflicts)
        _tell_model(log, "undid" if undo else "restored", report.files, report.notes)
    return report


async def take_back(project: Project, turn_id: str, path: Path, hunk_id: str | None) -> list[str]:
    """Undo one hunk or one file, and return notes for the user."""
    turn = await find_turn(project, turn_id)
    notes = await project.changed_files.take_back(turn, path, hunk_id)
    await _tell_idle_session(project, turn, "undid some of", [project.workspace.display(path)])
    return notes


async def put_back(project: Project, turn_id: str, take_back_id: str) -> UndoReport:
    """Redo a hunk or a file that `take_back` undid."""
    turn = await find_turn(project, turn_id)
    paths, notes = await project.changed_files.put_back(turn, take_back_id)
    files = sorted(map(project.workspace.display, paths))
    await _tell_idle_session(project, turn, "restored", files)
    return UndoReport(
        done=True,
        turns=[turn.id],
        files=files,
        conflicts=[],
        left_out=[],
        notes=notes,
        message=f"Redid what was undone last: {plural(len(files), 'file')} changed.",
    )


async def rewind(
    project: Project,
    log: SessionLog,
    turn_id: str,
    *,
    files: bool,
    conversation: bool,
    skip_conflicts: bool = False,
) -> UndoReport:
    """Go back to just before a turn's message."""
    with log.writing():
        if all(prompt.turn != turn_id for prompt in log.prompts()):
            raise ConfigError(f"Session {log.id} has no turn {turn_id}.")
        turns = await _turns_from(project, log, turn_id) if files else []
        report = await project.history.replay(turns, undo=True, skip_conflicts=skip_conflicts)
        if not report.done:
            return report
        if conversation:
            log.append(Rewind(turn=turn_id))
        else:
            _tell_model(log, "undid", report.files, report.notes)
    sentences = []
    if files:
        sentences.append(report.message if turns else "No files changed.")
    if conversation:
        sentences.append("The conversation is rewound.")
    return report.model_copy(update={"message": " ".join(sentences)})


async def preview_rewind(project: Project, log: SessionLog, turn_id: str) -> RewindPreview:
    ids = [prompt.turn for prompt in log.prompts()]
    if turn_id not in ids:
        raise ConfigError(f"Session {log.id} has no turn {turn_id}.")
    turns = await _turns_from(project, log, turn_id)

    def preview() -> RewindPreview:
        plan = project.history.planner(turns).plan(undo=True)
        changes = [readable(each) for each in plan.changes if each.is_reviewable and each.alters]
        return RewindPreview(
            files=[diff_of(change, project.root) for change in changes[:LISTED_FILES]],
            conflicts=plan.conflicts,
            later_turn_count=len(ids) - ids.index(turn_id) - 1,
        )

    return await asyncio.to_thread(preview)


async def unrewind(
    project: Project, log: SessionLog, turn_ids: list[str], *, skip_conflicts: bool = False
) -> UndoReport:
    """Take back the last rewind: redo the turns that it undid, and bring its messages back."""
    with log.writing():
        recorded = await recorded_turns(project)
        turns = [turn for turn in recorded if turn.id in turn_ids and turn.undone_at]
        if not turns and not log.can_unrewind:
            raise CreorError("That rewind can no longer be taken back.")
        report = await project.history.replay(turns, undo=False, skip_conflicts=skip_conflicts)
        if not report.done:
            return report
        sentences = [report.message] if turns else []
        if log.can_unrewind:
            log.append(Unrewind())
            sentences.append("The conversation is back.")
        else:
            _tell_model(log, "restored", report.files, report.notes)
    return report.model_copy(update={"message": " ".join(sentences)})


async def turns_of(project: Project, log: SessionLog) -> list[JournalTurn]:
    """Return the session's turns that changed something, those from before a fork included."""
    return [turn for turn in await recorded_turns(project) if turn.id in log.all_prompts]


def describe(report: UndoReport) -> list[str]:
    """Return the report as lines of text."""
    renamed = {name for rename in report.renames for name in (rename.old, rename.new)}
    lines = [report.message]
    lines += [f"  {rename.old} → {rename.new}" for rename in report.renames]
    lines += [f"  {name}" for name in report.files if name not in renamed]
    for conflict in report.conflicts:
        lines.append(f"Conflict in {conflict.path}: {conflict.reason}")
        lines.append(hunks_text(conflict.hunks))
    return [line for line in lines + report.notes if line]


async def _turns_from(project: Project, log: SessionLog, first: str) -> list[JournalTurn]:
    """A turn counts even if it was undone in part, or its messages alone were rewound."""
    ids = list(log.all_prompts)
    later = set(ids[ids.index(first) :])
    return [
        turn
        for turn in await recorded_turns(project)
        if turn.id in later and await asyncio.to_thread(project.history.can_replay, turn, undo=True)
    ]


def _lock_session(project: Project, session_id: str, held: ExitStack) -> SessionLog | None:
    """Keep a turn of that session from running meanwhile. Its log may have been deleted."""
    with suppress(ConfigError):
        log = project.sessions.open(session_id)
        held.enter_context(log.writing())
        return log
    return None


async def _tell_idle_session(
    project: Project, turn: JournalTurn, verb: str, files: list[str]
) -> None:
    """While a turn of that session runs, its own watcher tells the model."""
    with suppress(CreorError), ExitStack() as held:
        log = await asyncio.to_thread(_lock_session, project, turn.session, held)
        _tell_model(log, verb, files, [])


def _tell_model(log: SessionLog | None, verb: str, files: list[str], notes: list[str]) -> None:
    if log and files:
        told = f"The user {verb} your changes to: {listing(files)}."
    elif log and notes:
        told = "The user tried to undo or redo your changes, and no file changed."
    else:
        return
    log.append(Note(text="\n".join([told, *notes])))
