"""Three-way merges: how a change is moved onto a file that has changed since."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from creor.protocol.changes import Content, same_content
from creor.workspace.files.disk import decoded
from creor.workspace.files.lines import changed_spans, keep_line_ends, split_lines, without_ending


class MergeConflict(Exception):
    """Both sides changed the same lines."""


def merge_text(base: str, ours: str, theirs: str) -> str:
    """Return `ours`, with the change from `base` to `theirs` made in it."""
    if ours in (base, theirs):
        return theirs
    try:
        return _merge_lines(base, ours, theirs)
    except MergeConflict:
        # An editor that rewrote the line ends has not changed the lines.
        base_like_ours = keep_line_ends(base, ours)
        theirs_like_ours = keep_line_ends(theirs, ours)
        ends_were_alike = base_like_ours == base and theirs_like_ours == theirs
        if ends_were_alike or base_like_ours == theirs_like_ours:
            raise
        return _merge_lines(base_like_ours, ours, theirs_like_ours)


class LineEdit(NamedTuple):
    """The lines of a base from `start` up to `end` are replaced by `new`."""

    start: int
    end: int
    new: tuple[str, ...]


def line_edits(base: Sequence[str], changed: Sequence[str]) -> list[LineEdit]:
    return [
        LineEdit(span.old_start, span.old_end, tuple(changed[span.new_start : span.new_end]))
        for span in changed_spans(base, changed)
    ]


def with_line_edits(base: Sequence[str], edits: Iterable[LineEdit]) -> list[str]:
    """Return the edited lines. Raise MergeConflict if two edits are about the same lines."""
    merged: list[str] = []
    position = 0
    previous = None
    for start, end, new in sorted(set(edits)):
        if start < position or (start, end) == previous:
            raise MergeConflict
        merged += [*base[position:start], *new]
        position = end
        previous = (start, end)
    return [*merged, *base[position:]]


def _merge_lines(base: str, ours: str, theirs: str) -> str:
    lines = split_lines(base)
    edits = line_edits(lines, split_lines(ours)) + line_edits(lines, split_lines(theirs))
    merged = with_line_edits(lines, edits)
    if not all(line.endswith("\n") for line in merged[:-1]):
        raise MergeConflict
    return "".join(merged)


def merge_with_markers(base: str, ours: str, theirs: str, labels: tuple[str, str]) -> str:
    """Merge as git does: where the sides clash, both stand between conflict markers."""
    newline = "\r\n" if "\r\n" in theirs else "\n"
    lines, *sides = [_ended_lines(text, newline) for text in (base, ours, theirs)]
    our_edits, their_edits = [line_edits(lines, side) for side in sides]
    resolved = []
    for group in _touching_groups([*our_edits, *their_edits]):
        start = group[0].start
        end = max(edit.end for edit in group)
        try:
            new = _stretch(lines, group, start, end)
        except MergeConflict:
            new = (
                f"<<<<<<< {labels[0]}{newline}",
                *_stretch(lines, [edit for edit in group if edit in our_edits], start, end),
                f"======={newline}",
                *_stretch(lines, [edit for edit in group if edit in their_edits], start, end),
                f">>>>>>> {labels[1]}{newline}",
            )
        resolved.append(LineEdit(start, end, new))
    return "".join(with_line_edits(lines, resolved))


def _ended_lines(text: str, newline: str) -> list[str]:
    return [without_ending(line) + newline for line in split_lines(text)]


def _touching_groups(edits: list[LineEdit]) -> list[list[LineEdit]]:
    groups: list[list[LineEdit]] = []
    end = -1
    for edit in sorted(edits):
        if edit.start > end:
            groups.append([])
        groups[-1].append(edit)
        end = max(end, edit.end)
    return groups


def _stretch(base: list[str], edits: list[LineEdit], start: int, end: int) -> tuple[str, ...]:
    """Return what the edits make of the base's lines from `start` up to `end`."""
    shifted = [LineEdit(edit.start - start, edit.end - start, edit.new) for edit in edits]
    return tuple(with_line_edits(base[start:end], shifted))


def merge(base: Content | None, ours: Content | None, theirs: Content | None) -> Content | None:
    """Merge as `merge_text` does, but for whatever a path can hold. None stands for no file."""
    if base is None or ours is None or theirs is None or base.kind != theirs.kind:
        if same_content(ours, theirs):
            return ours
        if same_content(ours, base):
            return theirs
        raise MergeConflict
    changes_mode = None not in (base.mode, theirs.mode) and base.mode != theirs.mode
    mode = theirs.mode if changes_mode else ours.mode
    if same_content(ours, theirs) or same_content(base, theirs):
        return replace(ours, mode=mode)
    if same_content(ours, base):
        return replace(theirs, mode=mode)
    ours = decoded(ours)
    if ours.text is None or base.kind != "file":
        raise MergeConflict
    # Latin-1 maps bytes to themselves, so a wrong guess of the encoding cannot damage a merge.
    codec = ours.encoding if ours.encoding.startswith(("utf-16", "utf-32")) else "latin-1"
    try:
        sides = [side.data.decode(codec) for side in (base, ours, theirs)]
    except UnicodeDecodeError as error:
        raise MergeConflict from error
    data = merge_text(*sides).encode(codec)
    text = data.removeprefix(ours.bom).decode(ours.encoding, "replace")
    return replace(ours, data=data, text=text, mode=mode)


def holds_change(before: Content | None, after: Content | None, current: Content | None) -> bool:
    """Tell whether any of the change from `before` to `after` is in `current`."""
    try:
        return not same_content(merge(after, current, before), current)
    except MergeConflict:
        return True
