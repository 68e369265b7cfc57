"""Writes a change set to the disk whole or not at all, even if the process is killed."""

import os
from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange, same_content
from creor.workspace.files import disk
from creor.workspace.journal.store import Journal


def without_moves(changes: ChangeSet) -> ChangeSet:
    plain: ChangeSet = []
    for change in changes:
        if source := change.moved_from:
            plain.append(FileChange(source, change.before, None))
        plain.append(FileChange(change.path, None if source else change.before, change.after))
    return plain


def new_folders(changes: ChangeSet) -> ChangeSet:
    named = {change.path for change in changes}
    parents = {parent for change in changes if change.after for parent in change.path.parents}
    missing = sorted(parent for parent in parents - named if not os.path.lexists(parent))
    return [FileChange(folder, None, Content(kind="folder")) for folder in missing]


def write(changes: ChangeSet) -> None:
    ordered = sorted(changes, key=lambda change: len(change.path.parts))
    doomed = [
        (change.moved_from or change.path, change.before)
        for change in reversed(ordered)
        if change.before and (change.moved_from or not change.after)
    ]
    # Only a path that changes its kind is cleared first: a failed write then deletes nothing.
    replaced = [c.path for c in ordered if c.before and c.after and c.before.kind != c.after.kind]
    for path, content in doomed:
        if any(path.is_relative_to(folder) for folder in replaced):
            disk.remove(path, content)
    for change in ordered:
        if change.before and change.path in replaced:
            disk.remove(change.path, change.before)
        if change.moved_from and same_content(change.before, change.after):
            with suppress(OSError):  # keeps the file's other hard links, where the system can
                os.link(change.moved_from, change.path, follow_symlinks=False)
        if change.after:
            disk.put(change.path, change.after)
    for path, content in doomed:
        if not any(path.is_relative_to(folder) for folder in replaced):
            disk.remove(path, content)


def roll_back(store: Journal) -> list[Path]:
    """Takes back an unfinished landing, except in files that someone has changed since."""
    back: ChangeSet = []
    if not (steps := store.landing()):
        return []
    for change in map(store.change_of, steps):
        with suppress(CreorError, OSError):
            found = disk.read_raw(change.path)
            if FileChange(change.path, found, change.before).alters and _is_ours(found, change):
                back.append(FileChange(change.path, found, change.before))
    write(back)
    store.set_landing([])
    return [change.path for change in back]


def _is_ours(found: Content | None, change: FileChange) -> bool:
    before, after = change.before, change.after
    if same_content(found, after):
        return True
    if found is None:
        return bool(before and after and (before.kind, after.kind) != ("file", "file"))
    if after is None or found.kind != "file":
        return False
    # A write that was cut short leaves the start of the new bytes over the old ones.
    old = before.data if before and before.kind == "file" else b""
    written = len(os.path.commonprefix([found.data, after.data]))  # noqa: RUF071
    return found.data[written:] == old[written:]
