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

LISTED = 50


class FindFilesToolParams(Params):
    query: str = Field(max_length=200, description="Letters of the path, in order")
    path: str = "."
    content_pattern: str = Field("", description="A regular expression that the file must hold")


class FindFiles(ReadingTool[FindFilesToolParams]):
    name = "find_files"
    title = "Find"
    description = "Find files by a fuzzy name, best first."
    limits = f"{LISTED} files."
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
        holding = None
        if params.content_pattern:
            search = GrepParams(pattern=params.content_pattern, output_mode="files")
            holding = {line.path async for line in matching_lines(search, folder, context)}
        return await asyncio.to_thread(_find, params.query, folder, holding, context)


def _find(query: str, folder: Path, holding: set[Path] | None, context: Context) -> Result:
    workspace = context.workspace
    if folder == workspace.root:
        names = list(context.intel.intelligence.inventory.files())
    else:
        names = [name for name, _ in files_below(folder, workspace)]
    ranked = [folder / name for name in best_matches(query, names)]
    allowed = [path for path in ranked if context.may_read(path, folder)]
    found = [path for path in allowed if holding is None or path in holding]
    lines = [workspace.display(path) for path in found[:LISTED]] or ["No files match."]
    notes = footnotes(cut=len(found) - LISTED, withheld=len(ranked) - len(allowed))
    return Result("\n".join(lines + notes), plural(len(found), "file"))
