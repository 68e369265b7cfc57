"""Keeps track of accepted edits that are in an editor's buffer, and not on the disk yet."""

from pathlib import Path

from creor.protocol.changes import FileChange, same_content
from creor.workspace.changes.merging import MergeConflict, holds_change, merge
from creor.workspace.files import disk
from creor.workspace.files.workspace import Workspace


class UnsavedEdits:
    """Its methods block, so call them from a worker thread."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # Each change leads from the file on disk to that file with only the accepted edits in it.
        # It has no `after` where an edit builds on lines that the user has not saved.
        self._by_path: dict[Path, FileChange] = {}

    def __bool__(self) -> bool:
        return bool(self._by_path)

    def add(self, change: FileChange) -> None:
        stored = disk.read_raw(change.path)
        earlier = self._by_path.get(change.path)
        start = earlier.after if earlier and same_content(earlier.before, stored) else stored
        try:
            wanted = merge(change.before, start, change.after)
        except MergeConflict:
            wanted = None
        self._by_path[change.path] = FileChange(change.path, stored, wanted)

    def paths(self) -> list[Path]:
        """Return the files whose buffers still hold an accepted edit that the disk lacks."""
        unsaved = self._workspace.buffers.unsaved() if self._by_path else {}
        for path, edit in list(self._by_path.items()):
            if path not in unsaved or not self._is_still_missing(edit):
                self._by_path.pop(path, None)
        return list(self._by_path)

    def without_user_text(self) -> list[FileChange]:
        """Return the edits whose buffers hold nothing else that is unsaved."""
        edits = [self._by_path[path] for path in self.paths()]
        return [edit for edit in edits if same_content(edit.after, self._workspace.read(edit.path))]

    def _is_still_missing(self, edit: FileChange) -> bool:
        if edit.after is None:
            return same_content(edit.before, disk.read_raw(edit.path))
        in_buffer = holds_change(edit.before, edit.after, self._workspace.read(edit.path))
        return in_buffer and same_content(edit.before, disk.read_raw(edit.path))
