import asyncio
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from creor.protocol.effects import Effect, ReadPath
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files.listing import (
    existing_folder,
    files_below,
    footnotes,
    matcher,
    search_target,
)
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace

LISTED = 200


class GlobParams(Params):
    pattern: str
    path: str = "."
    exclude: list[str] = []


def _split(params: GlobParams, workspace: Workspace) -> tuple[Path, str]:
    """A pattern that starts outside `path` names its own folder, which the gate must see."""
    leading = re.match(r"(?=/|~/|\.\./)[^*?\[{]*/", params.pattern)
    folder = workspace.resolve(str(Path(params.path, leading[0] if leading else "")))
    return folder, params.pattern[leading.end() if leading else 0 :]


class Glob(ReadingTool[GlobParams]):
    name = "glob"
    title = "Find"
    description = "Find files by a pattern such as src/**/*.{ts,tsx}, newest first."
    limits = f"{LISTED} files."
    params = GlobParams

    def effects(self, params: GlobParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(_split(params, workspace)[0])]

    def target(self, params: GlobParams, effects: list[Effect], workspace: Workspace) -> str:
        return search_target(params.pattern, params.path)

    async def run(self, params: GlobParams, context: Context) -> Result:
        return await asyncio.to_thread(_find, params, context)


def _find(params: GlobParams, context: Context) -> Result:
    workspace = context.workspace
    folder, pattern = _split(params, workspace)
    wanted, excluded = matcher([pattern]), matcher([p.rstrip("/") for p in params.exclude])
    found, withheld = [], 0
    for name, entry in files_below(existing_folder(folder, workspace), workspace):
        if not wanted(name) or any(map(excluded, (name, *map(str, PurePosixPath(name).parents)))):
            continue
        if not context.may_read(folder / name, folder):
            withheld += 1
            continue
        with suppress(OSError):
            found.append((-entry.stat(follow_symlinks=False).st_mtime_ns, name))
    lines = [workspace.display(folder / name) for _, name in sorted(found)[:LISTED]]
    notes = footnotes(cut=len(found) - LISTED, withheld=withheld)
    return Result("\n".join((lines or ["No files match."]) + notes), plural(len(found), "file"))
