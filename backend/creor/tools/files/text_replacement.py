"""Replaces the text that an edit quotes. Only its line endings and whitespace may be inexact."""

from bisect import bisect_right
from itertools import accumulate

from creor.protocol.base import CreorError
from creor.tools.files.indentation import indent_of, match_file_style
from creor.tools.files.matching import (
    ambiguous_error,
    find_line_runs,
    normalize_whitespace,
    not_found_error,
)
from creor.workspace.files.lines import end_like, ending, ending_near, split_lines, with_lf

_MAX_AMBIGUOUS_MATCHES = 1000


class _LineIndex:
    """Maps an offset in the LF-only form of a text to its place in the text itself."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = split_lines(text)
        self._starts = [0, *accumulate(map(len, self.lines))]
        self._lf_starts = [0, *accumulate(len(with_lf(line)) for line in self.lines)]

    def line_at(self, lf_offset: int) -> int:
        return bisect_right(self._lf_starts, lf_offset) - 1

    def real_offset(self, lf_offset: int) -> int:
        line = self.line_at(lf_offset)
        return self._starts[line] + lf_offset - self._lf_starts[line]


def replace_text(text: str, old: str, new: str, *, replace_all: bool) -> str:
    """Replace an exact match of `old` or, failing that, whole lines that differ in whitespace."""
    old = with_lf(old)
    new = with_lf(new)
    if old == new:
        raise CreorError("old_string and new_string are the same, so nothing would change.")
    if not old:
        if text:
            raise CreorError("old_string is empty. Quote the text to replace, or use write.")
        return new

    index = _LineIndex(text)
    lf_text = with_lf(text)
    offsets = _find_offsets(lf_text, old, replace_all=replace_all)
    if len(offsets) > 1 and not replace_all:
        line_indexes = [index.line_at(offset) for offset in offsets]
        raise ambiguous_error(line_indexes, suggest_replace_all=True)
    is_underindented = len(offsets) == 1 and _is_underindented(
        lf_text, offsets[0], old=old, new=new
    )
    if not offsets or is_underindented:
        return _replace_ignoring_whitespace(index.lines, old, new)
    return _replace_at(index, offsets, old_length=len(old), new=new)


def _find_offsets(text: str, old: str, *, replace_all: bool) -> list[int]:
    # Matches that overlap make a quote ambiguous too, unless all matches are to be replaced.
    step = len(old) if replace_all else 1
    offsets: list[int] = []
    offset = text.find(old)
    while offset >= 0:
        offsets.append(offset)
        if not replace_all and len(offsets) == _MAX_AMBIGUOUS_MATCHES:
            break
        offset = text.find(old, offset + step)
    return offsets


def _is_underindented(text: str, offset: int, *, old: str, new: str) -> bool:
    """Return whether `old` is one whole line, quoted with only a part of its indentation.

    Such a quote matches exactly, but the lines that `new` adds need the missing indentation.
    """
    line_start = text.rfind("\n", 0, offset) + 1
    missing_indent = text[line_start:offset]
    if not missing_indent.isspace() or not indent_of(old):
        return False
    end = offset + len(old)
    reaches_line_end = old.endswith("\n") or text[end : end + 1] in ("\n", "")
    is_one_line = "\n" not in old.rstrip("\n")
    if not (reaches_line_end and is_one_line):
        return False
    added_lines = [line for line in new.split("\n")[1:] if line.strip()]
    if not added_lines:
        return False
    return not added_lines[0].startswith(missing_indent + indent_of(old))


def _replace_at(index: _LineIndex, lf_offsets: list[int], *, old_length: int, new: str) -> str:
    """Replace exact matches, and give the new lines the endings of those that they replace."""
    text = index.text
    new_lines = split_lines(new)
    pieces: list[str] = []
    position = 0
    for lf_start in lf_offsets:
        lf_end = lf_start + old_length
        start = index.real_offset(lf_start)
        end = index.real_offset(lf_end)
        nearby_ending = ending_near(index.lines, index.line_at(lf_end))
        pieces.append(text[position:start])
        pieces += end_like(new_lines, split_lines(text[start:end]), nearby_ending)
        position = end
    return "".join(pieces) + text[position:]


def _replace_ignoring_whitespace(lines: list[str], old: str, new: str) -> str:
    quoted = split_lines(old)
    starts = find_line_runs(lines, quoted, normalize_whitespace) if old.strip() else []
    if not starts:
        raise not_found_error(lines, quoted)
    if len(starts) > 1:
        raise ambiguous_error(starts)
    start = starts[0]
    end = start + len(quoted)
    found = lines[start:end]

    if _omits_only_first_indent(quoted, found):
        # The quote starts after its first line's indentation, and so does the new text.
        first_indent = indent_of(found[0])
        quoted[0] = first_indent + quoted[0]
        if new and new[0] not in " \t\n":
            new = first_indent + new
    if not ending(found[-1]):
        new = new.removesuffix("\n")
    elif not old.endswith("\n"):
        new += "\n"

    new_lines = match_file_style(split_lines(new), quoted, found)
    new_lines = end_like(new_lines, found, ending_near(lines, start))
    return "".join(lines[:start] + new_lines + lines[end:])


def _omits_only_first_indent(quoted: list[str], found: list[str]) -> bool:
    """Return whether the first quoted line has no indentation, and the others have the file's."""
    pairs = zip(quoted[1:], found[1:], strict=True)
    later_pairs = [(quote, actual) for quote, actual in pairs if quote.strip()]
    if indent_of(quoted[0]) or not later_pairs:
        return False
    return all(indent_of(quote) == indent_of(actual) for quote, actual in later_pairs)
