"""Turns a server's diagnostics into problems, and tells which of them a change introduced."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from creor.protocol.checks import Problem, Severity
from creor.workspace.files.lines import changed_spans, split_lines, without_ending
from creor.workspace.files.positions import Units

LINE_CHARS = 200
_MESSAGE_LINE_CHARS = 300
_MAX_DETAIL_LINES = 2
# ty adds lists, such as those of all overloads and search paths, and links to its manual.
_BOILERPLATE = re.compile(r"info:(?:  .*|.*:|.*https://.*| rule `.*)")
_SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # As in LSP, the gravest comes first.


@dataclass(frozen=True)
class TextChange:
    """A file's text before and after a change. None means that the file does not exist."""

    before: str | None
    after: str | None


def line_at(lines: list[str], index: int) -> str:
    """Return a line without its ending, or an empty string if there is no such line."""
    return without_ending(lines[index]) if 0 <= index < len(lines) else ""


def quoted(line: str) -> str:
    """Shorten a line of source code, so that it can be quoted in a result."""
    return line.strip()[:LINE_CHARS]


def trimmed_message(message: str) -> str:
    """Keep a message's first line and its last details, which are the most specific ones."""
    first, *rest = message.strip().split("\n")
    details = [line for line in rest if line.strip() and not _BOILERPLATE.fullmatch(line.strip())]
    lines = []
    for line in [first, *details[-_MAX_DETAIL_LINES:]]:
        line = line.strip().removeprefix("info: ")
        if len(line) > _MESSAGE_LINE_CHARS:
            line = line[: _MESSAGE_LINE_CHARS - 1] + "…"
        lines.append(line)
    return "\n".join(lines)


def problems_in(
    name: str, text: str, diagnostics: Iterable[dict[str, Any]], units: Units, least: Severity
) -> list[Problem]:
    """Convert one file's LSP diagnostics, leaving out those that are milder than `least`."""
    lines = split_lines(text)
    problems = []
    for diagnostic in diagnostics:
        start = diagnostic["range"]["start"]
        severity_index = (diagnostic.get("severity") or 1) - 1
        if diagnostic.get("code") == "unused-includes":
            severity_index = _SEVERITIES.index("hint")  # It is clangd's advice on style.
        if severity_index > _SEVERITIES.index(least):
            continue
        line = line_at(lines, start["line"])
        problem = Problem(
            path=name,
            line=start["line"] + 1,
            column=units.characters(line, start["character"]) + 1,
            severity=_SEVERITIES[severity_index],
            message=trimmed_message(diagnostic["message"]),
            source_line=quoted(line),
        )
        problems.append(problem)
    return sorted(problems, key=lambda problem: (problem.line, problem.column))


class LineAnchor(NamedTuple):
    """Identifies a line in a way that is the same before and after an edit."""

    spans_above: int  # This counts the changed spans that start at or above the line.
    offset: int | None  # This is the distance from the last of them, or None inside it.

    @property
    def is_changed(self) -> bool:
        return self.offset is None


class LineMap:
    """Gives the anchors of the lines on both sides of one file's edit."""

    def __init__(self, edit: TextChange) -> None:
        old_lines = [without_ending(line) for line in split_lines(edit.before or "")]
        new_lines = [without_ending(line) for line in split_lines(edit.after or "")]
        spans = changed_spans(old_lines, new_lines)
        self._old_spans = [(span.old_start, span.old_end) for span in spans]
        self._new_spans = [(span.new_start, span.new_end) for span in spans]

    def anchor(self, line: int, *, is_new: bool) -> LineAnchor:
        """Return the anchor of a line, counted from 1, of the new text or of the old one."""
        spans = self._new_spans if is_new else self._old_spans
        index = line - 1
        spans_above = bisect_right(spans, index, key=lambda span: span[0])
        last_end = spans[spans_above - 1][1] if spans_above else 0
        if index < last_end:
            return LineAnchor(spans_above, None)
        return LineAnchor(spans_above, index - last_end)


def compare(
    old: list[Problem], new: list[Problem], edits: Mapping[str, TextChange]
) -> tuple[list[Problem], list[Problem]]:
    """Return the problems that the edits introduced, and those that they fixed.

    Old and new problems are paired off, so that each old one accounts for at most one new one.
    """
    files_with_problems = {problem.path for problem in old + new}
    line_maps = {name: LineMap(edit) for name, edit in edits.items() if name in files_with_problems}

    def anchor(problem: Problem, is_new: bool) -> LineAnchor:
        line_map = line_maps.get(problem.path)
        if not line_map:
            return LineAnchor(0, problem.line)
        return line_map.anchor(problem.line, is_new=is_new)

    def same_place(problem: Problem, is_new: bool) -> Hashable:
        return problem.path, anchor(problem, is_new), problem.message

    def same_place_and_code(problem: Problem, is_new: bool) -> Hashable:
        return same_place(problem, is_new), problem.source_line

    def same_moved_code(problem: Problem, is_new: bool) -> Hashable:
        if not anchor(problem, is_new).is_changed:
            return object()  # An unchanged line has not moved, so this key matches no other.
        return problem.source_line, problem.message

    for key in (same_place_and_code, same_moved_code, same_place):
        old, new = _without_pairs(old, new, key)
    return new, old


def _without_pairs(
    old: list[Problem], new: list[Problem], key: Callable[[Problem, bool], Hashable]
) -> tuple[list[Problem], list[Problem]]:
    """Pair off old and new problems that have the same key, and return the rest of each."""
    old_by_key = defaultdict(list)
    for problem in old:
        old_by_key[key(problem, False)].append(problem)
    unpaired_new = []
    for problem in new:
        matches = old_by_key.get(key(problem, True))
        if matches:
            matches.pop()
        else:
            unpaired_new.append(problem)
    unpaired_old = [problem for problems in old_by_key.values() for problem in problems]
    return unpaired_old, unpaired_new
