"""The `notebook_edit` tool, which changes one cell of a Jupyter notebook."""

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

_FIRST_MINOR_VERSION_WITH_IDS = 5
_MAX_LISTED_IDS = 50


class NotebookEditParams(Params):
    file_path: str
    cell: str | int | None = Field(None, description="The cell's id, or its number from 1")
    source: str | None = None
    operation: Literal["replace", "insert", "delete"] = "replace"
    cell_type: Literal["code", "markdown", "raw"] | None = None


class NotebookEdit(EditingTool[NotebookEditParams]):
    name = "notebook_edit"
    title = "Edit"
    description = (
        "Replace, insert or delete a Jupyter cell. A new cell goes after `cell`: "
        "give 0 for the top, or omit it for the end."
    )
    limits = "A file may have up to 16 MiB."
    params = NotebookEditParams

    def effects(self, params: NotebookEditParams, workspace: Workspace) -> list[Effect]:
        path = workspace.resolve(params.file_path)
        return [ChangePath(path), ReadPath(path)]

    def propose(
        self, params: NotebookEditParams, pending_edits: PendingEdits, context: Context
    ) -> None:
        path = context.workspace.resolve(params.file_path)
        editor = _CellEditor(pending_edits.text(path))
        if params.operation != "delete" and params.source is None:
            raise CreorError(f"Give `source` to {params.operation} a cell.")
        index = _cell_index(editor.cells, params)
        if params.operation == "insert":
            text = editor.insert_after(index, params.source or "", params.cell_type or "code")
        elif params.operation == "delete":
            text = editor.delete(index)
        else:
            text = editor.replace(index, params.source or "", params.cell_type)
        pending_edits.write(path, text)


def _cell_index(cells: list[JsonMember], params: NotebookEditParams) -> int:
    """Return the index of the cell that the call names. For an insert, -1 means the top."""
    is_insert = params.operation == "insert"
    if is_insert and params.cell is None:
        return len(cells) - 1
    ids = [cell.value.get("id") for cell in cells]
    if isinstance(params.cell, str) and params.cell in ids:
        return ids.index(params.cell)
    if re.fullmatch(r"\d{1,9}", str(params.cell)):
        number = int(str(params.cell))
        lowest_number = 0 if is_insert else 1
        if lowest_number <= number <= len(cells):
            return number - 1
    message = f"There is no cell {params.cell}. The notebook has {len(cells)} cells"
    if any(ids):
        message += f"; their ids are {', '.join(map(str, ids[:_MAX_LISTED_IDS]))}"
    raise CreorError(f"{message}.")


class _CellEditor:
    """Edits a notebook's text. Each method returns the whole text with one span replaced."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._document = notebook.parse(text)
        self._array = notebook.object_members(text, text.index("{"))["cells"]
        self.cells = notebook.array_items(text, self._array.start)

    def replace(self, index: int, source: str, cell_type: str | None) -> str:
        cell = self.cells[index]
        stored_source = notebook.source_like(source, cell.value["source"])
        if cell_type and cell_type != cell.value.get("cell_type"):
            converted = _with_cell_type(cell.value | {"source": stored_source}, cell_type)
            return self._replace_value(cell, converted)
        old_source = notebook.object_members(self._text, cell.start)["source"]
        return self._replace_value(old_source, stored_source)

    def insert_after(self, index: int, source: str, cell_type: str) -> str:
        new_cell = self._new_cell(source, cell_type)
        if not self.cells:
            return self._replace_value(self._array, [new_cell])
        first = self.cells[0]
        dumped = notebook.dump_at(new_cell, self._text, first.start)
        if len(self.cells) > 1:
            separator = self._text[first.end : self.cells[1].start]
        else:
            separator = "," + self._text[self._array.start + 1 : first.start]
        if index < 0:
            return self._splice(first.start, first.start, dumped + separator)
        position = self.cells[index].end
        return self._splice(position, position, separator + dumped)

    def delete(self, index: int) -> str:
        if len(self.cells) == 1:
            return self._splice(self._array.start, self._array.end, "[]")
        if index == 0:
            return self._splice(self.cells[0].start, self.cells[1].start, "")
        return self._splice(self.cells[index - 1].end, self.cells[index].end, "")

    def _new_cell(self, source: str, cell_type: str) -> dict[str, Any]:
        example = self.cells[0].value["source"] if self.cells else []
        cell: dict[str, Any] = {"metadata": {}, "source": notebook.source_like(source, example)}
        if self._document.get("nbformat_minor", 0) >= _FIRST_MINOR_VERSION_WITH_IDS:
            cell["id"] = new_id()[:8]
        return _with_cell_type(cell, cell_type)

    def _replace_value(self, member: JsonMember, value: Any) -> str:
        dumped = notebook.dump_at(value, self._text, member.start)
        return self._splice(member.start, member.end, dumped)

    def _splice(self, start: int, end: int, replacement: str) -> str:
        return self._text[:start] + replacement + self._text[end:]


def _with_cell_type(cell: dict[str, Any], cell_type: str) -> dict[str, Any]:
    """Return the cell with the keys that its new type needs and allows, in sorted order."""
    converted = cell | {"cell_type": cell_type}
    if cell_type == "code":
        converted.pop("attachments", None)
        converted.setdefault("execution_count", None)
        converted.setdefault("outputs", [])
    else:
        converted.pop("execution_count", None)
        converted.pop("outputs", None)
    return dict(sorted(converted.items()))
