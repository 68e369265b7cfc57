from creor.protocol.base import CreorError
from creor.protocol.effects import ChangePath, Effect, ReadPath
from creor.tools.base import Context, EditingTool, Params
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.lines import bare, ending_near, keep_line_ends, split_lines
from creor.workspace.files.workspace import Workspace


class WriteParams(Params):
    file_path: str
    content: str


class Write(EditingTool[WriteParams]):
    name = "write"
    title = "Write"
    description = (
        "Create a file, with its folders, or replace all of one that you have read. "
        "To change part of a file, use edit."
    )
    limits = "A file of 16 MiB."
    params = WriteParams

    def effects(self, params: WriteParams, workspace: Workspace) -> list[Effect]:
        path = workspace.resolve(params.file_path)
        return [ChangePath(path), ReadPath(path)] if path.exists() else [ChangePath(path)]

    def propose(self, params: WriteParams, pending_edits: PendingEdits, context: Context) -> None:
        workspace = context.workspace
        path = workspace.resolve(params.file_path)
        text = params.content
        if existing := pending_edits.get(path):
            old, current = pending_edits.text(path), workspace.read(path)
            if current and current.data and not context.seen.knows(path, current):
                read = context.seen.was_read(path)
                why = "has changed since you read it" if read else "exists and you have not read it"
                raise CreorError(f"{workspace.display(path)} {why}. Read it first.")
            text = _with_final_newline_of(old, keep_line_ends(text, old))
            if existing.bom:
                text = text.removeprefix("\ufeff")
        pending_edits.write(path, text)


def _with_final_newline_of(old: str, new: str) -> str:
    """Models add and drop it by accident, so it changes only when it is the whole change."""
    if not old or not new or bare(old) == bare(new) or old.endswith("\n") == new.endswith("\n"):
        return new
    lines = split_lines(old)
    return new + ending_near(lines, len(lines)) if old.endswith("\n") else bare(new)
