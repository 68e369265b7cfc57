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


class ArtifactParams(Params):
    id: str = Field(description="Such as art_0123456789ab")
    pattern: str = Field("", description="A regular expression: give only the lines that match")
    offset: int = Field(1, ge=0, le=2**31, description="The first line")
    limit: int = Field(200, ge=1, le=10_000)


class Artifact(ReadingTool[ArtifactParams]):
    name = "artifact"
    title = "Read output"
    description = "Read or search a result that was too large to show whole."
    limits = "10,000 lines, of the artifacts of this session."
    params = ArtifactParams

    def effects(self, params: ArtifactParams, workspace: Workspace) -> list[Effect]:
        return [UseTool()]

    def target(self, params: ArtifactParams, effects: list[Effect], workspace: Workspace) -> str:
        return f"{params.pattern} in {params.id}" if params.pattern else params.id

    async def run(self, params: ArtifactParams, context: Context) -> Result:
        path, first = context.artifacts.path(params.id), max(params.offset, 1)
        if params.pattern:
            lines = await _matching(path, params, context.workspace.root)
        else:
            lines = await asyncio.to_thread(_lines, path, first, params.limit + 1)
        if not lines and not params.pattern:
            raise CreorError(f"{params.id} ends before line {first}.")
        rows, room = list[str](), context.room() - 100
        for number, text in lines:
            room -= len(row := f"{number}\t{text}") + 1
            if len(rows) == params.limit or (rows and room < 0):
                count = plural(len(rows), "line")
                return Result("\n".join([*rows, f"[There is more. Use offset={number}.]"]), count)
            rows.append(row)
        return Result("\n".join(rows) or "No matches.", plural(len(rows), "line"))


def _lines(path: Path, first: int, count: int) -> list[tuple[int, str]]:
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        chosen = islice(enumerate(file, 1), first - 1, first - 1 + count)
        return [(number, line.removesuffix("\n")) for number, line in chosen]


async def _matching(path: Path, params: ArtifactParams, root: Path) -> list[tuple[int, str]]:
    found: list[tuple[int, str]] = []
    async with aclosing(search(Query(params.pattern), root, path)) as lines:
        async for line in lines:
            if line.number >= params.offset:
                found.append((line.number, line.text))
            if len(found) > params.limit:
                break
    return found
