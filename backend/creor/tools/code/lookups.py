"""The operations of the `lsp` tool that only read. Each turns a server's answer into a result."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import get_args

from creor.intel import navigation
from creor.intel.conflicts import conflict_in
from creor.intel.from_editor import wait_for_changed_diagnostics
from creor.intel.navigation import SourcePosition, SymbolLocation
from creor.intel.problems import line_at, problems_in, quoted
from creor.intel.rpc import RequestRefused, ServerUnavailable
from creor.intel.servers import NoServer
from creor.intel.service import Intel
from creor.protocol.base import CreorError
from creor.protocol.checks import Severity
from creor.tools.base import Context
from creor.tools.code.other_mentions import other_mentions
from creor.tools.files.listing import footnotes
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.lines import split_lines
from creor.workspace.files.positions import Units

MAX_LISTED = 100
_MAX_HOVER_CHARS = 8_000


async def diagnostics(intel: Intel, path: Path, text: str, *, min_severity: Severity) -> Result:
    """List a file's problems. If Creor has no server for it, use those that the editor shows."""
    name = intel.workspace.display(path)
    if conflict := conflict_in(name, text):
        note = "[The rest is not checked until the conflict is resolved.]"
        return Result(f"{conflict.describe()}\n{note}", "1 problem")
    notes = []
    try:
        async with intel.server_for(path, {path: text}) as (server, texts):
            by_path = await server.diagnose([path], texts)
            gap = server.gap_in(path)
            if gap and not by_path.get(path):
                raise ServerUnavailable(gap)
            if gap:
                notes.append(f"[There may be more, as {gap}.]")
            units = server.units
    except NoServer as error:
        editor = intel.intelligence.editor
        if not editor:
            raise
        by_path = await wait_for_changed_diagnostics(editor, [path], {})
        if not by_path.get(path):
            raise NoServer(f"{error}, and the editor shows none") from error
        units = Units()
        notes.append("[From the editor, which may lag behind.]")

    problems = problems_in(name, text, by_path[path], units, min_severity)
    problems.sort(key=lambda problem: get_args(Severity).index(problem.severity))
    lines = [problem.describe() for problem in problems[:MAX_LISTED]]
    if not lines:
        lines.append("No problems.")
    notes += footnotes(cut=len(problems) - MAX_LISTED)
    return Result("\n".join(lines + notes), plural(len(problems), "problem"))


async def hover(context: Context, spot: SourcePosition, text: str) -> Result:
    # A hover quotes the symbol's definition, so the rules must allow that file too.
    with suppress(RequestRefused):
        for place in await navigation.definitions(context.intel, spot):
            if place.path != spot.path and not _may_name(context, place.path):
                raise CreorError("It is defined in a file that the rules do not allow reading.")
    answer = await navigation.hover(context.intel, spot)
    answer = answer.strip()[:_MAX_HOVER_CHARS]
    line = quoted(line_at(split_lines(text), spot.line - 1))
    heading = f"{context.workspace.display(spot.path)}:{spot.line}:{spot.column}: {line}"
    if not answer:
        return Result(f"{heading}\nNothing is known there.", "nothing")
    return Result(f"{heading}\n{answer}", "found")


async def definitions(context: Context, spots: list[SourcePosition]) -> Result:
    """List the definitions of the symbols at these positions, which are all in one file."""
    places: list[SymbolLocation] = []
    for spot in spots:
        found = await navigation.definitions(context.intel, spot)
        places += [place for place in found if place not in places]
    return await asyncio.to_thread(
        _list_places, context, places, noun="definition", requested_file=spots[0].path
    )


async def definitions_by_name(context: Context, name: str) -> Result:
    places, failures = await navigation.symbols_named(context.intel, name)
    return await _list_search(context, places, failures, noun="definition")


async def only_definition(context: Context, name: str) -> SourcePosition:
    """Return where the workspace defines a name, or raise an error that lists the candidates."""
    places, failures = await navigation.symbols_named(context.intel, name)
    readable = [place for place in places if _may_quote(context, place.path)]
    if len(readable) != 1:
        listing = await _list_search(context, places, failures, noun="definition")
        raise CreorError(
            f"Give `file_path` and `line` to say which `{name}` you mean.\n{listing.text}"
        )
    [place] = readable
    lines = split_lines(await navigation.readable_text(context.intel, place.path))
    column = _column_of(place, line_at(lines, place.position["line"]))
    return SourcePosition(place.path, place.position["line"] + 1, column)


async def references(context: Context, spot: SourcePosition, text: str) -> Result:
    places = await navigation.references(context.intel, spot)
    listed = {(place.path, place.position["line"] + 1) for place in places}
    notes = await other_mentions(context, spot, text, edited_texts={}, already_listed=listed)
    return await asyncio.to_thread(
        _list_places, context, places, noun="reference", requested_file=spot.path, notes=notes
    )


async def file_symbols(context: Context, path: Path, query: str) -> Result:
    symbols = await navigation.document_symbols(context.intel, path)
    places = [symbol for symbol in symbols if query.lower() in symbol.label.lower()]
    return await asyncio.to_thread(
        _list_places, context, places, noun="symbol", requested_file=path
    )


async def workspace_symbols(context: Context, query: str) -> Result:
    places, failures = await navigation.workspace_symbols(context.intel, query)
    return await _list_search(context, places, failures, noun="symbol")


async def _list_search(
    context: Context, places: list[SymbolLocation], failures: list[str], *, noun: str
) -> Result:
    if failures and not places:
        raise ServerUnavailable("; ".join(failures))
    notes = [f"[Incomplete: {failure}.]" for failure in failures]
    return await asyncio.to_thread(_list_places, context, places, noun=noun, notes=notes)


def _may_name(context: Context, path: Path) -> bool:
    """Return whether a result may name a place in this file.

    Toolchains lie outside the workspace. A place in one may be named unless it is denied.
    """
    root = context.workspace.root
    if path.is_relative_to(root):
        return context.may_read(path, root)
    _, is_readable = context.intel.gate.paths.access(path.as_posix())
    return is_readable


def _may_quote(context: Context, path: Path) -> bool:
    """Return whether a result may show a line of this file."""
    root = context.workspace.root
    if path.is_relative_to(root):
        return context.may_read(path, root)
    return context.intel.gate.may_read(path)


def _list_places(
    context: Context,
    places: list[SymbolLocation],
    *,
    noun: str,
    requested_file: Path | None = None,
    notes: Sequence[str] = (),
) -> Result:
    """List the places that the rules allow. The call's own `requested_file` is already allowed."""

    @cache
    def is_visible(path: Path) -> bool:
        return path == requested_file or _may_name(context, path)

    @cache
    def lines_of(path: Path) -> list[str]:
        if path == requested_file or _may_quote(context, path):
            return split_lines(context.intel.text(path) or "")
        return []

    visible = [place for place in places if is_visible(place.path)]
    rows = [
        _format_place(place, context.workspace.display(place.path), lines_of(place.path))
        for place in visible[:MAX_LISTED]
    ]
    if not rows:
        rows.append(f"No {noun}s found.")
    withheld_files = {place.path for place in places if not is_visible(place.path)}
    rows += notes
    rows += footnotes(cut=len(visible) - MAX_LISTED, withheld=len(withheld_files))
    return Result("\n".join(rows), plural(len(visible), noun))


def _format_place(place: SymbolLocation, file_name: str, lines: list[str]) -> str:
    line = line_at(lines, place.position["line"])
    location = f"{file_name}:{place.position['line'] + 1}:{_column_of(place, line)}"
    return ": ".join(part for part in (location, place.label, quoted(line)) if part)


def _column_of(place: SymbolLocation, line: str) -> int:
    """Return a place's column, counted from 1 in characters."""
    column: int = place.position["character"]
    if line:
        column = place.units.characters(line, column)
    if place.label:
        # A symbol's range may start at its keyword, so move on to its name.
        name = re.split("[ .]", place.label)[-1]
        column = max(line.find(name, column), column)
    return column + 1
