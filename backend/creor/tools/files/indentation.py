"""Re-indents new lines when the model quoted the old ones with other whitespace than the file's."""

from collections.abc import Sequence
from itertools import pairwise

from creor.workspace.files.lines import ending, without_ending

_DEFAULT_INDENT_WIDTH = 4


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def match_file_style(
    new_lines: list[str], quoted: Sequence[str], found: Sequence[str]
) -> list[str]:
    """Rewrite `new_lines`, which were written to suit `quoted`, so that they suit `found`.

    `quoted` is the model's version of some lines, and `found` is the same lines in the file.
    """
    # The pairs are reversed so that, of two lines with the same key, the first one wins.
    pairs = list(zip(quoted, found, strict=True))[::-1]
    file_lines = {
        without_ending(quote): without_ending(actual) for quote, actual in pairs if quote.strip()
    }
    file_indents = {
        indent_of(quote): indent_of(actual) for quote, actual in pairs if actual.strip()
    }
    needs_reindenting = any(quote != actual for quote, actual in file_indents.items())

    file_unit = _indent_unit(list(file_indents.values()))
    quoted_unit = _indent_unit([*file_indents, *map(indent_of, new_lines)])
    if len(file_indents) == 1 and "\t" not in file_unit + quoted_unit:
        # A single indentation can show that the lines are shifted, but not that levels differ.
        file_unit = quoted_unit

    result = []
    for line in new_lines:
        if without_ending(line) in file_lines:
            # The edit keeps this line, so it stays exactly as the file has it.
            result.append(file_lines[without_ending(line)] + ending(line))
        elif needs_reindenting and line.strip():
            result.append(_reindent(line, file_indents, quoted_unit=quoted_unit, unit=file_unit))
        else:
            result.append(line)
    return result


def _reindent(line: str, file_indents: dict[str, str], *, quoted_unit: str, unit: str) -> str:
    """Start from the nearest indentation whose form in the file is known, and add the levels."""
    indent = indent_of(line)
    nearest = min(file_indents, key=lambda known: abs(len(known) - len(indent)))
    levels, extra_spaces = divmod(len(indent) - len(nearest), len(quoted_unit))
    new_indent = file_indents[nearest]
    if levels >= 0:
        new_indent += unit * levels
    else:
        width = len(new_indent) - len(unit) * abs(levels)
        new_indent = new_indent[: max(width, 0)]
    return new_indent + " " * extra_spaces + line[len(indent) :]


def _indent_unit(indents: list[str]) -> str:
    """Guess one level of indentation from the smallest step between the given indentations."""
    if any("\t" in indent for indent in indents):
        return "\t"
    widths = sorted({len(indent) for indent in indents})
    steps = [wider - narrower for narrower, wider in pairwise(widths) if wider - narrower > 1]
    if steps:
        return " " * min(steps)
    return " " * min((width for width in widths if width), default=_DEFAULT_INDENT_WIDTH)
