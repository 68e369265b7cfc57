"""The `lsp` tool, which puts a question to a language server or has it rename a symbol."""

import asyncio
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from creor.intel.navigation import SourcePosition, readable_text
from creor.intel.rpc import ServerUnavailable
from creor.protocol.arguments import parse_arguments
from creor.protocol.base import CreorError
from creor.protocol.checks import Severity
from creor.protocol.effects import Effect, ReadPath
from creor.protocol.tool_names import normalize_name
from creor.tools.base import Context, EditingTool, Params, ReadingTool, Tool
from creor.tools.code import lookups
from creor.tools.code.other_mentions import other_mentions
from creor.tools.code.rename import rename_symbol
from creor.tools.code.symbol_position import candidate_positions, find_symbol
from creor.tools.result import Result
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace

_OPERATION_ALIASES = {
    "gotodefinition": "definition",
    "findreferences": "references",
    "documentsymbol": "symbols",
    "workspacesymbol": "symbols",
}


class LspParams(Params):
    operation: Literal["diagnostics", "hover", "definition", "references", "symbols", "rename"]
    file_path: str | None = None
    line: int | None = Field(None, ge=1)
    column: int | None = Field(None, ge=1)
    query: str = Field("", description="A symbol's name, to search for or to use as the position")
    severity: Severity = Field("warning", description="The lowest severity to list")
    new_name: str = ""

    @field_validator("operation", "severity", mode="before")
    @classmethod
    def _accept_aliases(cls, value: Any) -> Any:
        word = normalize_name(str(value))
        return _OPERATION_ALIASES.get(word, word)

    @model_validator(mode="after")
    def _check_required_arguments(self) -> Self:
        missing = self._missing_arguments()
        if missing:
            raise ValueError(f"{self.operation} needs {', and '.join(missing)}")
        return self

    def _missing_arguments(self) -> list[str]:
        if self.operation == "symbols":
            return [] if self.file_path or self.query else ["file_path or query"]
        if self.operation in ("definition", "references", "hover") and not self.file_path:
            return [] if self.query else ["query, or file_path with line and column"]
        missing = []
        if not self.file_path:
            missing.append("file_path")
        has_position = self.query or (self.line and self.column)
        if self.operation != "diagnostics" and not has_position:
            missing.append("query, or line and column")
        if self.operation == "rename" and not self.new_name.strip():
            missing.append("new_name")
        return missing


class _LspBase(Tool[LspParams]):
    """The model sees one tool, but a lookup is a `ReadingTool` and a rename an `EditingTool`."""

    name = "lsp"
    title = "Look up"
    description = (
        "Ask a language server for a file's diagnostics; for hover, definition, references or "
        "rename at a position; or for the symbols of a file. With only a query, it searches the "
        "workspace."
    )
    limits = (
        f"It lists up to {lookups.MAX_LISTED} places or problems. A rename is judged as an edit."
    )
    params = LspParams

    def effects(self, params: LspParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.file_path or "."))]

    def target(self, params: LspParams, effects: list[Effect], workspace: Workspace) -> str:
        place = super().target(params, effects, workspace) if params.file_path else params.query
        if params.line:
            place += f":{params.line}"
        if params.operation == "rename":
            return f"{place} to {params.new_name}"
        return f"{params.operation} {place}"


class Lsp(_LspBase, ReadingTool[LspParams]):
    def variant(self, arguments_json: str) -> Tool[LspParams]:
        return RenameSymbol() if _is_rename(arguments_json) else self

    async def run(self, params: LspParams, context: Context) -> Result:
        try:
            return await _look_up(params, context)
        except ServerUnavailable as error:
            outcome = "Not checked" if params.operation == "diagnostics" else "No answer"
            raise CreorError(f"{outcome}: {error}.") from error


class RenameSymbol(_LspBase, EditingTool[LspParams]):
    title = "Rename"
    judged_as = "edit"

    async def prepare(
        self, params: LspParams, pending_edits: PendingEdits, context: Context
    ) -> list[str]:
        path = context.workspace.resolve(params.file_path or "")
        text = await asyncio.to_thread(pending_edits.text, path)
        spot = _position(params, path, text)
        await rename_symbol(
            context.intel, spot, new_name=params.new_name.strip(), pending_edits=pending_edits
        )
        return await other_mentions(
            context, spot, text, edited_texts=pending_edits.texts(), already_listed=()
        )


def _is_rename(arguments_json: str) -> bool:
    """Read the operation from arguments that have not been validated yet."""
    try:
        arguments = parse_arguments(arguments_json)
    except ValueError:
        return False
    if not isinstance(arguments, dict):
        return False
    operations = [value for key, value in arguments.items() if normalize_name(key) == "operation"]
    return any(normalize_name(str(operation)) == "rename" for operation in operations)


def _position(params: LspParams, path: Path, text: str) -> SourcePosition:
    return find_symbol(path, text, name=params.query, line=params.line, column=params.column)


async def _look_up(params: LspParams, context: Context) -> Result:
    if not params.file_path:
        return await _look_up_by_name(params, context)
    path = context.workspace.resolve(params.file_path)
    text = await readable_text(context.intel, path)
    if params.operation == "diagnostics":
        return await lookups.diagnostics(context.intel, path, text, min_severity=params.severity)
    if params.operation == "symbols":
        return await lookups.file_symbols(context, path, params.query)
    if params.operation == "definition" and not params.line:
        return await lookups.definitions(context, candidate_positions(path, text, params.query))
    return await _look_up_at(_position(params, path, text), text, params, context)


async def _look_up_by_name(params: LspParams, context: Context) -> Result:
    if params.operation == "symbols":
        return await lookups.workspace_symbols(context, params.query)
    if params.operation == "definition":
        return await lookups.definitions_by_name(context, params.query)
    spot = await lookups.only_definition(context, params.query)
    return await _look_up_at(spot, await readable_text(context.intel, spot.path), params, context)


async def _look_up_at(
    spot: SourcePosition, text: str, params: LspParams, context: Context
) -> Result:
    if params.operation == "hover":
        return await lookups.hover(context, spot, text)
    if params.operation == "definition":
        return await lookups.definitions(context, [spot])
    return await lookups.references(context, spot, text)
