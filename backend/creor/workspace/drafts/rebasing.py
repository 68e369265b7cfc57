"""Keeps a draft's bases in step with the user's files, as those change and as hunks are applied."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange, same_content
from creor.util.ids import new_id
from creor.util.links import real_path
from creor.workspace.changes.merging import (
    MergeConflict,
    line_edits,
    merge,
    merge_with_markers,
    with_line_edits,
)
from creor.workspace.drafts.files import DraftFiles
from creor.workspace.files import disk
from creor.workspace.files.lines import split_lines
from creor.workspace.files.paths import display
from creor.workspace.landing import writing

_NEW_FILE_MODE = 0o644
_MARKER_LABELS = ("the user's version", "the draft")


def take_in_users_work(
    files: DraftFiles, unsaved: Mapping[str, Content], *, marks_conflicts: bool
) -> list[str]:
    """Merge what the user has changed into the draft, and return the names that conflict.

    A conflicting file stays as it is, unless `marks_conflicts` has both versions written into it.
    """
    tree = files.tree
    written = files.scan()
    files.forget_unwritten(written)
    names = written.offered | unsaved.keys()
    selection = written.selection
    for name in tree.left_behind(selection.should_enter):
        is_skipped = selection.skipped_folder_of(name) or name in written.skipped
        if not is_skipped and name.rpartition("/")[2] != ".git":
            names.add(name)

    conflicts = []
    for name in _in_order_of_writing(names, tree.real_root):
        # What cannot be read or written stays as it is, and is merged when the draft is applied.
        with suppress(CreorError, OSError):
            users = unsaved.get(name) or disk.read_raw(tree.real_root / name)
            drafts = disk.read_raw(tree.root / name)
            if users and users.kind == "file" and users.mode is None:  # It was never saved.
                users = replace(users, mode=drafts.mode if drafts else _NEW_FILE_MODE)
            base = files.bases.get(name) if name in written.offered else drafts
            if not FileChange(tree.root / name, base, users).alters:
                continue
            is_changed_by_draft = FileChange(tree.root / name, base, drafts).alters
            try:
                merged = merge(base, users, drafts) if is_changed_by_draft else users
            except MergeConflict:
                conflicts.append(name)
                merged = _with_markers(base, users, drafts) if marks_conflicts else None
                if merged is None:
                    continue
            change = FileChange(tree.root / name, drafts, merged)
            if change.alters:
                _write(change)
            files.bases.replace({name: users})
    return sorted(conflicts)


def _in_order_of_writing(names: set[str], users_root: Path) -> list[str]:
    """A folder is emptied before it goes, and is made before it is filled."""

    def is_gone(path: Path) -> bool:
        return not os.path.lexists(path) or real_path(path.parent) != path.parent

    gone = {name for name in names if is_gone(users_root / name)}
    return [*sorted(gone, reverse=True), *sorted(names - gone)]


def _write(change: FileChange) -> None:
    """Replace a file in one step, so that a full disk or a crash cannot leave half of it."""
    before = change.before
    after = change.after
    if not (before and after and before.kind == after.kind == "file"):
        writing.write([*writing.new_folders([change]), change])
        return
    temporary = change.path.with_name(f".creor-{new_id()}.swp")  # No review offers a swap file.
    try:
        disk.put(temporary, after)
        temporary.replace(change.path)
    finally:
        temporary.unlink(missing_ok=True)


def has_conflict_markers(content: Content | None) -> bool:
    """Tell whether a file still holds the markers that `take_in_users_work` writes."""
    text = content.text if content else None
    return f"\n<<<<<<< {_MARKER_LABELS[0]}" in f"\n{text or ''}"


def note_applied(files: DraftFiles, offered: ChangeSet, accepted: ChangeSet) -> None:
    """Move the bases on, so that the draft's changes are only those that were not applied."""
    root = files.tree.root
    offered_by_path = {change.path: change for change in writing.without_moves(offered)}
    bases = {}
    for change in writing.without_moves(accepted):
        if proposal := offered_by_path.get(change.path):
            bases[display(change.path, root)] = base_after_applying(proposal, change)
    # A new folder is no change of its own, but it has landed together with its files.
    landed = [Path(name) for name, base in bases.items() if base]
    for folder in {parent.as_posix() for path in landed for parent in path.parents[:-1]}:
        if folder not in bases and files.bases.get(folder) is None:
            bases[folder] = disk.read_raw(root / folder)
    files.bases.replace(bases)


def base_after_applying(offered: FileChange, accepted: FileChange) -> Content | None:
    """Return the offered change's base, with those of its hunks in it that the user has settled.

    The user may have retyped a hunk, and a conflict may have moved the change onto a newer file.
    A hunk counts as settled if anything was accepted for its lines.
    """
    base = disk.decoded(offered.before)
    draft = disk.decoded(offered.after)
    before = disk.decoded(accepted.before)
    after = disk.decoded(accepted.after)
    if draft is None or draft.text is None or after is None or same_content(after, draft):
        return draft
    lines = _lines(base)
    if same_content(before, base) and _is_part_of(base, after, draft):
        return after

    landed = set(line_edits(lines, _lines(after))) - set(line_edits(lines, _lines(before)))
    settled = [
        edit
        for edit in line_edits(lines, _lines(draft))
        if any(edit.start <= other.end and other.start <= edit.end for other in landed)
    ]
    return draft.with_text("".join(with_line_edits(lines, settled)))


def _is_part_of(base: Content | None, part: Content, whole: Content) -> bool:
    try:
        return same_content(merge(base, part, whole), whole)
    except MergeConflict:
        return False


def _lines(content: Content | None) -> list[str]:
    return split_lines(content.text or "") if content else []


def _with_markers(
    base: Content | None, users: Content | None, drafts: Content | None
) -> Content | None:
    """Return None if the conflict is not one between two texts."""
    base = disk.decoded(base)
    users = disk.decoded(users)
    drafts = disk.decoded(drafts)
    if users is None or users.text is None or drafts is None or drafts.text is None:
        return None
    base_text = base.text or "" if base else ""
    return drafts.with_text(merge_with_markers(base_text, users.text, drafts.text, _MARKER_LABELS))
