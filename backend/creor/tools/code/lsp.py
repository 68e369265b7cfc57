import asyncio
import keyword
import re
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from creor.intel import navigation
from creor.intel.from_editor import diagnostics_after_news
from creor.intel.navigation import Place, Spot, readable_text
from creor.intel.problems import line_at, problems_in, quoted
from creor.intel.rpc import RequestRefused, Unavailable
from creor.intel.server import Json
from creor.intel.servers import NoServer
from creor.intel.service import Intel
from creor.protocol.arguments import parse_arguments
from creor.protocol.base import CreorError
from creor.protocol.checks import Severity
from creor.protocol.effects import Effect, ReadPath
from creor.protocol.tool_names import fold
from creor.tools.base import Context, EditingTool, Params, ReadingTool, Tool
from creor.tools.code.mentions import other_mentions
from creor.tools.files.listing import footnotes
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.lines import split_lines
from creor.workspace.files.positions import Units
from creor.workspace.files.tree import TOOL_FOLDERS
from creor.workspace.files.workspace import Workspace

LISTED = 100
_HOVER_CHARS = 8_000
_CUTS_A_WORD = re.compile(r"(?<=\w)\w")
_DEFINES = r"\b(?:def|class|function|fn|func|struct|enum|interface|trait|type) +"
_OTHER_SPELLINGS = {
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
    query: str = Field("", description="A symbol's name: to search for, or in place of a position")
    severity: Severity = Field("warning", description="The least to list")
    new_name: str = ""

    @field_validator("operation", "severity", mode="before")
    @classmethod
    def _usual_words(cls, word: Any) -> Any:
        return _OTHER_SPELLINGS.get(fold(str(word)), fold(str(word)))

    @model_validator(mode="after")
    def _enough(self) -> Self:
        needs: dict[str, object]
        if self.operation == "symbols":
            needs = {"file_path or query": self.file_path or self.query}
        elif self.operation == "diagnostics":
            needs = {"file_path": self.file_path}
        else:
            needs = {"file_path": self.file_path}
            needs["query, or line and column"] = self.query or (self.line and self.column)
            needs["new_name"] = self.new_name.strip() or self.operation != "rename"
        if missing := [name for name, value in needs.items() if not value]:
            raise ValueError(f"{self.operation} needs {', and '.join(missing)}")
        return self


class _Lsp(Tool[LspParams]):
    name = "lsp"
    title = "Look up"
    description = (
        "Ask a language server: a file's diagnostics; hover, definition, references or rename at "
        "a place; a file's symbols or, with no file, the workspace's."
    )
    limits = f"{LISTED} places or problems. A rename is judged as an edit."
    params = LspParams

    def effects(self, params: LspParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.file_path or "."))]

    def target(self, params: LspParams, effects: list[Effect], workspace: Workspace) -> str:
        place = super().target(params, effects, workspace) if params.file_path else params.query
        place += f":{params.line}" * bool(params.line)
        if params.operation == "rename":
            return f"{place} to {params.new_name}"
        return f"{params.operation} {place}"


class RenameSymbol(_Lsp, EditingTool[LspParams]):
    title = "Rename"
    changes_as = "edit"

    async def prepare(
        self, params: LspParams, pending_edits: PendingEdits, context: Context
    ) -> list[str]:
        path = context.workspace.resolve(params.file_path or "")
        spot = _spot(params, path, text := await asyncio.to_thread(pending_edits.text, path))
        new_name, is_python = params.new_name.strip(), path.suffix.startswith(".py")
        is_name = new_name.isidentifier() and not keyword.iskeyword(new_name)
        if len(new_name.split()) > 1 or (is_python and not is_name):
            raise CreorError(f"`{new_name}` cannot be a name.")
        try:
            edits, units = await navigation.rename(
                context.intel, spot, new_name, pending_edits.texts()
            )
        except Unavailable as error:
            raise CreorError(f"Nothing was renamed: {error}.") from error
        if not any(edits.values()):
            raise CreorError("There is nothing to rename there, or the server cannot rename it.")
        root = context.workspace.root
        for other in edits:
            if not other.is_relative_to(root) or TOOL_FOLDERS & {*other.relative_to(root).parts}:
                raise CreorError("That rename would change a file outside the project's own code.")
            if other != path and not context.intel.may_read(other):
                raise CreorError("That rename would change a file that the rules keep unread.")

        def write() -> None:
            for other, each in edits.items():
                pending_edits.write(
                    other, _edited(pending_edits.text(other), each, units, new_name)
                )

        await asyncio.to_thread(write)
        return await other_mentions(context, spot, text, pending_edits.texts(), ())


def _edited(text: str, edits: list[Json], units: Units, new_name: str) -> str:
    lines = [*split_lines(text), ""]
    starts = [0, *accumulate(map(len, lines))]

    def offset(position: Json) -> int:
        line = min(position["line"], len(lines) - 1)
        return starts[line] + units.characters(line_at(lines, line), position["character"])

    spans = [(offset(e["range"]["start"]), offset(e["range"]["end"]), e["newText"]) for e in edits]
    pieces, position = [], 0
    for start, end, new in sorted(spans, key=lambda span: span[:2]):
        if not position <= start <= end:
            raise CreorError("The server's edits overlap, so nothing was renamed.")
        if any(_CUTS_A_WORD.match(text, at) for at in (start, end)) and new == new_name:
            raise CreorError("The file changed while the server answered. Ask again.")
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]


class Lsp(_Lsp, ReadingTool[LspParams]):
    def variant(self, arguments_json: str) -> Tool[LspParams]:
        with suppress(ValueError):
            if isinstance(arguments := parse_arguments(arguments_json), dict):
                words = (fold(str(v)) for key, v in arguments.items() if fold(key) == "operation")
                return RenameSymbol() if "rename" in words else self
        return self

    async def run(self, params: LspParams, context: Context) -> Result:
        try:
            return await _answer(params, context)
        except Unavailable as error:
            verb = "Not checked" if params.operation == "diagnostics" else "No answer"
            raise CreorError(f"{verb}: {error}.") from error


async def _answer(params: LspParams, context: Context) -> Result:
    intel = context.intel
    if not params.file_path:
        places, gaps = await navigation.workspace_symbols(intel, params.query)
        if gaps and not places:
            raise Unavailable("; ".join(gaps))
        notes = [f"[Incomplete: {gap}.]" for gap in gaps]
        return await asyncio.to_thread(_listed, places, "symbol", context, None, notes)
    path = context.workspace.resolve(params.file_path)
    text = await readable_text(intel, path)
    if params.operation == "diagnostics":
        return await _diagnostics(intel, path, text, params.severity)
    if params.operation == "symbols":
        places = await navigation.document_symbols(intel, path)
        places = [place for place in places if params.query.lower() in place.label.lower()]
        return await asyncio.to_thread(_listed, places, "symbol", context, path, [])
    spot = _spot(params, path, text)
    if params.operation == "hover":
        return await _hover(context, spot, text)
    is_definition = params.operation == "definition"
    places = await (navigation.definitions if is_definition else navigation.references)(intel, spot)
    listed = {(place.path, place.position["line"] + 1) for place in places}
    notes = [] if is_definition else await other_mentions(context, spot, text, {}, listed)
    noun = params.operation.removesuffix("s")
    return await asyncio.to_thread(_listed, places, noun, context, path, notes)


def _spot(params: LspParams, path: Path, text: str) -> Spot:
    """Models miscount columns, so a name on the line counts for more."""
    lines, whole_word = split_lines(text), rf"(?<!\w){re.escape(params.query)}(?!\w)"
    number = params.line or _line_of(params.query, whole_word, lines)
    if not params.query:
        return Spot(path, number, params.column or 1)
    line = line_at(lines, number - 1)
    columns = [found.start() + 1 for found in re.finditer(whole_word, line)]
    if not columns:
        shown = quoted(line)
        raise CreorError(f"`{params.query}` is not on line {number}, which is: {shown}")
    column = min(columns, key=lambda column: abs(column - (params.column or 1)))
    return Spot(path, number, column + params.query.rfind(".") + 1)


def _line_of(name: str, whole_word: str, lines: list[str]) -> int:
    """Its one definition, or else its only mention. Any other choice could be another symbol."""
    found = [number for number, line in enumerate(lines, 1) if re.search(whole_word, line)]
    defining = [n for n in found if re.search(rf"{_DEFINES}{whole_word}", lines[n - 1])]
    if len(chosen := defining or found) == 1:
        return chosen[0]
    where = f"on lines {', '.join(map(str, chosen[:20]))}. Give one as `line`"
    raise CreorError(f"`{name}` is {where if chosen else 'not in that file'}.")


async def _diagnostics(intel: Intel, path: Path, text: str, least: Severity) -> Result:
    notes = []
    try:
        async with intel.server_for(path, {path: text}) as (server, texts):
            if path not in (answers := await server.diagnose([path], texts)):
                raise Unavailable(server.passes_over)
            found, units = answers[path], server.units
    except NoServer as error:
        editor = intel.intelligence.editor
        shown = await diagnostics_after_news(editor, [path], {}) if editor else {}
        if not shown.get(path):
            raise NoServer(f"{error}{', and the editor shows none' * bool(editor)}") from error
        found, units, notes = shown[path], Units(), ["[From the editor, which may lag behind.]"]
    problems = problems_in(intel.workspace.display(path), text, found, units, least)
    problems.sort(key=lambda problem: get_args(Severity).index(problem.severity))
    lines = [problem.describe() for problem in problems[:LISTED]] or ["No problems."]
    notes += footnotes(cut=len(problems) - LISTED)
    return Result("\n".join(lines + notes), plural(len(problems), "problem"))


async def _hover(context: Context, spot: Spot, text: str) -> Result:
    """It shows what the definition says, so that file must be readable too."""
    with suppress(RequestRefused):
        for place in await navigation.definitions(context.intel, spot):
            if place.path != spot.path and not _may_show(context, place.path, is_text=False):
                raise CreorError("It is defined in a file that the rules do not allow reading.")
    said = (await navigation.hover(context.intel, spot)).strip()[:_HOVER_CHARS]
    line = quoted(line_at(split_lines(text), spot.line - 1))
    where = f"{context.workspace.display(spot.path)}:{spot.line}:{spot.column}"
    return Result(
        f"{where}: {line}\n{said or 'Nothing is known there.'}", "found" if said else "nothing"
    )


def _may_show(context: Context, path: Path, *, is_text: bool) -> bool:
    """Toolchains lie outside the workspace. A place there may be named, unless it is denied."""
    root, gate = context.workspace.root, context.intel.gate
    if path.is_relative_to(root):
        return context.may_read(path, root)
    return gate.may_read(path) if is_text else gate.paths.access(path.as_posix())[1]


def _listed(
    places: list[Place], noun: str, context: Context, asked: Path | None, notes: list[str]
) -> Result:
    @cache
    def is_shown(path: Path) -> bool:
        return path == asked or _may_show(context, path, is_text=False)

    @cache
    def lines_of(path: Path) -> list[str]:
        may_read = path == asked or _may_show(context, path, is_text=True)
        return split_lines(context.intel.text(path) or "") if may_read else []

    shown, rows = [place for place in places if is_shown(place.path)], []
    for path, position, units, label in shown[:LISTED]:
        line = line_at(lines_of(path), position["line"])
        column = units.characters(line, position["character"]) if line else position["character"]
        if label:  # a symbol's range may start at its keyword
            column = max(line.find(re.split("[ .]", label)[-1], column), column)
        where = f"{context.workspace.display(path)}:{position['line'] + 1}:{column + 1}"
        rows.append(": ".join(filter(None, [where, label, quoted(line)])))
    withheld = len({place.path for place in places if not is_shown(place.path)})
    notes = notes + footnotes(cut=len(shown) - LISTED, withheld=withheld)
    return Result("\n".join((rows or [f"No {noun}s found."]) + notes), plural(len(shown), noun))
