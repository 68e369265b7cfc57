"""Applies, discards or makes a branch of a draft, and tells the model of its chat."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from creor.agent.dispatch.edits import (
    denying_ruling,
    describe_failed_saves,
    land_changes,
    touched_paths,
)
from creor.agent.drafting.process import DraftContents, DraftProcess
from creor.agent.state.project import Project
from creor.gate.verdicts import Gate
from creor.protocol.base import ConfigError, CreorError
from creor.protocol.changes import ChangeSet, FileChange
from creor.protocol.drafts import DraftSummary
from creor.protocol.messages import Note
from creor.protocol.settings import Settings
from creor.sessions.records import Record
from creor.util.ids import new_id
from creor.util.text import plural
from creor.workspace.changes.review_conflicts import FileConflict, find_conflicts
from creor.workspace.drafts.commits import make_branches
from creor.workspace.drafts.store import StoredDraft
from creor.workspace.files.workspace import Workspace
from creor.workspace.journal.store import JournalTurn
from creor.workspace.undo.reporting import listing


class AppliedFile(NamedTuple):
    name: str
    moved_from: str | None

    def describe(self) -> str:
        return f"{self.moved_from} → {self.name}" if self.moved_from else self.name


@dataclass(frozen=True)
class Application:
    """The outcome of applying some or all of a draft."""

    turn: str  # Undo knows the changes under this id.
    files: list[AppliedFile]
    remaining: DraftSummary
    warning: str
    has_open_shell: bool

    def describe(self) -> str:
        """Return one sentence about what has landed, and one for each thing that has not."""
        sentences = [f"Applied {plural(len(self.files), 'file')} from the draft.", self.warning]
        if self.remaining.file_count:
            sentences.append(f"The rest stays in it: {self.remaining.describe_size()}.")
        if self.remaining.commits:
            commits = plural(len(self.remaining.commits), "commit")
            sentences.append(f"It is kept for its {commits}: make a branch of it, or discard it.")
        sentences += self.remaining.notes
        if self.remaining.holds_other_work:
            sentences.append("The draft is kept for that, and a terminal in it reaches the files.")
        if self.has_open_shell and self.remaining.is_empty:
            sentences.append("The draft is kept, since a terminal is open in it. Discard it later.")
        return " ".join(sentence for sentence in sentences if sentence)


def users_gate(project: Project) -> Gate:
    """Applying is the user's own act, so no chat's mode stands against it. A `deny` rule does."""
    return Gate(project.places(), project.config(), Settings())


async def apply(
    project: Project, draft: DraftProcess, contents: DraftContents, accepted: ChangeSet
) -> Application:
    """Merge the accepted changes into the user's files, all or none, as one turn to undo."""
    refuse_while_working(project, draft.stored)
    if denial := denying_ruling(users_gate(project), "edit", touched_paths(accepted)):
        raise CreorError(f"Nothing was changed, and the draft is kept. {denial.reason}")
    await _refuse_conflicts(project, accepted)
    changes = accepted
    if accepted == contents.reviewable:  # A folder comes and goes with all its files.
        changes = contents.changes
    turn = await asyncio.to_thread(_turn_to_undo, project, draft.stored)
    record = partial(project.recorder.record_edit, turn)
    landed = await land_changes(project, turn, changes, record, were_reviewed=True)
    await draft.note_applied(contents.changes, changes)

    files = [_as_applied(change, project.workspace) for change in accepted]
    names = [file.describe() for file in files]
    remaining = (await draft.contents()).summary
    told = f"The user has applied your draft's changes to: {listing(names)}."
    if remaining.file_count:
        left = listing(file.path for file in remaining.files)
        told += f" Changes that the user has left out are still in the draft, in: {left}."
    await add_to_log(project, turn.session, Note(text=told))
    return Application(
        turn=turn.id,
        files=files,
        remaining=remaining,
        warning=describe_failed_saves(project, landed),
        has_open_shell=draft.stored.has_open_shell(),
    )


async def discard(project: Project, stored: StoredDraft) -> None:
    refuse_while_working(project, stored)
    session_id = session_of(stored)
    await asyncio.to_thread(stored.discard)
    told = (
        "The user has discarded the draft. What you changed in it is gone, unless it was applied."
    )
    await add_to_log(project, session_id, Note(text=told))


async def make_branch(project: Project, draft: DraftProcess) -> str:
    """Put the draft's commits into the user's repository, and return what to tell the user."""
    refuse_while_working(project, draft.stored)
    pack = await draft.pack_commits()
    names = await asyncio.to_thread(make_branches, project.root, pack, draft.stored.id)
    return (
        f"The draft's commits are on {' and '.join(names)}. Your files and HEAD are as they were."
    )


def refuse_while_working(project: Project, stored: StoredDraft) -> None:
    if project.sessions.is_running(session_of(stored)):
        raise CreorError(f"A turn is running in the draft {stored.id}. Wait for it, or stop it.")


def session_of(stored: StoredDraft) -> str:
    with suppress(ConfigError):  # A draft whose record is damaged can still be discarded.
        return stored.load().session
    return ""


async def add_to_log(project: Project, session_id: str, *records: Record) -> None:
    """Add records between turns. The session may have been deleted, or have begun a turn."""

    def append() -> None:
        with suppress(CreorError):
            log = project.sessions.open(session_id)
            with log.writing():
                for record in records:
                    log.append(record)

    await asyncio.to_thread(append)


def _as_applied(change: FileChange, workspace: Workspace) -> AppliedFile:
    moved_from = workspace.display(change.moved_from) if change.moved_from else None
    return AppliedFile(workspace.display(change.path), moved_from)


async def _refuse_conflicts(project: Project, accepted: ChangeSet) -> None:
    conflicts = await asyncio.to_thread(find_conflicts, accepted, project.workspace)
    conflicts += await asyncio.to_thread(_occupied_folders, accepted, project.workspace)
    if not conflicts:
        return
    sentences = ["Nothing was changed, and the draft is kept."]
    sentences += [conflict.reason for conflict in conflicts if conflict.is_blocked]
    if paths := [conflict.path for conflict in conflicts if not conflict.is_blocked]:
        names = listing(map(project.workspace.display, paths))
        sentences.append(
            f"Your own changes conflict with it in {names}. "
            "To have the agent merge them, send `/drafts resolve` in the draft's chat."
        )
    raise CreorError(" ".join(sentences))


def _occupied_folders(accepted: ChangeSet, workspace: Workspace) -> list[FileConflict]:
    """Find the folders that are to become a file or a link, but would not be empty by then."""
    removed = set(touched_paths(accepted))
    conflicts = []
    for change in accepted:
        folder = change.path
        is_replaced_folder = change.before and change.before.kind == "folder" and change.after
        if not is_replaced_folder or folder.is_symlink():
            continue
        files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
        if staying := [workspace.display(path) for path in files if path not in removed]:
            reason = (
                f"It replaces the folder {workspace.display(folder)}, which also holds "
                f"{listing(staying)}. Move that away first."
            )
            conflicts.append(FileConflict(folder, reason, is_blocked=True))
    return conflicts


def _turn_to_undo(project: Project, stored: StoredDraft) -> JournalTurn:
    """The changes count as the work of the chat's last message, unless that has some already."""
    record = stored.load()
    recorded = {turn.id for turn in project.journal.turns()}
    with suppress(ConfigError):
        prompts = project.sessions.open(record.session).prompts()
        if prompts and prompts[-1].turn not in recorded:
            return JournalTurn(prompts[-1].turn, record.session, prompts[-1].prompt)
    return JournalTurn(new_id(), record.session, f"Apply the draft “{record.title}”")
