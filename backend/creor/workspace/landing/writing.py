"""Writes a change set to the disk whole or not at all, even if the process is killed."""

import os
import stat
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange, same_content
from creor.workspace.files import disk
from creor.workspace.journal.store import Journal


def without_moves(changes: ChangeSet) -> ChangeSet:
    """Return the changes with each move as a deletion and a creation."""
    plain: ChangeSet = []
    for change in changes:
        if source := change.moved_from:
            plain.append(FileChange(source, change.before, None))
        plain.append(FileChange(change.path, None if source else change.before, change.after))
    return plain


def new_folders(changes: ChangeSet) -> ChangeSet:
    """Return the creation of each missing folder that the changes need, outermost first."""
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
    replaced = [
        change.path
        for change in ordered
        if change.before and change.after and change.before.kind != change.after.kind
    ]
    _make_writable(ordered)
    for path, content in doomed:
        if any(path.is_relative_to(folder) for folder in replaced):
            disk.remove(path, content)
    for change in ordered:
        if change.before and change.path in replaced:
            disk.remove(change.path, change.before)
        if change.moved_from and same_content(change.before, change.after):
            # This keeps the file's other hard links, where the system can.
            with suppress(OSError):
                os.link(change.moved_from, change.path, follow_symlinks=False)
        if change.after and change.after.kind == "folder":
            disk.put(change.path, _writable(change.after))
        elif change.after:
            disk.put(change.path, change.after)
    for path, content in doomed:
        if not any(path.is_relative_to(folder) for folder in replaced):
            disk.remove(path, content)
    # A folder gets its own mode last, since that may forbid writing the files in it.
    for change in reversed(ordered):
        folder = change.after or change.before
        if (
            folder
            and folder.kind == "folder"
            and _writable(folder) != folder
            and change.path.is_dir()
        ):
            disk.put(change.path, folder)


def _make_writable(changes: ChangeSet) -> None:
    """Open up what is deleted or gets another mode anyway, as after `chmod -R a-w`."""
    for change in changes:
        before = change.before
        if before is None or before.kind == "link" or change.moved_from:
            continue
        gets_another_mode = change.after is not None and change.after.mode not in (
            None,
            before.mode,
        )
        is_removed_folder = before.kind == "folder" and change.after is None
        opened = _writable(before)
        if opened.mode and opened != before and (gets_another_mode or is_removed_folder):
            change.path.chmod(opened.mode)


def _writable(content: Content) -> Content:
    if content.mode is None:
        return content
    needed = stat.S_IRWXU if content.kind == "folder" else stat.S_IWUSR
    return replace(content, mode=content.mode | needed)


def roll_back(journal: Journal) -> list[Path]:
    """Take back an unfinished landing, except in files that someone has changed since."""
    back: ChangeSet = []
    if not (steps := journal.landing()):
        return []
    for change in map(journal.change_of, steps):
        with suppress(CreorError, OSError):
            found = disk.read_raw(change.path)
            if FileChange(change.path, found, change.before).alters and _is_ours(found, change):
                back.append(FileChange(change.path, found, change.before))
    write(back)
    journal.set_landing([])
    return [change.path for change in back]


def _is_ours(found: Content | None, change: FileChange) -> bool:
    """Tell whether the unfinished landing, and not someone else, left the file as it is found."""
    before = change.before
    after = change.after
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
