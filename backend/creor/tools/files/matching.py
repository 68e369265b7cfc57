"""Finds quoted lines in a file, and explains to the model why a quote cannot be used."""

import re
from collections.abc import Callable, Sequence

from creor.protocol.base import CreorError
from creor.workspace.files.lines import without_ending

_MAX_RUNS = 10_000
_MAX_LISTED_LINE_NUMBERS = 10
# These bound the search for the lines that are most like a quote that was not found.
_MAX_COMPARED_CHARS = 200
_MAX_COMPARED_LINES = 30
_MAX_PROBE_LINES = 8
_MIN_SIMILARITY = 45
_MAX_SHOWN_CHARS = 500
_STRING_OR_WHITESPACE = re.compile(r"""("[^"]*"|'[^']*')|[ \t]+""")


def normalize_whitespace(line: str) -> str:
    """Strip a line and collapse its whitespace, except in quoted strings, where it is content."""
    return _STRING_OR_WHITESPACE.sub(lambda match: match[1] or " ", line.strip(" \t\r\n"))


def find_line_runs(
    lines: Sequence[str], wanted: Sequence[str], normalize: Callable[[str], str]
) -> list[int]:
    """Return each index at which `wanted` starts in `lines`, after normalizing both."""
    # One search of a joined string is much faster than comparing the lists line by line.
    haystack = "\n" + "".join(normalize(line) + "\n" for line in lines)
    needle = "\n" + "".join(normalize(line) + "\n" for line in wanted)
    indexes: list[int] = []
    index = 0
    previous_offset = 0
    offset = haystack.find(needle)
    while offset >= 0 and len(indexes) < _MAX_RUNS:
        index += haystack.count("\n", previous_offset, offset)
        indexes.append(index)
        previous_offset = offset
        offset = haystack.find(needle, offset + 1)
    return indexes


def ambiguous_error(indexes: list[int], *, suggest_replace_all: bool = False) -> CreorError:
    """Return the error for a quote that matches at each of these line indexes."""
    numbers = ", ".join(str(index + 1) for index in indexes[:_MAX_LISTED_LINE_NUMBERS])
    if len(indexes) > _MAX_LISTED_LINE_NUMBERS:
        numbers += ", …"
    advice = "Quote more of the lines around it"
    if suggest_replace_all:
        advice += ", or set replace_all"
    return CreorError(f"The text occurs in several places: lines {numbers}. {advice}.")


def not_found_error(lines: Sequence[str], wanted: Sequence[str]) -> CreorError:
    """Return the error for a quote that does not match. It shows the most similar lines."""
    start = _most_similar_start(lines, wanted)
    if start is None:
        return CreorError(
            "The text is not in the file, and nothing there is like it. Read the file again."
        )
    end = start + min(len(wanted), _MAX_COMPARED_LINES)
    shown = range(max(start - 1, 0), min(end + 1, len(lines)))
    closest = "\n".join(
        f"{index + 1}\t{without_ending(lines[index])[:_MAX_SHOWN_CHARS]}" for index in shown
    )
    return CreorError(f"The text is not in the file. The closest lines are:\n{closest}")


def _most_similar_start(lines: Sequence[str], wanted: Sequence[str]) -> int | None:
    from rapidfuzz import fuzz, process  # The import is slow, so it waits until an edit fails.

    file_lines = [line.strip()[:_MAX_COMPARED_CHARS] for line in lines]
    quoted_lines = [line.strip()[:_MAX_COMPARED_CHARS] for line in wanted]
    probes = [(offset, line) for offset, line in enumerate(quoted_lines) if line]
    # Each file line that resembles a quoted line suggests a place where the quote could start.
    starts = set()
    for offset, probe in probes[:_MAX_PROBE_LINES]:
        similar = process.extract(
            probe, file_lines, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY
        )
        for _, _, index in similar:
            starts.add(max(index - offset, 0))
    size = min(len(wanted), _MAX_COMPARED_LINES)
    quote = "\n".join(quoted_lines[:size])

    def similarity(start: int) -> float:
        return fuzz.ratio(quote, "\n".join(file_lines[start : start + size]))

    return max(sorted(starts), key=similarity) if starts else None
