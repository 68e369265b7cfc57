"""Lines and their endings. Only LF and CRLF end a line."""

from collections.abc import Sequence
from typing import NamedTuple

# Above this many cells the exact table takes too much memory.
_EXACT_DIFF_CELLS = 400_000_000


class Span(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def split_lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + ([last] if last else [])


def ending(line: str) -> str:
    if line.endswith("\r\n"):
        return "\r\n"
    return "\n" if line.endswith("\n") else ""


def without_ending(line: str) -> str:
    """Return the line without its ending."""
    return line.removesuffix(ending(line))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def changed_spans(old: Sequence[str], new: Sequence[str]) -> list[Span]:
    """Return the stretches in which two lists of lines differ."""
    limit = min(len(old), len(new))
    # The lines that are the same at the start and at the end need no costly comparison.
    head = next((n for n in range(limit) if old[n] != new[n]), limit)
    tail = next((n for n in range(limit - head) if old[-1 - n] != new[-1 - n]), limit - head)
    old = old[head : len(old) - tail]
    new = new[head : len(new) - tail]
    if not old and not new:
        return []
    if min(len(old), len(new)) == 0 or set(old).isdisjoint(new):
        return [Span(head, head + len(old), head, head + len(new))]

    # This import is costly, and most edits do not need it.
    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[str, int] = {}
    sides = [[numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new)]
    align = Indel.opcodes if len(old) * len(new) <= _EXACT_DIFF_CELLS else Levenshtein.opcodes
    spans: list[Span] = []
    for step in align(*sides):
        if step.tag == "equal":
            continue
        span = Span(
            *(head + n for n in (step.src_start, step.src_end, step.dest_start, step.dest_end))
        )
        if spans and (spans[-1].old_end, spans[-1].new_end) == (span.old_start, span.new_start):
            span = spans.pop()._replace(old_end=span.old_end, new_end=span.new_end)
        spans.append(span)
    return spans


def ending_near(lines: Sequence[str], index: int) -> str:
    """Return the ending of the line at `index`, or else that of the line above it."""
    nearby = lines[max(min(index, len(lines) - 1) - 1, 0) : index + 1]
    return next((end for line in reversed(nearby) if (end := ending(line))), "\n")


def end_like(new: Sequence[str], old: Sequence[str], default: str) -> list[str]:
    """Return `new` with endings: a kept line has its old one, and others their neighbours'."""
    bodies = [without_ending(line) for line in new]
    endings = [ending(line) or default for line in old]
    chosen: list[str] = []
    position = 0
    for span in changed_spans([without_ending(line) for line in old], bodies):
        chosen += endings[position : span.old_start]
        replaced = endings[span.old_start : span.old_end] or chosen[-1:] or endings[:1] or [default]
        count = span.new_end - span.new_start
        chosen += (replaced + replaced[-1:] * count)[:count]
        position = span.old_end
    chosen += endings[position:]
    return [
        body + (end if ending(line) else "")
        for line, body, end in zip(new, bodies, chosen, strict=True)
    ]


def keep_line_ends(new: str, old: str) -> str:
    """Return a whole text with the line ends of the text that it replaces."""
    if "\n" not in old:
        return new
    lines = split_lines(old)
    return "".join(end_like(split_lines(new), lines, ending_near(lines, len(lines))))
