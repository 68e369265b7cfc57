"""Diffs for people and for the model, in bounded size."""

from pathlib import Path

from creor.protocol.changes import FileChange, FileDiff, Hunk
from creor.workspace.changes.review import FileReview

SHOWN_LINES = 400
SHOWN_LINE_CHARS = 1_000


def diff_of(change: FileChange, root: Path) -> FileDiff:
    return shortened(FileReview(change).diff(root))


def shortened(diff: FileDiff, room: int = SHOWN_LINES) -> FileDiff:
    """Return the diff with at most `room` lines. Every hunk keeps its place and its counts."""

    def first(lines: list[str], count: int) -> list[str]:
        return [
            line if len(line) <= SHOWN_LINE_CHARS else line[:SHOWN_LINE_CHARS] + "…"
            for line in lines[: max(count, 0)]
        ]

    hunks = []
    for hunk in diff.hunks:
        removed = first(hunk.removed, max(room // 2, room - len(hunk.added)))
        added = first(hunk.added, room - len(removed))
        cut = len(hunk.removed) + len(hunk.added) - len(removed) - len(added)
        context = {"above": first(hunk.above, room), "below": first(hunk.below, room)}
        lines = {"removed": removed, "added": added, "lines_cut": cut}
        lines["added_cut"] = len(hunk.added) - len(added)
        hunks.append(hunk.model_copy(update=context | lines))
        room -= len(removed) + len(added)
    return diff.model_copy(update={"hunks": hunks})


def hunk_text(hunk: Hunk) -> str:
    sides = ((" ", hunk.above), ("-", hunk.removed), ("+", hunk.added), (" ", hunk.below))
    lines = [f"@@ line {hunk.new_start} @@"]
    lines += [sign + line for sign, side in sides for line in side]
    if hunk.lines_cut:
        lines.append(f"… {hunk.lines_cut} more lines")
    return "\n".join(lines)


def hunks_text(hunks: list[Hunk]) -> str:
    shown = [hunk for hunk in hunks if hunk.added or hunk.removed]
    hidden = sum(1 for hunk in hunks if hunk.lines_cut and not (hunk.added or hunk.removed))
    parts = [hunk_text(hunk) for hunk in shown]
    if hidden:
        parts.append(f"… {hidden} more hunks")
    return "\n".join(parts)


def counts(diffs: list[FileDiff]) -> str:
    return f"+{sum(diff.added for diff in diffs)} −{sum(diff.removed for diff in diffs)}"
