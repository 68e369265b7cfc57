"""The `external-directory` tool, which opens a folder outside the workspace to the file tools."""

from creor.protocol.effects import Effect, EnterFolder
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files.listing import existing_folder
from creor.tools.result import Result
from creor.workspace.files.workspace import Workspace


class ExternalDirectoryParams(Params):
    path: str


class ExternalDirectory(ReadingTool[ExternalDirectoryParams]):
    name = "external-directory"
    title = "Open folder"
    description = "Ask once to use the file tools in a folder outside the workspace."
    limits = "The folder stays open for the session."
    params = ExternalDirectoryParams

    def effects(self, params: ExternalDirectoryParams, workspace: Workspace) -> list[Effect]:
        return [EnterFolder(workspace.resolve(params.path))]

    async def run(self, params: ExternalDirectoryParams, context: Context) -> Result:
        # The approval of the effect has opened the folder, so nothing is left to do but report it.
        folder = existing_folder(context.workspace.resolve(params.path), context.workspace)
        return Result(f"The file tools may work in {folder}.", "allowed")
