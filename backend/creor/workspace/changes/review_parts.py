"""A file under review as a list of parts: its hunks, and the unchanged lines between them."""

import hashlib
from dataclasses import dataclass, replace

from creor.protocol.approvals import HunkDecision
from creor.workspace.files.lines import Span, changed_spans

# The ID of the hunk that stands for a change with no lines, such as a move or a new mode.
WHOLE_FILE = "whole"


@dataclass
class Part:
    """A stretch of the file. It is a hunk if it has an ID."""

    old: list[str]
    new: list[str]
    id: str | None = None
    decision: HunkDecision | None = None
    is_conflict: bool = False

    @property
    def is_pending(self) -> bool:
        return self.id is not None and self.decision is None

    @property
    def left(self) -> list[str]:
        """The lines that land if nothing more is accepted."""
        return self.new if self.decision == "accepted" else self.old

    @property
    def right(self) -> list[str]:
        """The lines that land if nothing more is rejected."""
        return self.old if self.decision == "rejected" else self.new


def split_into_parts(old: list[str], new: list[str], first_line: int = 0) -> list[Part]:
    """Compare two texts. `first_line` is where `old` starts in its file."""
    parts = []
    position = 0
    for span in _hunk_spans(old, new):
        removed = old[span.old_start : span.old_end]
        added = new[span.new_start : span.new_end]
        parts.append(_unchanged(old[position : span.old_start]))
        parts.append(Part(removed, added, _hunk_id(first_line + span.old_start, removed, added)))
        position = span.old_end
    parts.append(_unchanged(old[position:]))
    return parts


def retype_parts(parts: list[Part], typed: list[str]) -> list[Part]:
    """Make `typed` the right side. A decided hunk stays decided unless the typing touches it."""
    edits = changed_spans([line for part in parts for line in part.right], typed)
    retyped: list[Part] = []
    open_lines: list[str] = []  # These are the old lines since the last hunk that stayed decided.
    old_position = 0
    typed_position = 0
    right_end = 0
    for part in parts:
        right_start = right_end
        right_end += len(part.right)
        is_touched = any(e.old_start <= right_end and e.old_end >= right_start for e in edits)
        if part.decision is None or part.id == WHOLE_FILE or is_touched:
            open_lines += part.old
            continue
        typed_start = right_start + sum(_growth(e) for e in edits if e.old_end < right_start)
        retyped += split_into_parts(open_lines, typed[typed_position:typed_start], old_position)
        retyped.append(part)
        old_position += len(open_lines) + len(part.old)
        typed_position = typed_start + len(part.right)
        open_lines = []
    retyped += split_into_parts(open_lines, typed[typed_position:], old_position)
    _carry_conflicts_over(parts, retyped)
    return retyped


def rebase_parts(parts: list[Part], current: list[str]) -> list[Part]:
    """Move the hunks onto the file's `current` lines.

    A hunk whose lines have changed there becomes a conflict, which replaces the current lines
    with the proposed ones. It waits for a new decision, unless it was rejected.
    """
    base = [line for part in parts for line in part.old]
    edits = [_Edit(start, end, hunk=part) for start, end, part in _hunk_ranges(parts)]
    for span in changed_spans(base, current):
        edits.append(_Edit(span.old_start, span.old_end, growth=_growth(span)))

    rebased = []
    position = 0
    shift = 0
    for group in _overlapping_groups(edits):
        start = group[0].start
        end = max(edit.end for edit in group)
        growth = sum(edit.growth for edit in group)
        current_lines = current[start + shift : end + shift + growth]
        rebased.append(_unchanged(base[position:start]))
        rebased.append(_rebased_part(group, base, current_lines, start + shift))
        position = end
        shift += growth
    rebased.append(_unchanged(base[position:]))
    return rebased


@dataclass(frozen=True)
class _Edit:
    """A range of old lines that a hunk replaces, or else that changed outside the review."""

    start: int
    end: int
    hunk: Part | None = None
    growth: int = 0


def _overlapping_groups(edits: list[_Edit]) -> list[list[_Edit]]:
    groups: list[list[_Edit]] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if groups and any(_collide(earlier, edit) for earlier in groups[-1]):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _collide(earlier: _Edit, later: _Edit) -> bool:
    """An insertion also collides with an edit next to it, since their order is in doubt."""
    if earlier.start == earlier.end or later.start == later.end:
        return later.start <= earlier.end
    return later.start < earlier.end


def _rebased_part(
    group: list[_Edit], base: list[str], current_lines: list[str], first_line: int
) -> Part:
    hunks = [(edit, edit.hunk) for edit in group if edit.hunk]
    if not hunks:
        return _unchanged(current_lines)
    if len(group) == 1:
        _, hunk = hunks[0]
        return replace(hunk, id=_hunk_id(first_line, hunk.old, hunk.new))

    wanted = [(edit, hunk) for edit, hunk in hunks if hunk.decision != "rejected"]
    proposed: list[str] = []
    position = group[0].start
    for edit, hunk in wanted or hunks:
        proposed += base[position : edit.start] + hunk.new
        position = edit.end
    proposed += base[position : max(edit.end for edit in group)]
    if proposed == current_lines:
        return _unchanged(current_lines)
    return Part(
        old=current_lines,
        new=proposed,
        id=_hunk_id(first_line, current_lines, proposed),
        decision=None if wanted else "rejected",
        is_conflict=True,
    )


def _carry_conflicts_over(before: list[Part], after: list[Part]) -> None:
    """A retyped conflict still replaces lines that the user changed, so it keeps its mark."""
    conflicts = [(start, end) for start, end, part in _hunk_ranges(before) if part.is_conflict]
    for start, end, part in _hunk_ranges(after):
        if any(start <= last and end >= first for first, last in conflicts):
            part.is_conflict = True


def _hunk_ranges(parts: list[Part]) -> list[tuple[int, int, Part]]:
    """Return each hunk that has lines, with its range in the old text."""
    ranges = []
    position = 0
    for part in parts:
        if part.id not in (None, WHOLE_FILE):
            ranges.append((position, position + len(part.old), part))
        position += len(part.old)
    return ranges


def _hunk_spans(old: list[str], new: list[str]) -> list[Span]:
    """Changes with only a blank line or two between them read as one."""
    spans: list[Span] = []
    for span in changed_spans(old, new):
        if spans and span.old_start - spans[-1].old_end <= 2:
            between = old[spans[-1].old_end : span.old_start]
            if not "".join(between).strip():
                span = spans.pop()._replace(old_end=span.old_end, new_end=span.new_end)
        spans.append(span)
    return spans


def _hunk_id(first_line: int, removed: list[str], added: list[str]) -> str:
    return hashlib.sha256(repr((first_line, removed, added)).encode()).hexdigest()[:12]


def _unchanged(lines: list[str]) -> Part:
    return Part(lines, lines)


def _growth(span: Span) -> int:
    return (span.new_end - span.new_start) - (span.old_end - span.old_start)
