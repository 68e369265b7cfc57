"""The `artifact` tool, which reads a result that was stored because of its size."""

import asyncio
from contextlib import aclosing
from itertools import islice
from pathlib import Path

from pydantic import Field

from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.search import Query, search

_CHARS_KEPT_FOR_NOTE = 100


class ArtifactParams(Params):
    id: str = Field(description="Such as art_0123456789ab")
    pattern: str = Field("", description="A regular expression. Only matching lines are shown")
    offset: int = Field(1, ge=0, le=2**31, description="The first line")
    limit: int = Field(200, ge=1, le=10_000)


class Artifact(ReadingTool[ArtifactParams]):
    name = "artifact"
    title = "Read output"
    description = "Read or search a result that was too large to show whole."
    limits = "It gives up to 10,000 lines, and reads only the artifacts of this session."
    params = ArtifactParams

    def effects(self, params: ArtifactParams, workspace: Workspace) -> list[Effect]:
        return [UseTool()]

    def target(self, params: ArtifactParams, effects: list[Effect], workspace: Workspace) -> str:
        return f"{params.pattern} in {params.id}" if params.pattern else params.id

    async def run(self, params: ArtifactParams, context: Context) -> Result:
        path = context.artifacts.path(params.id)
        first = max(params.offset, 1)
        count = params.limit + 1  # The extra line shows whether there are more.
        if params.pattern:
            root = context.workspace.root
            lines = await _matching_lines(path, params.pattern, first=first, count=count, root=root)
        else:
            lines = await asyncio.to_thread(_read_lines, path, first, count)
            if not lines:
                raise CreorError(f"{params.id} ends before line {first}.")
        return _page(lines, params.limit, max_chars=context.room() - _CHARS_KEPT_FOR_NOTE)


def _page(lines: list[tuple[int, str]], limit: int, *, max_chars: int) -> Result:
    """Show as many lines as fit, but at least one, and say where to continue."""
    rows: list[str] = []
    chars_left = max_chars
    for number, text in lines:
        row = f"{number}\t{text}"
        chars_left -= len(row) + 1
        is_full = len(rows) == limit or chars_left < 0
        if rows and is_full:
            note = f"[There is more. Use offset={number}.]"
            return Result("\n".join([*rows, note]), plural(len(rows), "line"))
        rows.append(row)
    return Result("\n".join(rows) or "No matches.", plural(len(rows), "line"))


def _read_lines(path: Path, first: int, count: int) -> list[tuple[int, str]]:
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        numbered = islice(enumerate(file, 1), first - 1, first - 1 + count)
        return [(number, line.removesuffix("\n")) for number, line in numbered]


async def _matching_lines(
    path: Path, pattern: str, *, first: int, count: int, root: Path
) -> list[tuple[int, str]]:
    matches: list[tuple[int, str]] = []
    async with aclosing(search(Query(pattern), root, path)) as lines:
        async for line in lines:
            if line.number >= first:
                matches.append((line.number, line.text))
            if len(matches) == count:
                break
    return matches
