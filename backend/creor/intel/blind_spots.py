"""Reads from a server's answers which code it has not checked, since that looks just as clean."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from creor.intel.problems import LineMap, TextChange

Json = dict[str, Any]

_NUMBERS_IN_A_TOKEN = 5
_TOKEN_TYPE_INDEX = 3


class LineRange(NamedTuple):
    """Lines count from 1, and the last one is included."""

    first: int
    last: int


def why_left_out(diagnostics: Iterable[Json]) -> str | None:
    """Return why the server has not checked a file at all, if its diagnostics say so."""
    for diagnostic in diagnostics:
        if diagnostic.get("code") == "unlinked-file":
            return "no `mod` declaration makes it part of a crate"
    return None


def why_refused(refusal: str) -> str | None:
    """Return the cause of a refusal to check a file, if it does not concern other files too."""
    if "no package metadata" in refusal:
        return "gopls finds it in no package (see go.mod and the file's build tags)"
    return None


def why_incomplete(diagnostics: Iterable[Json]) -> str | None:
    """Return why a file may have more problems than its diagnostics show, if they say so."""
    codes = [diagnostic.get("code") for diagnostic in diagnostics]
    if "pp_file_not_found" in codes:
        return "clangd cannot find one of its headers (compile_commands.json says where they are)"
    if "fatal_too_many_errors" in codes:
        return "it has so many errors that clangd gave up"
    return None


def inactive_lines_in_hints(diagnostics: Iterable[Json]) -> list[LineRange]:
    """Return the lines that rust-analyzer or ty skips as code for another platform or feature."""
    ranges = []
    for diagnostic in diagnostics:
        is_unreachable = str(diagnostic["message"]).startswith("Code is unreachable")
        if is_unreachable or diagnostic.get("code") == "inactive-code":
            span = diagnostic["range"]
            ranges.append(LineRange(span["start"]["line"] + 1, span["end"]["line"] + 1))
    return ranges


def inactive_lines_in_tokens(numbers: Sequence[int], comment_type: int) -> list[LineRange]:
    """Return the lines that clangd skips, which alone are comments among its semantic tokens."""
    ranges: list[LineRange] = []
    line = 1
    is_in_range = False
    for start in range(0, len(numbers), _NUMBERS_IN_A_TOKEN):
        line += numbers[start]  # A token begins with its distance from the one before.
        is_inactive = numbers[start + _TOKEN_TYPE_INDEX] == comment_type
        if is_inactive and is_in_range:
            ranges[-1] = LineRange(ranges[-1].first, line)
        elif is_inactive:
            ranges.append(LineRange(line, line))
        is_in_range = is_inactive
    return ranges


def changes_any_of(edit: TextChange, ranges: Sequence[LineRange]) -> bool:
    """Tell whether an edit touches one of these ranges of its new text."""
    if not ranges:
        return False
    lines = LineMap(edit)
    for line_range in ranges:
        first = lines.anchor(line_range.first, is_new=True)
        last = lines.anchor(line_range.last, is_new=True)
        if first.is_changed or last.spans_above > first.spans_above:
            return True
    return False
