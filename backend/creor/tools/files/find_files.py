"""The `find_files` tool, which finds files by a fuzzy name."""

import asyncio
from pathlib import Path

from pydantic import Field

from creor.protocol.effects import Effect, ReadPath
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files.grep import GrepParams, matching_lines
from creor.tools.files.listing import existing_folder, files_below, footnotes, search_target
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.fuzzy import best_matches

MAX_LISTED_FILES = 50


class FindFilesToolParams(Params):
    query: str = Field(max_length=200, description="Letters of the path, in order")
    path: str = "."
    content_pattern: str = Field(
        "", description="A regular expression that the file's text must match"
    )


class FindFiles(ReadingTool[FindFilesToolParams]):
    name = "find_files"
    title = "Find"
    description = "Find files by a fuzzy name, best first."
    limits = f"It lists up to {MAX_LISTED_FILES} files."
    params = FindFilesToolParams

    def effects(self, params: FindFilesToolParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.path))]

    def target(
        self, params: FindFilesToolParams, effects: list[Effect], workspace: Workspace
    ) -> str:
        return search_target(params.query, params.path)

    async def run(self, params: FindFilesToolParams, context: Context) -> Result:
        workspace = context.workspace
        folder = await asyncio.to_thread(existing_folder, workspace.resolve(params.path), workspace)
        files_with_content = None
        if params.content_pattern:
            search = GrepParams(pattern=params.content_pattern, output_mode="files")
            lines = matching_lines(search, folder, context)
            files_with_content = {line.path async for line in lines}
        return await asyncio.to_thread(
            _find, params.query, folder=folder, only_among=files_with_content, context=context
        )


def _find(query: str, *, folder: Path, only_among: set[Path] | None, context: Context) -> Result:
    workspace = context.workspace
    if folder == workspace.root:
        names = list(context.intel.intelligence.inventory.files())
    else:
        names = [name for name, _ in files_below(folder, workspace)]
    ranked = [folder / name for name in best_matches(query, names)]
    readable = [path for path in ranked if context.may_read(path, folder)]
    found = [path for path in readable if only_among is None or path in only_among]
    lines = [workspace.display(path) for path in found[:MAX_LISTED_FILES]]
    if not lines:
        lines.append("No files match.")
    lines += footnotes(cut=len(found) - MAX_LISTED_FILES, withheld=len(ranked) - len(readable))
    return Result("\n".join(lines), plural(len(found), "file"))
