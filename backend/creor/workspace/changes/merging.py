"""Three-way merges: how a change is moved onto a file that has changed since."""

from dataclasses import replace

from creor.protocol.changes import Content, same_content
from creor.workspace.files.disk import decoded
from creor.workspace.files.lines import changed_spans, keep_line_ends, split_lines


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


def _merge_lines(base: str, ours: str, theirs: str) -> str:
    lines = split_lines(base)
    edits = {
        (span.old_start, span.old_end, tuple(side[span.new_start : span.new_end]))
        for side in (split_lines(ours), split_lines(theirs))
        for span in changed_spans(lines, side)
    }
    merged: list[str] = []
    position = 0
    previous = None
    for start, end, new in sorted(edits):
        if start < position or (start, end) == previous:
            raise MergeConflict
        merged += [*lines[position:start], *new]
        position = end
        previous = (start, end)
    merged += lines[position:]
    if not all(line.endswith("\n") for line in merged[:-1]):
        raise MergeConflict
    return "".join(merged)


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
