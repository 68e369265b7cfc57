"""A server's diagnostics as problems, and which of them a change brought."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from creor.protocol.checks import Problem, Severity
from creor.workspace.files.lines import bare, changed_spans, split_lines
from creor.workspace.files.positions import Units

_MESSAGE_CHARS = 500
LINE_CHARS = 200


@dataclass(frozen=True)
class TextChange:
    """A file's text on both sides of a change. None stands for no file."""

    before: str | None
    after: str | None


def line_at(lines: list[str], index: int) -> str:
    return bare(lines[index]) if 0 <= index < len(lines) else ""


def quoted(line: str) -> str:
    return line.strip()[:LINE_CHARS]


def problems_in(
    name: str, text: str, diagnostics: Iterable[dict[str, Any]], units: Units, least: Severity
) -> list[Problem]:
    lines, severities, found = split_lines(text), get_args(Severity), []
    for each in diagnostics:
        start, rank = each["range"]["start"], (each.get("severity") or 1) - 1
        if rank <= severities.index(least):
            line = line_at(lines, start["line"])
            problem = Problem(
                path=name,
                line=start["line"] + 1,
                column=units.characters(line, start["character"]) + 1,
                severity=severities[rank],
                message=each["message"].strip()[:_MESSAGE_CHARS],
                source_line=quoted(line),
            )
            found.append(problem)
    return sorted(found, key=lambda problem: (problem.line, problem.column))


class LineMap:
    """Names a line so that the name is the same before and after an edit."""

    def __init__(self, edit: TextChange) -> None:
        sides = (split_lines(text or "") for text in (edit.before, edit.after))
        self._spans = changed_spans(*([*map(bare, lines)] for lines in sides))

    def place(self, line: int, *, is_new: bool) -> tuple[int, int | None]:
        """The number of changes up to it, and its distance from the last. None: inside that."""
        start, end = (2, 3) if is_new else (0, 1)
        count = bisect_right(self._spans, line - 1, key=lambda span: span[start])
        distance = line - 1 - (self._spans[count - 1][end] if count else 0)
        return count, distance if distance >= 0 else None


def compare(
    old: list[Problem], new: list[Problem], edits: Mapping[str, TextChange]
) -> tuple[list[Problem], list[Problem]]:
    """The problems that came, and those that went. Each old one excuses one new one."""
    troubled = {problem.path for problem in old + new}
    maps = {name: LineMap(edit) for name, edit in edits.items() if name in troubled}

    def place(problem: Problem, is_new: bool) -> tuple[int, int | None]:
        lines = maps.get(problem.path)
        return lines.place(problem.line, is_new=is_new) if lines else (0, problem.line)

    def in_place(problem: Problem, is_new: bool) -> Hashable:
        return problem.path, place(problem, is_new), problem.message

    def unaltered(problem: Problem, is_new: bool) -> Hashable:
        return in_place(problem, is_new), problem.source_line

    def moved(problem: Problem, is_new: bool) -> Hashable:
        is_in_change = place(problem, is_new)[1] is None
        return (problem.source_line, problem.message) if is_in_change else object()

    for key in (unaltered, moved, in_place):
        old, new = _unmatched(old, new, key)
    return new, old


def _unmatched(
    old: list[Problem], new: list[Problem], key: Callable[[Problem, bool], Hashable]
) -> tuple[list[Problem], list[Problem]]:
    waiting = defaultdict(list)
    for problem in old:
        waiting[key(problem, False)].append(problem)
    came = []
    for problem in new:
        if twins := waiting.get(key(problem, True)):
            twins.pop()
        else:
            came.append(problem)
    return [problem for twins in waiting.values() for problem in twins], came
