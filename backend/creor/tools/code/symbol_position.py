"""Works out which position in a file a call of the `lsp` tool means."""

import re
from pathlib import Path

from creor.intel.navigation import SourcePosition
from creor.intel.problems import line_at, quoted
from creor.protocol.base import CreorError
from creor.workspace.files.lines import split_lines

_DEFINING_KEYWORD = r"\b(?:def|class|function|fn|func|struct|enum|interface|trait|type) +"
_MAX_LISTED_LINE_NUMBERS = 20


def find_symbol(
    path: Path, text: str, *, name: str, line: int | None, column: int | None
) -> SourcePosition:
    """Return the position of a symbol that is given by its name, its position, or both.

    Models miscount columns, so with a name, the column only chooses among its occurrences.
    """
    lines = split_lines(text)
    line_number = line or _only_line_with(name, lines)
    given_column = column or 1
    if not name:
        return SourcePosition(path, line_number, given_column)
    line_text = line_at(lines, line_number - 1)
    columns = [match.start() + 1 for match in re.finditer(_whole_word(name), line_text)]
    if not columns:
        raise CreorError(f"`{name}` is not on line {line_number}, which is: {quoted(line_text)}")
    nearest = min(columns, key=lambda candidate: abs(candidate - given_column))
    last_part_offset = name.rfind(".") + 1  # In `module.name`, the symbol is the last part.
    return SourcePosition(path, line_number, nearest + last_part_offset)


def candidate_positions(path: Path, text: str, name: str) -> list[SourcePosition]:
    """Return a position on each line that defines the name or, if none does, that mentions it."""
    numbers = _lines_with(name, split_lines(text))[:_MAX_LISTED_LINE_NUMBERS]
    return [find_symbol(path, text, name=name, line=number, column=None) for number in numbers]


def _whole_word(name: str) -> str:
    return rf"(?<!\w){re.escape(name)}(?!\w)"


def _only_line_with(name: str, lines: list[str]) -> int:
    """Return the line of the name's only definition or, if it has none, of its only mention.

    Any other choice could be a different symbol with the same name.
    """
    candidates = _lines_with(name, lines)
    if len(candidates) > 1:
        numbers = ", ".join(map(str, candidates[:_MAX_LISTED_LINE_NUMBERS]))
        raise CreorError(f"`{name}` is on lines {numbers}. Give one as `line`.")
    return candidates[0]


def _lines_with(name: str, lines: list[str]) -> list[int]:
    word = re.compile(_whole_word(name))
    definition = re.compile(_DEFINING_KEYWORD + word.pattern)
    mentions = [number for number, line in enumerate(lines, 1) if word.search(line)]
    definitions = [number for number in mentions if definition.search(lines[number - 1])]
    if not mentions:
        raise CreorError(f"`{name}` is not in that file.")
    return definitions or mentions
