"""Works out what undoing or redoing steps would make of the files as they are now.

Each step is replayed as a three-way merge, so what the user changed in between or since stays.
Nothing here writes.
"""

from dataclasses import dataclass, field
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange
from creor.workspace.changes.merging import holds_change, merge
from creor.workspace.files import disk
from creor.workspace.files.workspace import Workspace
from creor.workspace.journal.store import Journal, Step, joined


@dataclass(eq=False)
class FileHistory:
    """The steps of one file, oldest first. A rename ties two paths into one history."""

    steps: list[Step] = field(default_factory=list)

    @property
    def paths(self) -> list[Path]:
        named = (part.path for step in self.steps for part in step.without_rename())
        return list(dict.fromkeys(named))

    @property
    def path(self) -> Path:
        """The path that the last step left the file at."""
        return self.steps[-1].path

    @property
    def is_about_a_folder(self) -> bool:
        return all(step.is_about_a_folder for step in self.steps)


def file_histories(steps: list[Step]) -> list[FileHistory]:
    by_path: dict[Path, FileHistory] = {}
    for step in sorted(steps, key=lambda step: step.number):
        history = by_path.setdefault(step.path, FileHistory())
        if step.moved_from:
            source = by_path.setdefault(step.moved_from, history)
            if source is not history:
                history.steps = sorted(history.steps + source.steps, key=lambda each: each.number)
                by_path |= dict.fromkeys(source.paths, history)
        history.steps.append(step)
    return sorted(set(by_path.values()), key=lambda history: history.path)


def replay(
    workspace: Workspace, journal: Journal, history: FileHistory, *, undo: bool
) -> ChangeSet:
    """Return a change for each of the history's paths, from the file as it is to the result.

    This raises MergeConflict where later work has changed the same lines.
    """
    current = {path: workspace.read(path) for path in history.paths}
    files = dict(current)
    steps = joined(history.steps)
    for step in reversed(steps) if undo else steps:
        change = journal.change_of(step)
        if undo:
            change = _reversed(change)
            _refuse_if_hidden_by_a_buffer(workspace, change, files, current)
        _apply(change, files)
    return [FileChange(path, current[path], files[path]) for path in current]


def as_rename(changes: ChangeSet) -> FileChange | None:
    """Return one history's changes as a single rename, if that is all that they are."""
    altering = [change for change in changes if change.alters]
    deleted = [change for change in altering if change.before and not change.after]
    created = [change for change in altering if change.after and not change.before]
    if len(altering) != 2 or len(deleted) != 1 or len(created) != 1:
        return None
    return FileChange(created[0].path, deleted[0].before, created[0].after, deleted[0].path)


def readable(change: FileChange) -> FileChange:
    """Return the change with both sides decoded, as a diff needs them."""
    before = disk.decoded(change.before)
    after = disk.decoded(change.after)
    return FileChange(change.path, before, after, change.moved_from)


def _reversed(change: FileChange) -> FileChange:
    if change.moved_from:
        return FileChange(change.moved_from, change.after, change.before, change.path)
    return FileChange(change.path, change.after, change.before)


def _apply(change: FileChange, files: dict[Path, Content | None]) -> None:
    source = change.moved_from
    if source is None:
        files[change.path] = merge(change.before, files[change.path], change.after)
    elif files[source] is not None and files[change.path] is None:
        # The file moves, and takes along whatever the user has changed in it.
        files[change.path] = merge(change.before, files[source], change.after)
        files[source] = None
    else:
        files[source] = merge(change.before, files[source], None)
        files[change.path] = merge(None, files[change.path], change.after)


def _refuse_if_hidden_by_a_buffer(
    workspace: Workspace,
    reversal: FileChange,
    files: dict[Path, Content | None],
    current: dict[Path, Content | None],
) -> None:
    """A command's change may be on the disk alone, beneath a buffer that never showed it."""
    path = reversal.path
    is_untouched = files[path] is current[path]
    if reversal.moved_from or not is_untouched or path not in workspace.buffers.open:
        return
    if holds_change(reversal.after, reversal.before, current[path]):
        return
    if holds_change(reversal.after, reversal.before, disk.read_raw(path)):
        raise CreorError("It changed on disk under your unsaved text. Save or revert it.")
