"""Where a symbol's name stands besides the places that a server gave. Servers miss uses."""

import re
from collections.abc import Collection, Mapping
from contextlib import aclosing, suppress
from pathlib import Path

from creor.intel.navigation import Spot
from creor.intel.problems import line_at, quoted
from creor.protocol.base import CreorError
from creor.tools.base import Context
from creor.tools.files.grep import GrepParams, matching_lines
from creor.workspace.files.lines import split_lines

_LISTED = 10


async def other_mentions(
    context: Context,
    spot: Spot,
    text: str,
    drafts: Mapping[Path, str],
    known: Collection[tuple[Path, int]],
) -> list[str]:
    """Lines for the model, from the files of that language. `drafts` stand in for their files."""
    words = re.finditer(r"\w+", line_at(split_lines(text), spot.line - 1))
    name = next((word[0] for word in words if word.start() < spot.column <= word.end() + 1), None)
    if not name:
        return []
    pattern, language = rf"\b{name}\b", context.intel.language_of(spot.path)
    suffixes = language.ids if language else [spot.path.suffix]
    found = [
        (path, number, line)
        for path, pending_edits in drafts.items()
        for number, line in enumerate(split_lines(pending_edits), 1)
        if path.suffix.lower() in suffixes and re.search(pattern, line)
    ]
    search = matching_lines(GrepParams(pattern=pattern), context.workspace.root, context)
    with suppress(CreorError):  # as where nothing to search with is installed
        async with aclosing(search) as lines:
            async for path, number, line, *_ in lines:
                is_told = path in drafts or (path, number) in known
                if path.suffix.lower() in suffixes and not is_told:
                    found.append((path, number, line))
                if len(found) > _LISTED:
                    break
    rows = [
        f"{context.workspace.display(path)}:{number}: {quoted(line)}"
        for path, number, line in sorted(found[:_LISTED])
    ]
    heading = f"[These lines also hold `{name}`, and may or may not mean it:]"
    return [heading, *rows, *["[There are more.]"] * (len(found) > _LISTED)] if rows else []
