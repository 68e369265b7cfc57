"""Searches for a symbol's name as plain text, because language servers miss some of its uses."""

import re
from collections.abc import Collection, Mapping
from contextlib import aclosing, suppress
from pathlib import Path
from typing import NamedTuple

from creor.intel.navigation import SourcePosition
from creor.intel.problems import line_at, quoted
from creor.protocol.base import CreorError
from creor.tools.base import Context
from creor.tools.files.grep import GrepParams, matching_lines
from creor.workspace.files.lines import split_lines

_MAX_LISTED_CODE_LINES = 30
_MAX_LISTED_LINES = 10  # Comments are listed only while the list is shorter than this.
_MAX_SEARCHED_LINES = 2_000
_COMMENT_START = re.compile(r"^\s*(?:\*(?:\s|/|$)|-- |>>> )|(?:^|\s)(?://|/\*|#(?:\s|:|$))")


class _LineWithName(NamedTuple):
    path: Path
    number: int
    line: str


async def other_mentions(
    context: Context,
    spot: SourcePosition,
    text: str,
    *,
    edited_texts: Mapping[Path, str],
    already_listed: Collection[tuple[Path, int]],
) -> list[str]:
    """Return notes for the model on the lines, in files of the same language, that have the name.

    The name is the word at `spot` in `text`. `edited_texts` take the place of their files, and
    the paths and line numbers in `already_listed` are left out.
    """
    name = _word_at(spot, text)
    if not name:
        return []
    pattern = rf"\b{name}\b"
    language = context.intel.language_of(spot.path)
    suffixes = language.ids if language else [spot.path.suffix]
    mentions = [
        _LineWithName(path, number, line)
        for path, edited_text in edited_texts.items()
        for number, line in enumerate(split_lines(edited_text), 1)
        if path.suffix.lower() in suffixes and re.search(pattern, line)
    ]
    search = matching_lines(GrepParams(pattern=pattern), context.workspace.root, context)
    # The notes are optional, so the search may fail, as it does with no search program installed.
    with suppress(CreorError):
        async with aclosing(search) as matches:
            async for match in matches:
                is_known = (
                    match.path in edited_texts or (match.path, match.number) in already_listed
                )
                if match.path.suffix.lower() in suffixes and not is_known:
                    mentions.append(_LineWithName(match.path, match.number, match.text))
                if len(mentions) > _MAX_SEARCHED_LINES:
                    break
    if not mentions:
        return []

    code = sorted(each for each in mentions if not _is_in_comment(pattern, each.line))
    comments = sorted(each for each in mentions if _is_in_comment(pattern, each.line))
    listed_code = code[:_MAX_LISTED_CODE_LINES]
    listed_comments = comments[: max(_MAX_LISTED_LINES - len(code), 0)]

    notes = [f"[These lines also hold `{name}`, and may or may not mean it:]"]
    for path, number, line in listed_code + listed_comments:
        notes.append(f"{context.workspace.display(path)}:{number}: {quoted(line)}")
    if len(mentions) > _MAX_SEARCHED_LINES:
        notes.append("[There are many more. Use grep to see them.]")
    elif len(code) > len(listed_code):
        notes.append(f"[{len(code) - len(listed_code)} more in code. Use grep to see them.]")
    elif len(comments) > len(listed_comments):
        notes.append(f"[{len(comments) - len(listed_comments)} more, all in comments.]")
    return notes


def _is_in_comment(pattern: str, line: str) -> bool:
    """Guess, from the line alone, whether the name appears only in a comment."""
    comment = _COMMENT_START.search(line)
    return comment is not None and not re.search(pattern, line[: comment.start()])


def _word_at(spot: SourcePosition, text: str) -> str | None:
    line = line_at(split_lines(text), spot.line - 1)
    for word in re.finditer(r"\w+", line):
        if word.start() < spot.column <= word.end() + 1:
            return word[0]
    return None
