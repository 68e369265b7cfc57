"""The `write` tool, which creates a file or replaces all of one."""

from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.effects import ChangePath, Effect, ReadPath
from creor.tools.base import Context, EditingTool, Params
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.lines import ending_near, keep_line_ends, split_lines, without_ending
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.seen_files import SeenFiles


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
    limits = "A file may have up to 16 MiB."
    params = WriteParams

    def effects(self, params: WriteParams, workspace: Workspace) -> list[Effect]:
        path = workspace.resolve(params.file_path)
        if path.exists():
            return [ChangePath(path), ReadPath(path)]
        return [ChangePath(path)]

    def propose(self, params: WriteParams, pending_edits: PendingEdits, context: Context) -> None:
        path = context.workspace.resolve(params.file_path)
        text = params.content
        existing = pending_edits.get(path)
        if existing:
            old_text = pending_edits.text(path)
            _require_read(path, context.workspace, context.seen)
            text = _keep_final_newline(keep_line_ends(text, old_text), old_text)
            if existing.bom:
                text = text.removeprefix("\ufeff")  # The file keeps its own byte order mark.
        pending_edits.write(path, text)


def _require_read(path: Path, workspace: Workspace, seen: SeenFiles) -> None:
    """Refuse to overwrite content that the model has not seen."""
    current = workspace.read(path)
    if not current or not current.data:
        return
    if seen.knows(path, current):
        return
    name = workspace.display(path)
    if seen.was_read(path):
        raise CreorError(f"{name} has changed since you read it. Read it first.")
    raise CreorError(f"{name} exists and you have not read it. Read it first.")


def _keep_final_newline(new: str, old: str) -> str:
    """End the new text as the old one ends, unless that ending is the whole change.

    Models add and drop the final newline by accident.
    """
    if not old or not new:
        return new
    if old.endswith("\n") == new.endswith("\n") or without_ending(old) == without_ending(new):
        return new
    if not old.endswith("\n"):
        return without_ending(new)
    old_lines = split_lines(old)
    return new + ending_near(old_lines, len(old_lines))
