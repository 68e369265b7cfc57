"""The `edit` tool, which replaces a piece of text in a file."""

from creor.protocol.base import CreorError
from creor.protocol.effects import ChangePath, Effect, ReadPath
from creor.tools.base import Context, EditingTool, Params
from creor.tools.files.text_replacement import replace_text
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace


class EditParams(Params):
    file_path: str
    old_string: str
    new_string: str
    replace_all: bool = False


class Edit(EditingTool[EditParams]):
    name = "edit"
    title = "Edit"
    description = (
        "Replace old_string with new_string in a file. Copy old_string exactly, without read's "
        "line numbers, and with enough lines to be unique unless replace_all is set."
    )
    limits = "A file may have up to 16 MiB."
    params = EditParams

    def effects(self, params: EditParams, workspace: Workspace) -> list[Effect]:
        path = workspace.resolve(params.file_path)
        return [ChangePath(path), ReadPath(path)]

    def propose(self, params: EditParams, pending_edits: PendingEdits, context: Context) -> None:
        path = context.workspace.resolve(params.file_path)
        is_new_file = not params.old_string and not pending_edits.get(path)
        text = "" if is_new_file else pending_edits.text(path)
        try:
            text = replace_text(
                text, params.old_string, params.new_string, replace_all=params.replace_all
            )
        except CreorError as error:
            raise CreorError(f"{context.workspace.display(path)}: {error}") from error
        pending_edits.write(path, text)
