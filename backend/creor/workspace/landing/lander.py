"""Lands an approved change set in the editor's buffers and on the disk.

A file whose buffer holds the user's unsaved text is never written: the editor would then refuse
to save that buffer, or would save it over the change.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import ChangeSet, FileChange, same_content
from creor.protocol.host import Editor
from creor.util.tasks import run_uninterrupted
from creor.workspace.changes.merging import MergeConflict, merge
from creor.workspace.files import disk
from creor.workspace.files.workspace import Workspace
from creor.workspace.journal.claims import Claims
from creor.workspace.journal.store import Journal, Step
from creor.workspace.landing import writing
from creor.workspace.landing.unsaved_edits import UnsavedEdits
from creor.workspace.landing.unsaved_markers import UnsavedMarkers

_LOCK_SECONDS = 30
_TRIES = 3

Record = Callable[[list[Step]], None]


class _BufferChanged(Exception):
    """The user typed just then, so the change has to be placed again."""


@dataclass
class _Plan:
    began_at: int = field(default_factory=time.time_ns)
    landed: ChangeSet = field(default_factory=list)
    on_disk: ChangeSet = field(default_factory=list)
    in_buffers: ChangeSet = field(default_factory=list)
    were_clean: set[Path] = field(default_factory=set)
    steps: list[Step] = field(default_factory=list)


class Lander:
    def __init__(
        self,
        workspace: Workspace,
        journal: Journal,
        *,
        claims: Claims,
        markers: UnsavedMarkers,
        editor: Editor | None,
    ) -> None:
        self.landed_at: dict[Path, float] = {}  # The times are by the monotonic clock.
        self.failed_saves: set[Path] = set()  # The editor could not save these when last asked.
        self._workspace = workspace
        self._journal = journal
        self._claims = claims
        self._markers = markers
        self._editor = editor
        self._one_at_a_time = asyncio.Lock()
        self._lock = FileLock(journal.folder / "landing.lock", _LOCK_SECONDS, thread_local=False)
        self._unsaved = UnsavedEdits(workspace)

    async def recover(self) -> list[Path]:
        """Roll back what a killed process left half written, and return those files."""

        def under_lock() -> list[Path]:
            if self._journal.landing():
                with suppress(Timeout), self._lock.acquire(timeout=0):
                    return writing.roll_back(self._journal)
            return []

        async with self._one_at_a_time:
            return await run_uninterrupted(asyncio.to_thread(under_lock))

    async def land(self, changes: ChangeSet, record: Record) -> ChangeSet:
        """Return what really changed. `record` runs in the transaction that ends the landing."""
        async with self._one_at_a_time:
            for _ in range(_TRIES):
                with suppress(_BufferChanged):
                    return await run_uninterrupted(self._land(changes, record))
        raise CreorError("Nothing was changed: the editor refused the edit.")

    def unsaved_edits(self) -> list[Path]:
        """Return the files whose buffers hold accepted edits that the disk lacks. This blocks."""
        return self._unsaved.paths()

    async def flush(self) -> list[Path]:
        """Bring accepted edits to the disk for a command, unless the user's text would go along.

        Return the files whose edits the disk still lacks.
        """
        if not self._unsaved:
            return []
        async with self._one_at_a_time:
            edits = await asyncio.to_thread(self._unsaved.without_user_text)
            if self._editor and self._editor.can_save:
                for edit in edits:
                    await run_uninterrupted(self._save(edit.path))
            elif edits:
                await run_uninterrupted(asyncio.to_thread(self._write_buffers_text, edits))
                for edit in edits:
                    self._workspace.buffers.announce_change(edit.path)
            return await asyncio.to_thread(self._unsaved.paths)

    def refuse_to_write_beneath_unsaved_text(self, change: FileChange) -> None:
        """Raise if the change cannot go into the buffer that holds the user's unsaved text.

        That is so for a deletion, for a rename, and for the buffer of another process's editor.
        """
        source = change.moved_from or change.path
        name = self._workspace.display(source)
        if not change.alters:
            return
        if self._markers.is_unsaved_elsewhere(source):
            raise CreorError(f"{name} has unsaved changes in an editor. Save or close it first.")
        stays_a_file = change.after and change.after.kind == "file" and not change.moved_from
        if stays_a_file or source not in self._workspace.buffers.open:
            return
        holds_only_edits = any(edit.path == source for edit in self._unsaved.without_user_text())
        if source in self._workspace.buffers.unsaved() and not holds_only_edits:
            raise CreorError(f"{name} has unsaved changes. Save or close it first.")

    async def _land(self, changes: ChangeSet, record: Record) -> ChangeSet:
        try:
            plan = await asyncio.to_thread(self._write, changes)
            texts = {change.path: _buffer_texts(change) for change in plan.in_buffers}
            if texts and not (self._editor and await self._editor.replace(texts)):
                await asyncio.to_thread(writing.roll_back, self._journal)
                raise _BufferChanged
            await asyncio.to_thread(self._finish, plan, record)
        except (CreorError, OSError) as error:
            if self._lock.is_locked:
                await asyncio.to_thread(writing.roll_back, self._journal)
            raise CreorError(f"Nothing was changed. {describe_error(error)}") from error
        finally:
            self._lock.release()
        return [await self._settle(change, plan, record) for change in plan.landed]

    def _write(self, changes: ChangeSet) -> _Plan:
        self._lock.acquire()
        writing.roll_back(self._journal)
        plan = _Plan()
        for change in changes:
            self._place(change, plan)
        folders = writing.new_folders(plan.on_disk)
        plan.on_disk = folders + plan.on_disk
        with self._journal.transaction():
            plan.steps = self._journal.steps_for(folders + plan.landed)
            self._journal.set_landing(self._journal.steps_for(plan.on_disk))
        for change in folders + plan.landed:
            self.landed_at[change.path] = time.monotonic()
        writing.write(plan.on_disk)
        return plan

    def _place(self, change: FileChange, plan: _Plan) -> None:
        """Check the change against the file as it is now, and decide where it goes."""
        workspace = self._workspace
        source = change.moved_from or change.path
        if change.moved_from and workspace.read(change.path):
            raise CreorError(f"{workspace.display(change.path)} exists now.")
        current, in_buffer = workspace.locate(source)
        try:
            after = merge(change.before, current, change.after)
        except MergeConflict:
            name = workspace.display(source)
            raise CreorError(
                f"The same lines of {name} changed meanwhile. Read it again."
            ) from None
        landed = replace(change, before=current, after=after)
        if not landed.alters:
            return
        self.refuse_to_write_beneath_unsaved_text(landed)
        plan.landed.append(landed)
        stored = disk.read_raw(source) if in_buffer else current
        if not (in_buffer and after and after.kind == "file" and not change.moved_from):
            plan.on_disk.append(replace(landed, before=stored))
            return
        if stored and after.mode and stored.mode != after.mode:
            plan.on_disk.append(FileChange(source, stored, replace(stored, mode=after.mode)))
        if not same_content(current, after):
            plan.in_buffers.append(landed)
        if same_content(stored, current):
            plan.were_clean.add(source)

    def _finish(self, plan: _Plan, record: Record) -> None:
        with self._journal.transaction():
            record(plan.steps)
            self._journal.set_landing([])
        self._claims.claim_writes(writing.without_moves(plan.on_disk), plan.began_at)

    async def _settle(self, change: FileChange, plan: _Plan, record: Record) -> FileChange:
        """Save a buffer that was clean, or else note that the disk lacks the change."""
        path = change.path
        if not plan.in_buffers or change not in plan.in_buffers:
            return change
        assert self._editor
        self.failed_saves.discard(path)
        if path in plan.were_clean and self._editor.can_save and await self._save(path):
            saved = await asyncio.to_thread(self._workspace.read, path)
            if not same_content(saved, change.after):  # The editor formatted it on saving.
                formatting = [FileChange(path, change.after, saved)]
                await asyncio.to_thread(lambda: record(self._journal.steps_for(formatting)))
            return replace(change, after=saved)
        await asyncio.to_thread(self._unsaved.add, change)
        return change

    async def _save(self, path: Path) -> bool:
        assert self._editor
        self._claims.saved_for_creor.add(path)
        try:
            is_saved = await self._editor.save(path)
        finally:
            self._claims.saved_for_creor.discard(path)
        if is_saved:
            self.failed_saves.discard(path)
        else:
            self.failed_saves.add(path)
        return is_saved

    def _write_buffers_text(self, edits: ChangeSet) -> None:
        """For an editor that cannot be asked to save: write the very text that it shows."""
        began_at = time.time_ns()
        with self._lock:
            writing.roll_back(self._journal)
            self._journal.set_landing(self._journal.steps_for(edits))
            try:
                writing.write(edits)
                self._journal.set_landing([])
            finally:
                writing.roll_back(self._journal)
        self._claims.claim_writes(edits, began_at)


def _buffer_texts(change: FileChange) -> tuple[str, str]:
    """Return the buffer's text before and after the change."""
    before = change.before
    after = change.after
    assert before and after and before.text is not None
    if after.text is not None:
        return before.text, after.text
    return before.text, after.data.removeprefix(before.bom).decode(before.encoding, "replace")
