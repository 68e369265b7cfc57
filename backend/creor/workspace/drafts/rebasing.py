"""Keeps a draft's bases in step with the user's files, as those change and as hunks are applied."""

from collections.abc import Mapping
from contextlib import suppress

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange, same_content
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
        if not (selection.skipped_folder_of(name) or name in written.skipped or name == ".git"):
            names.add(name)

    conflicts = []
    for name in sorted(names, reverse=True):  # A folder comes after what it holds.
        # What cannot be read or written stays as it is, and is merged when the draft is applied.
        with suppress(CreorError, OSError):
            users = unsaved.get(name) or disk.read_raw(tree.real_root / name)
            drafts = disk.read_raw(tree.root / name)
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
                writing.write([*writing.new_folders([change]), change])
            files.bases.replace({name: users})
    return conflicts[::-1]


def note_applied(files: DraftFiles, offered: ChangeSet, accepted: ChangeSet) -> None:
    """Move the bases on, so that the draft's changes are only those that were not applied."""
    root = files.tree.root
    offered_by_path = {change.path: change for change in writing.without_moves(offered)}
    bases = {}
    for change in writing.without_moves(accepted):
        if proposal := offered_by_path.get(change.path):
            bases[display(change.path, root)] = base_after_applying(proposal, change)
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
