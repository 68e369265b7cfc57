import re
from typing import Any, Literal

from pydantic import Field

from creor.protocol.base import CreorError
from creor.protocol.effects import ChangePath, Effect, ReadPath
from creor.tools.base import Context, EditingTool, Params
from creor.tools.files import notebook
from creor.tools.files.notebook import JsonMember
from creor.util.ids import new_id
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace


class NotebookEditParams(Params):
    file_path: str
    cell: str | int | None = Field(None, description="Its id, or its number from 1")
    source: str | None = None
    operation: Literal["replace", "insert", "delete"] = "replace"
    cell_type: Literal["code", "markdown", "raw"] | None = None


class NotebookEdit(EditingTool[NotebookEditParams]):
    name = "notebook_edit"
    title = "Edit"
    description = (
        "Replace, insert or delete a Jupyter cell. An insert goes after `cell`: "
        "0 for the top, none for the end."
    )
    limits = "A file of 16 MiB."
    params = NotebookEditParams

    def effects(self, params: NotebookEditParams, workspace: Workspace) -> list[Effect]:
        path = workspace.resolve(params.file_path)
        return [ChangePath(path), ReadPath(path)]

    def propose(
        self, params: NotebookEditParams, pending_edits: PendingEdits, context: Context
    ) -> None:
        path = context.workspace.resolve(params.file_path)
        text = pending_edits.text(path)
        document = notebook.parse(text)
        array = notebook.members(text, text.index("{"))["cells"]
        cells = notebook.items(text, array.start)
        if params.operation != "delete" and params.source is None:
            raise CreorError(f"source is needed to {params.operation} a cell.")
        index = _index(cells, params)
        if params.operation == "insert":
            has_ids = document.get("nbformat_minor", 0) >= 5
            start, end, new = _insert(text, array, cells, index, params, has_ids)
        elif params.operation == "delete":
            start, end, new = _delete(array, cells, index)
        else:
            start, end, new = _replace(text, cells[index], params)
        pending_edits.write(path, text[:start] + new + text[end:])


def _index(cells: list[JsonMember], params: NotebookEditParams) -> int:
    """For an insert, -1 is the top."""
    ids, inserts = [cell.value.get("id") for cell in cells], params.operation == "insert"
    if params.cell is None and inserts:
        return len(cells) - 1
    if isinstance(params.cell, str) and params.cell in ids:
        return ids.index(params.cell)
    wanted = str(params.cell)
    if re.fullmatch(r"\d{1,9}", wanted) and (0 if inserts else 1) <= int(wanted) <= len(cells):
        return int(wanted) - 1
    named = f"; their ids are {', '.join(map(str, ids[:50]))}" if any(ids) else ""
    raise CreorError(f"There is no cell {params.cell}. The notebook has {len(cells)} cells{named}.")


def _typed(cell: dict[str, Any], kind: str) -> dict[str, Any]:
    for_code: dict[str, Any] = {"execution_count": None, "outputs": []}
    unfit = ("attachments",) if kind == "code" else tuple(for_code)
    kept = {key: value for key, value in cell.items() if key not in unfit}
    return dict(sorted(((for_code if kind == "code" else {}) | kept | {"cell_type": kind}).items()))


def _replace(text: str, cell: JsonMember, params: NotebookEditParams) -> tuple[int, int, str]:
    source = notebook.source_like(params.source or "", cell.value["source"])
    if params.cell_type and params.cell_type != cell.value.get("cell_type"):
        retyped = _typed(cell.value | {"source": source}, params.cell_type)
        return cell.start, cell.end, notebook.dump_at(retyped, text, cell.start)
    old = notebook.members(text, cell.start)["source"]
    return old.start, old.end, notebook.dump_at(source, text, old.start)


def _insert(
    text: str,
    array: JsonMember,
    cells: list[JsonMember],
    index: int,
    params: NotebookEditParams,
    ids: bool,
) -> tuple[int, int, str]:
    source = notebook.source_like(params.source or "", cells[0].value["source"] if cells else [])
    fields: dict[str, Any] = {"metadata": {}, "source": source} | (
        {"id": new_id()[:8]} if ids else {}
    )
    cell = _typed(fields, params.cell_type or "code")
    if not cells:
        return array.start, array.end, notebook.dump_at([cell], text, array.start)
    dumped = notebook.dump_at(cell, text, cells[0].start)
    lead = text[array.start + 1 : cells[0].start]
    comma = text[cells[0].end : cells[1].start] if len(cells) > 1 else "," + lead
    if index < 0:
        return cells[0].start, cells[0].start, dumped + comma
    return cells[index].end, cells[index].end, comma + dumped


def _delete(array: JsonMember, cells: list[JsonMember], index: int) -> tuple[int, int, str]:
    if len(cells) == 1:
        return array.start, array.end, "[]"
    if index == 0:
        return cells[0].start, cells[1].start, ""
    return cells[index - 1].end, cells[index].end, ""
