"""The `glob` tool, which finds files by a pattern."""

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
    glob_matcher,
    search_target,
)
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace

MAX_LISTED_FILES = 200


class GlobParams(Params):
    pattern: str
    path: str = "."
    exclude: list[str] = []


class Glob(ReadingTool[GlobParams]):
    name = "glob"
    title = "Find"
    description = "Find files by a pattern such as src/**/*.{ts,tsx}, newest first."
    limits = f"It lists up to {MAX_LISTED_FILES} files."
    params = GlobParams

    def effects(self, params: GlobParams, workspace: Workspace) -> list[Effect]:
        folder, _ = _folder_and_pattern(params, workspace)
        return [ReadPath(folder)]

    def target(self, params: GlobParams, effects: list[Effect], workspace: Workspace) -> str:
        return search_target(params.pattern, params.path)

    async def run(self, params: GlobParams, context: Context) -> Result:
        return await asyncio.to_thread(_find, params, context)


def _folder_and_pattern(params: GlobParams, workspace: Workspace) -> tuple[Path, str]:
    """Return the folder to search, and the pattern relative to it.

    A pattern that starts with `/`, `~/` or `../` names its own folder, which the rules must judge.
    """
    leading_folders = re.match(r"(?=/|~/|\.\./)[^*?\[{]*/", params.pattern)
    prefix = leading_folders[0] if leading_folders else ""
    folder = workspace.resolve(str(Path(params.path, prefix)))
    return folder, params.pattern.removeprefix(prefix)


def _find(params: GlobParams, context: Context) -> Result:
    workspace = context.workspace
    folder, pattern = _folder_and_pattern(params, workspace)
    matches_pattern = glob_matcher([pattern])
    matches_exclude = glob_matcher([excluded.rstrip("/") for excluded in params.exclude])

    def is_excluded(name: str) -> bool:
        folders = PurePosixPath(name).parents
        return matches_exclude(name) or any(matches_exclude(str(parent)) for parent in folders)

    modified_times: dict[str, int] = {}
    withheld = 0
    for name, entry in files_below(existing_folder(folder, workspace), workspace):
        if not matches_pattern(name) or is_excluded(name):
            continue
        if not context.may_read(folder / name, folder):
            withheld += 1
            continue
        with suppress(OSError):
            modified_times[name] = entry.stat(follow_symlinks=False).st_mtime_ns

    newest_first = sorted(modified_times, key=lambda name: (-modified_times[name], name))
    lines = [workspace.display(folder / name) for name in newest_first[:MAX_LISTED_FILES]]
    if not lines:
        lines.append("No files match.")
    lines += footnotes(cut=len(newest_first) - MAX_LISTED_FILES, withheld=withheld)
    return Result("\n".join(lines), plural(len(newest_first), "file"))
