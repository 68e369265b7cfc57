"""The list of files that a turn changed, in which each file or hunk can be kept or undone."""

import asyncio
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, FileChange, FileDiff, Hunk, TakenBack, TurnChanges
from creor.util.ids import new_id
from creor.workspace.changes.diffs import shortened
from creor.workspace.changes.merging import MergeConflict
from creor.workspace.changes.review import FileReview
from creor.workspace.files.workspace import Workspace
from creor.workspace.journal.store import Journal, JournalTurn, Mark, Step
from creor.workspace.undo.history import History
from creor.workspace.undo.planning import POSSIBLE_COPY
from creor.workspace.undo.replaying import (
    FileHistory,
    as_rename,
    file_histories,
    readable,
    replay,
)

LISTED_FILES = 200
_CHANGED_SINCE = "The same lines have changed since that turn."


@dataclass(frozen=True)
class _Row:
    """A file as it would be without the turn, and as it is."""

    change: FileChange
    history: FileHistory
    is_in_conflict: bool = False  # Then `change` is the turn's own, and cannot be undone.

    def review(self) -> FileReview:
        """Return the change of the text alone, so that its hunks stand apart from a rename."""
        return FileReview(replace(self.change, moved_from=None))


class ChangedFiles:
    """Its methods block unless they are async."""

    def __init__(self, workspace: Workspace, journal: Journal, history: History) -> None:
        self._workspace = workspace
        self._journal = journal
        self._history = history

    def of_turn(self, turn: JournalTurn) -> TurnChanges:
        live_steps = self._journal.steps(turn.id)
        live = _of_files(live_steps)
        restored = _of_files(self._journal.steps(turn.id, undone=True))
        kept = set(self._journal.marks(turn.id, "kept"))
        settled = self._settled_keys(turn)
        files = []
        kept_files = []
        accepted = {}
        changed_since = []
        for row in self._listed_rows(live):
            diff = self._diff(row)
            if row.is_in_conflict:
                changed_since.append(diff.path)
            if hunks := _open_hunks(diff, kept):
                files.append(shortened(diff.model_copy(update={"hunks": hunks})))
                unsettled = {hunk.id for hunk in _open_hunks(diff, settled)}
                accepted[diff.path] = [hunk.id for hunk in hunks if hunk.id not in unsettled]
            else:
                kept_files.append(shortened(diff))
        return TurnChanges(
            turn=turn.id,
            undone=bool(turn.undone_at),
            files=files,
            kept_files=kept_files,
            accepted=accepted,
            changed_since=changed_since,
            file_count=len(live) + len(restored),
            restored_count=len(restored),
            taken_back=self._taken_back(live_steps),
            notes=self._history.notes([turn]).beyond_undo(),
        )

    def of_turns(self, turns: list[JournalTurn]) -> list[FileDiff]:
        """Return what these turns have changed together, as the files stand now."""
        return [shortened(self._diff(row)) for row in self._listed_rows(self._histories(turns))]

    def live_change(self, turns: list[JournalTurn], path: Path) -> FileChange:
        """Return the change from the file without the turns' work to the file as it is."""
        return self._row_at(turns, path).change

    def keep(self, turn: JournalTurn, path: Path | None, hunk_id: str | None) -> None:
        """Take one hunk, one file or all off the list. Undoing the turn still takes them back."""
        for diff in self._diffs_of(turn, [path] if path else None):
            hunks = [hunk for hunk in diff.hunks if hunk_id in (None, hunk.id)]
            if not hunks:
                raise CreorError("That hunk has changed. Look at it again.")
            self._mark(turn, "kept", diff, hunks)

    def files_with_open_hunks(self, turn: JournalTurn, paths: list[Path]) -> set[str]:
        """Return the names of the files with work that the user has neither accepted nor kept."""
        settled = self._settled_keys(turn)
        return {diff.path for diff in self._diffs_of(turn, paths) if _open_hunks(diff, settled)}

    def note_accepted(self, turn: JournalTurn, landed: ChangeSet, unreviewed: set[str]) -> None:
        """Note what the user has just accepted, so that they are not asked about it again.

        The files named in `unreviewed` also hold earlier work of the turn, which stays on the list.
        """
        reviewed = {
            _key_of_lines(diff, hunk)
            for diff in (FileReview(readable(each)).diff(self._workspace.root) for each in landed)
            for hunk in diff.hunks
        }
        for diff in self._diffs_of(turn, [change.path for change in landed]):
            hunks = diff.hunks
            if diff.path in unreviewed:
                hunks = [hunk for hunk in hunks if _key_of_lines(diff, hunk) in reviewed]
            self._mark(turn, "accepted", diff, hunks)

    async def take_back(self, turn: JournalTurn, path: Path, hunk_id: str | None) -> list[str]:
        """Undo one hunk, or a file's hunks that were not kept, or else all. Return any notes.

        This is recorded as a further step of the turn, which `put_back` can remove again.
        """
        change = await asyncio.to_thread(self._reversal, turn, path, hunk_id)
        take_back = new_id()

        def record(steps: list[Step]) -> None:
            self._journal.add_steps(turn.id, [step._replace(take_back=take_back) for step in steps])

        what = "a hunk" if hunk_id else "the file"
        landed = await self._history.land([change], f"the undo of {what}", record)
        return await asyncio.to_thread(self._history.notes_on_unsaved, landed)

    async def put_back(self, turn: JournalTurn, take_back: str) -> tuple[list[Path], list[str]]:
        """Redo what `take_back` undid. Return the changed files, and notes for the user."""
        all_steps = await asyncio.to_thread(self._journal.steps, turn.id)
        steps = [step for step in all_steps if step.take_back == take_back]
        if not steps:
            raise CreorError("That was already redone, or its whole turn has been undone.")
        changes = await asyncio.to_thread(self._changes_to_reverse, steps)
        landed = await self._history.land(
            changes, "a redo", lambda _: self._journal.replace_steps(steps, [])
        )
        notes = await asyncio.to_thread(self._history.notes_on_unsaved, landed)
        return [change.path for change in landed if change.is_reviewable], notes

    def latest_take_back(self) -> tuple[str, str] | None:
        """Return the turn and id of the last undo of a file or hunk, if nothing came after it."""
        moments = [max(turn.changed_at, turn.undone_at or 0) for turn in self._journal.turns()]
        return self._journal.latest_take_back(since=max(moments, default=0))

    def _reversal(self, turn: JournalTurn, path: Path, hunk_id: str | None) -> FileChange:
        row = self._row_at([turn], path)
        if row.is_in_conflict:
            raise CreorError(_CHANGED_SINCE)
        review = row.review()
        diff = self._diff(row)
        kept = set(self._journal.marks(turn.id, "kept"))
        unkept = [hunk.id for hunk in _open_hunks(diff, kept) or diff.hunks]
        for each in [hunk_id] if hunk_id else unkept:
            if review.pending:
                review.decide(False, each)
        review.decide(True)
        rest = review.accepted()
        wanted = rest.after if rest else row.change.before
        old_path = row.change.moved_from
        is_one_of_several = hunk_id is not None and len(diff.hunks) > 1
        if old_path and not is_one_of_several:
            return FileChange(old_path, row.change.after, wanted, moved_from=path)
        reversal = FileChange(path, row.change.after, wanted)
        if self._history.planner([turn]).would_delete_a_possible_copy(row.history, [reversal]):
            name = self._workspace.display(path)
            raise CreorError(f"{POSSIBLE_COPY}: {name}. Delete it yourself if you do not need it.")
        return reversal

    def _changes_to_reverse(self, steps: list[Step]) -> ChangeSet:
        changes: ChangeSet = []
        for history in file_histories(steps):
            try:
                changes += replay(self._workspace, self._journal, history, undo=True)
            except MergeConflict:
                name = self._workspace.display(history.path)
                raise CreorError(
                    f"The same lines of {name} have changed since the undo. "
                    "`creor recover` lists the version from before it."
                ) from None
        return [change for change in changes if change.alters]

    def _settled_keys(self, turn: JournalTurn) -> set[str]:
        return {*self._journal.marks(turn.id, "kept"), *self._journal.marks(turn.id, "accepted")}

    def _mark(self, turn: JournalTurn, kind: Mark, diff: FileDiff, hunks: list[Hunk]) -> None:
        keys = {_key_of(diff, hunk) for hunk in hunks}
        # Once no hunk with the same lines is open, it no longer matters what is typed around them.
        marked = keys | set(self._journal.marks(turn.id, kind))
        open_lines = {_key_of_lines(diff, hunk) for hunk in _open_hunks(diff, marked)}
        keys |= {_key_of_lines(diff, hunk) for hunk in hunks} - open_lines
        self._journal.mark(turn.id, kind, keys)

    def _histories(self, turns: list[JournalTurn]) -> list[FileHistory]:
        return _of_files([step for turn in turns for step in self._journal.steps(turn.id)])

    def _listed_rows(self, histories: list[FileHistory]) -> list[_Row]:
        rows = []
        for history in histories[:LISTED_FILES]:
            with suppress(CreorError, OSError):
                rows += self._rows(history)
        return rows

    def _diffs_of(self, turn: JournalTurn, paths: list[Path] | None) -> Iterator[FileDiff]:
        """Yield the turn's diffs of these files, or else of all."""
        for history in self._histories([turn]):
            if paths is None or not set(paths).isdisjoint(history.paths):
                for row in self._listed_rows([history]):
                    if paths is None or row.change.path in paths:
                        yield self._diff(row)

    def _row_at(self, turns: list[JournalTurn], path: Path) -> _Row:
        for history in self._histories(turns):
            for row in self._rows(history) if path in history.paths else ():
                if row.change.path == path:
                    return row
        raise CreorError(f"Nothing of that turn is left in {self._workspace.display(path)}.")

    def _rows(self, history: FileHistory) -> list[_Row]:
        try:
            reversal = replay(self._workspace, self._journal, history, undo=True)
        except MergeConflict:
            first = history.steps[0]
            own = first._replace(path=history.path, after=history.steps[-1].after)
            return [_Row(readable(self._journal.change_of(own)), history, is_in_conflict=True)]
        changes = [FileChange(change.path, change.after, change.before) for change in reversal]
        if rename := as_rename(changes):
            changes = [rename]
        return [_Row(readable(change), history) for change in changes if change.alters]

    def _diff(self, row: _Row) -> FileDiff:
        diff = row.review().diff(self._workspace.root)
        if row.change.moved_from:
            source = self._workspace.display(row.change.moved_from)
            diff = diff.model_copy(update={"kind": "move", "moved_from": source})
        if row.is_in_conflict:
            diff = diff.model_copy(update={"note": "changed since"})
        return diff

    def _taken_back(self, steps: list[Step]) -> list[TakenBack]:
        found = []
        of_files = [step for step in steps if not step.is_about_a_folder]
        for take_back, group in groupby(of_files, key=lambda step: step.take_back):
            if take_back:
                step = next(group)
                path = self._workspace.display(step.moved_from or step.path)
                found.append(TakenBack(id=take_back, path=path))
        return found


def _of_files(steps: list[Step]) -> list[FileHistory]:
    return [history for history in file_histories(steps) if not history.is_about_a_folder]


def _open_hunks(diff: FileDiff, kept: set[str]) -> list[Hunk]:
    return [
        hunk
        for hunk in diff.hunks
        if _key_of(diff, hunk) not in kept and _key_of_lines(diff, hunk) not in kept
    ]


def _key_of_lines(diff: FileDiff, hunk: Hunk) -> str:
    """Return a key that all the file's hunks with the same removed and added lines share."""
    return hashlib.sha256(repr((diff.path, hunk.removed, hunk.added)).encode()).hexdigest()


def _key_of(diff: FileDiff, hunk: Hunk) -> str:
    """The key has no line numbers, so that typing above a kept hunk does not bring it back."""
    facts = (diff.path, hunk.above, hunk.removed, hunk.added, hunk.below)
    return hashlib.sha256(repr(facts).encode()).hexdigest()
