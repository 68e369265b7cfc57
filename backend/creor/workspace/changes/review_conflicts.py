"""Finds the accepted changes that can no longer land, because their files changed meanwhile."""

from dataclasses import dataclass
from pathlib import Path

from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import ChangeSet, Content, FileChange
from creor.workspace.changes.merging import MergeConflict, merge
from creor.workspace.changes.review import Review
from creor.workspace.files.workspace import Workspace


@dataclass(frozen=True)
class FileConflict:
    path: Path
    reason: str
    current: Content | None = None
    is_blocked: bool = False  # The obstacle is not the file's content, so no decision removes it.


def find_conflicts(changes: ChangeSet, workspace: Workspace) -> list[FileConflict]:
    """Compare each change with its file as it is now. Call it from a worker thread."""
    conflicts = []
    for change in changes:
        try:
            conflict = _find_conflict(change, workspace)
        except (CreorError, OSError) as error:
            conflict = FileConflict(change.path, describe_error(error), is_blocked=True)
        if conflict:
            conflicts.append(conflict)
    return conflicts


def reopen_conflicts(review: Review, conflicts: list[FileConflict]) -> None:
    for conflict in conflicts:
        file = review.files[conflict.path]
        if conflict.is_blocked:
            file.block(conflict.reason)
        else:
            file.rebase(conflict.current, conflict.reason)


def without_conflicts(changes: ChangeSet, conflicts: list[FileConflict]) -> ChangeSet:
    """Return the changes on top of the files as they are now, less the hunks that conflict."""
    review = Review(changes)
    reopen_conflicts(review, conflicts)
    review.accept_rest()
    return review.accepted()


def _find_conflict(change: FileChange, workspace: Workspace) -> FileConflict | None:
    if change.moved_from and workspace.read(change.path):
        target = workspace.display(change.path)
        reason = f"{target} exists now, and a move never replaces a file. Remove it first."
        return FileConflict(change.path, reason, is_blocked=True)
    source = change.moved_from or change.path
    removes_source = change.moved_from is not None or change.after is None
    if removes_source and source in workspace.buffers.unsaved():
        reason = f"{workspace.display(source)} has unsaved changes. Save or close it first."
        return FileConflict(change.path, reason, is_blocked=True)
    current = workspace.read(source)
    try:
        merge(change.before, current, change.after)
    except MergeConflict:
        reason = f"{workspace.display(source)} {_what_happened(change, current)}."
        return FileConflict(change.path, reason, current)
    return None


def _what_happened(change: FileChange, current: Content | None) -> str:
    if current is None:
        return "was deleted while the edit waited"
    if change.before is None:
        return "was created while the edit waited"
    if change.after is None:
        return "changed while its deletion waited"
    return "changed in the same lines while the edit waited"
