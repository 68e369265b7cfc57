"""Answers questions about symbols through a language server or, without one, the editor."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from creor.intel.rpc import ServerUnavailable
from creor.intel.search.chunks import definition_lines
from creor.intel.server import Json
from creor.intel.servers import NoServer
from creor.intel.service import Intel
from creor.intel.symbol_requests import SymbolRequester
from creor.protocol.base import CreorError
from creor.util.text import plural
from creor.workspace.files.lines import split_lines, without_ending
from creor.workspace.files.positions import Units, path_of

# These are in the order of LSP's SymbolKind, which counts from 1.
_SYMBOL_KIND_NAMES = (  # noqa: SIM905
    "file module namespace package class method property field constructor enum interface function "
    "variable constant string number boolean array object key null member struct event operator "
    "type-parameter"
).split()
_SYMBOL_KINDS = dict(enumerate(_SYMBOL_KIND_NAMES, 1))
_MAX_SERVERS_FOR_SYMBOLS = 4


class SourcePosition(NamedTuple):
    """A position that a question is about. Lines and columns count from 1, in characters."""

    path: Path
    line: int
    column: int


class SymbolLocation(NamedTuple):
    """A position in a server's answer. It is an LSP position, in that server's own units."""

    path: Path
    position: Json
    units: Units
    label: str = ""


@dataclass(frozen=True)
class _Navigator:
    """The language server or editor that answers questions about one file."""

    request: Callable[[str, Json], Awaitable[Any]]
    units: Units
    text: str

    def params_at(self, spot: SourcePosition) -> Json:
        """Return the LSP parameters for a position in the file."""
        lines = split_lines(self.text)
        if spot.line > len(lines):
            raise CreorError(f"The file has only {plural(len(lines), 'line')}.")
        line = without_ending(lines[spot.line - 1])
        if spot.column > len(line) + 1:
            raise CreorError(f"Line {spot.line} has only {plural(len(line), 'character')}.")
        position = {"line": spot.line - 1, "character": self.units.width(line[: spot.column - 1])}
        return {"textDocument": {"uri": spot.path.as_uri()}, "position": position}


async def readable_text(intel: Intel, path: Path) -> str:
    """Return a file's text, or raise an error that says why a server cannot be shown it."""
    text = await asyncio.to_thread(intel.text, path)
    if text is not None:
        return text
    if not path.exists():
        raise await asyncio.to_thread(intel.workspace.missing, path)
    raise CreorError(f"{intel.workspace.display(path)} is not a text file, or is too long.")


async def definitions(intel: Intel, spot: SourcePosition) -> list[SymbolLocation]:
    async with _navigator_for(intel, spot.path) as navigator:
        answer = await navigator.request("textDocument/definition", navigator.params_at(spot))
        return _parse_locations(answer, navigator.units)


async def references(intel: Intel, spot: SourcePosition) -> list[SymbolLocation]:
    async with _navigator_for(intel, spot.path) as navigator:
        params = navigator.params_at(spot) | {"context": {"includeDeclaration": True}}
        answer = await navigator.request("textDocument/references", params)
        places = _parse_locations(answer, navigator.units)
    places.sort(key=lambda place: (place.path, place.position["line"], place.position["character"]))
    return places


async def hover(intel: Intel, spot: SourcePosition) -> str:
    async with _navigator_for(intel, spot.path) as navigator:
        answer = await navigator.request("textDocument/hover", navigator.params_at(spot))
        if not answer:
            return ""
        contents = answer["contents"]
        parts = contents if isinstance(contents, list) else [contents]
        return "\n\n".join(part if isinstance(part, str) else part["value"] for part in parts)


async def document_symbols(intel: Intel, path: Path) -> list[SymbolLocation]:
    async with _navigator_for(intel, path) as navigator:
        params = {"textDocument": {"uri": path.as_uri()}}
        answer = await navigator.request("textDocument/documentSymbol", params)
        places = _parse_symbols(answer, path, navigator.units)
        return sorted(places, key=lambda place: place.position["line"])


async def workspace_symbols(intel: Intel, query: str) -> tuple[list[SymbolLocation], list[str]]:
    """Search for symbols with the servers of the commonest languages.

    Return the symbols, with the best matches first, and the cause for each server that failed.
    """
    places: list[SymbolLocation] = []
    failures: list[str] = []
    for path in await asyncio.to_thread(_one_file_for_each_server, intel):
        try:
            async with _navigator_for(intel, path) as navigator:
                answer = await navigator.request("workspace/symbol", {"query": query})
                symbols = _parse_symbols(answer, path, navigator.units)
                places += [symbol for symbol in symbols if symbol not in places]
        except ServerUnavailable as error:
            failures.append(str(error))

    editor = intel.intelligence.editor
    if editor and not (places or failures):
        with suppress(ServerUnavailable):
            answer = await editor.navigate("workspace/symbol", {"query": query})
            places += _parse_symbols(answer, intel.workspace.root, Units())

    wanted = query.lower()

    def rank(place: SymbolLocation) -> int:
        label = place.label.lower()
        if label.endswith(f" {wanted}"):
            return 0
        return 1 if wanted in label else 2

    return sorted(places, key=rank), failures


async def symbols_named(intel: Intel, name: str) -> tuple[list[SymbolLocation], list[str]]:
    """Return the workspace's symbols with exactly this name, and the causes of any failures.

    The name may be qualified by its class or its module, as in `Box.area` or `shapes::area`.
    """
    *qualifiers, wanted = _name_parts(name) or [name]
    places, failures = await workspace_symbols(intel, wanted)
    named = [place for place in places if _name_parts(place.label)[-1] == wanted]
    if not qualifiers:
        return named, failures

    def is_in_qualifier(place: SymbolLocation) -> bool:
        owners = [*_name_parts(place.label), *place.path.with_suffix("").parts]
        if qualifiers[-1] in owners:
            return True
        # Not every server says which class a symbol belongs to.
        text = intel.text(place.path) if intel.may_read(place.path) else None
        span = definition_lines(text or "", qualifiers[-1])
        return span is not None and span[0] <= place.position["line"] + 1 <= span[1]

    return await asyncio.to_thread(lambda: list(filter(is_in_qualifier, named))), failures


def _name_parts(name: str) -> list[str]:
    """Split a qualified name or a label into words. A list of parameters at its end is dropped."""
    return re.findall(r"[\w$]+", re.sub(r"\([^()]*\)$", "", name))


async def rename(
    intel: Intel, spot: SourcePosition, new_name: str, pending_texts: Mapping[Path, str]
) -> tuple[dict[Path, list[Json]], Units]:
    """Return the LSP text edits of a rename, by file, and the units of their positions.

    `pending_texts` holds the files that earlier calls of the same reply have changed in memory.
    """
    async with _navigator_for(intel, spot.path, pending_texts) as navigator:
        params = navigator.params_at(spot) | {"newName": new_name}
        answer = await navigator.request("textDocument/rename", params)
        return _parse_workspace_edit(answer or {}), navigator.units


@asynccontextmanager
async def _navigator_for(
    intel: Intel, path: Path, pending_texts: Mapping[Path, str] | None = None
) -> AsyncIterator[_Navigator]:
    """Yield the file's language server or, if it has none, the editor.

    Read the answer inside this context: the pool treats an error there as a bad answer.
    """
    pending_texts = pending_texts or {}
    text = pending_texts[path] if path in pending_texts else await readable_text(intel, path)
    async with AsyncExitStack() as stack:
        try:
            server, texts = await stack.enter_async_context(
                intel.server_for(path, {**pending_texts, path: text})
            )
            requester = SymbolRequester(intel, server, path=path, texts=texts)
            navigator = _Navigator(requester.request, server.units, text)
        except NoServer:
            editor = intel.intelligence.editor
            if not editor:
                raise
            if pending_texts:
                raise CreorError(
                    "The editor does this rename, and it cannot see the earlier edits of this "
                    "reply. Rename in a reply of its own, after other edits."
                ) from None
            navigator = _Navigator(editor.navigate, Units(), text)
        yield navigator


def _one_file_for_each_server(intel: Intel) -> list[Path]:
    """Return a file to open in each of the servers that cover the most folders.

    Some servers know of no project until a file is open.
    """
    root = intel.workspace.root
    samples = {}  # One file is enough for each pair of folder and suffix.
    for name in intel.intelligence.inventory.files():
        samples[os.path.dirname(name), os.path.splitext(name)[1]] = name

    counts: Counter[tuple[str, Path]] = Counter()
    examples = {}
    for name in samples.values():
        path = root / name
        language = intel.language_of(path)
        if language and intel.may_read(path):
            server = (language.server, language.folder_for(path, root))
            counts[server] += 1
            examples[server] = path
    return [examples[server] for server, _ in counts.most_common(_MAX_SERVERS_FOR_SYMBOLS)]


def _parse_location(location: Json, units: Units, label: str = "") -> SymbolLocation | None:
    """Read an LSP Location or LocationLink. Return None if it is not in a file."""
    path = path_of(location.get("targetUri") or location["uri"])
    if not path:
        return None
    span = location.get("targetSelectionRange") or location.get("range")
    position = span["start"] if span else {"line": 0, "character": 0}
    return SymbolLocation(path=path, position=position, units=units, label=label)


def _parse_locations(answer: Any, units: Units) -> list[SymbolLocation]:
    """Read an answer that is one location, a list of them, or null."""
    if isinstance(answer, dict):
        answer = [answer]
    places = [_parse_location(location, units) for location in answer or ()]
    return [place for place in places if place]


def _parse_symbols(
    answer: Any, path: Path, units: Units, *, prefix: str = ""
) -> Iterator[SymbolLocation]:
    """Read symbols in either of LSP's forms: a flat list with locations, or a tree for `path`."""
    for symbol in answer or ():
        name = prefix + symbol["name"]
        label = f"{_SYMBOL_KINDS.get(symbol['kind'], 'symbol')} {name}"
        if "selectionRange" in symbol:
            position = symbol["selectionRange"]["start"]
            yield SymbolLocation(path=path, position=position, units=units, label=label)
            yield from _parse_symbols(symbol.get("children"), path, units, prefix=f"{name}.")
        elif place := _parse_location(symbol["location"], units, label):
            yield place


def _parse_workspace_edit(workspace_edit: Json) -> dict[Path, list[Json]]:
    """Return the text edits of an LSP WorkspaceEdit, by file."""
    document_changes = workspace_edit.get("documentChanges") or []
    if any("kind" in change for change in document_changes):
        raise CreorError("That rename would move a file. Use apply_patch or a command.")
    if document_changes:
        groups = [(change["textDocument"]["uri"], change["edits"]) for change in document_changes]
    else:
        groups = list((workspace_edit.get("changes") or {}).items())

    edits_by_path: dict[Path, list[Json]] = {}
    for uri, edits in groups:
        path = path_of(uri)
        if not path:
            raise CreorError("The symbol is defined in a library, which cannot be changed.")
        # A server may list a file twice, and repeat some of its edits.
        earlier = edits_by_path.get(path, [])
        edits_by_path[path] = earlier + [edit for edit in edits if edit not in earlier]
    return edits_by_path
