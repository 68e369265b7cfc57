"""Questions about symbols, put to a language server or, without one, to the editor."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from creor.intel.checking import MAX_USERS
from creor.intel.problems import TextChange
from creor.intel.rpc import Unavailable
from creor.intel.server import Json, LanguageServer, as_sent
from creor.intel.servers import NoServer
from creor.intel.service import Intel
from creor.protocol.base import CreorError
from creor.util.text import plural
from creor.workspace.files.lines import bare, split_lines
from creor.workspace.files.positions import Units, path_of

_KIND_NAMES = (  # noqa: SIM905
    "file module namespace package class method property field constructor enum interface function "
    "variable constant string number boolean array object key null member struct event operator "
    "type-parameter"
).split()
_SYMBOL_KINDS = dict(enumerate(_KIND_NAMES, 1))
_SERVERS_FOR_SYMBOLS = 4
_ABOUT_ALL_USES = ("textDocument/references", "textDocument/rename")


class Spot(NamedTuple):
    """Lines and columns count from 1, in characters."""

    path: Path
    line: int
    column: int


class Place(NamedTuple):
    """A server's answer, in its own units."""

    path: Path
    position: Json
    units: Units
    label: str = ""


@dataclass(frozen=True)
class _Source:
    request: Callable[[str, Json], Awaitable[Any]]
    units: Units
    text: str

    def at(self, spot: Spot) -> Json:
        lines = split_lines(self.text)
        if spot.line > len(lines):
            raise CreorError(f"The file has only {plural(len(lines), 'line')}.")
        line = bare(lines[spot.line - 1])
        if spot.column > len(line) + 1:
            raise CreorError(f"Line {spot.line} has only {plural(len(line), 'character')}.")
        position = {"line": spot.line - 1, "character": self.units.width(line[: spot.column - 1])}
        return {"textDocument": {"uri": spot.path.as_uri()}, "position": position}

    def places(self, answer: Any) -> list[Place]:
        found = [answer] if isinstance(answer, dict) else answer or []
        return [place for each in found for place in self.place(each)]

    def place(self, location: Json, label: str = "") -> Iterator[Place]:
        span = location.get("targetSelectionRange") or location.get("range")
        if path := path_of(location.get("targetUri") or location["uri"]):
            position = span["start"] if span else {"line": 0, "character": 0}
            yield Place(path, position, self.units, label)

    def symbols(self, answer: Any, path: Path, above: str = "") -> Iterator[Place]:
        for symbol in answer or ():
            name = above + symbol["name"]
            label = f"{_SYMBOL_KINDS.get(symbol['kind'], 'symbol')} {name}"
            if "selectionRange" not in symbol:
                yield from self.place(symbol["location"], label)
                continue
            yield Place(path, symbol["selectionRange"]["start"], self.units, label)
            yield from self.symbols(symbol.get("children"), path, f"{name}.")


async def readable_text(intel: Intel, path: Path) -> str:
    text = await asyncio.to_thread(intel.text, path)
    if text is None and not path.exists():
        raise await asyncio.to_thread(intel.workspace.missing, path)
    if text is None:
        raise CreorError(f"{intel.workspace.display(path)} is not a text file, or is too long.")
    return text


async def _ask(
    intel: Intel, server: LanguageServer, texts: dict[Path, str], method: str, params: Json
) -> Any:
    """A server that reads a file itself may count its BOM, or decode it another way."""
    server.show(texts)
    if method in _ABOUT_ALL_USES and not server.language.knows_closed_files:
        await _open_users(intel, server, texts, params)
    answer = await server.request(method, params)

    def unusual_files() -> dict[Path, str]:
        found = {}
        for path in set(filter(None, map(path_of, set(_uris(answer))))) - texts.keys():
            with suppress(OSError):
                text = intel.text(path) if intel.may_read(path) else None
                if text and path.read_bytes() != as_sent(text).encode(errors="replace"):
                    found[path] = text
        return found

    if not (unusual := await asyncio.to_thread(unusual_files)):
        return answer
    server.show(texts | unusual)
    return await server.request(method, params)


async def _open_users(
    intel: Intel, server: LanguageServer, texts: dict[Path, str], params: Json
) -> None:
    """Those of the file that is asked about, and of the one that declares the symbol."""
    place = {key: params[key] for key in ("textDocument", "position")}
    declared = await server.request("textDocument/declaration", place)
    root = intel.workspace.root

    def load() -> dict[Path, str]:
        paths = [path for uri in _uris([place, declared]) if (path := path_of(uri))]
        names = {intel.workspace.display(p): TextChange("", "") for p in paths if root in p.parents}
        users = intel.users(server.language).of(names, {}, MAX_USERS)
        if len(users) > MAX_USERS:
            raise Unavailable(f"over {MAX_USERS} files may use it, too many for this server")
        readable = filter(intel.may_read, (root / name for name in [*names, *users]))
        return {path: text for path in readable if (text := intel.text(path))}

    texts.update(await asyncio.to_thread(load) | texts)
    await server.diagnose(list(texts), texts)  # returns once it has parsed them


def _uris(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value.startswith("file:"):
        yield value
    elif isinstance(value, list | dict):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _uris(each)


@asynccontextmanager
async def _source(
    intel: Intel, path: Path, drafts: Mapping[Path, str] | None = None
) -> AsyncIterator[_Source]:
    drafts = drafts or {}
    text = drafts[path] if path in drafts else await readable_text(intel, path)
    async with AsyncExitStack() as stack:
        try:
            server, texts = await stack.enter_async_context(
                intel.server_for(path, {**drafts, path: text})
            )
            source = _Source(partial(_ask, intel, server, texts), server.units, text)
        except NoServer:
            if not intel.intelligence.editor:
                raise
            if drafts:
                raise CreorError("Rename in a reply of its own, after other edits.") from None
            source = _Source(intel.intelligence.editor.navigate, Units(), text)
        yield source


async def definitions(intel: Intel, spot: Spot) -> list[Place]:
    async with _source(intel, spot.path) as source:
        return source.places(await source.request("textDocument/definition", source.at(spot)))


async def references(intel: Intel, spot: Spot) -> list[Place]:
    async with _source(intel, spot.path) as source:
        params = source.at(spot) | {"context": {"includeDeclaration": True}}
        places = source.places(await source.request("textDocument/references", params))
    return sorted(places, key=lambda p: (p.path, p.position["line"], p.position["character"]))


async def hover(intel: Intel, spot: Spot) -> str:
    async with _source(intel, spot.path) as source:
        answer = await source.request("textDocument/hover", source.at(spot))
        contents = answer["contents"] if answer else []
        parts = contents if isinstance(contents, list) else [contents]
        return "\n\n".join(part if isinstance(part, str) else part["value"] for part in parts)


async def document_symbols(intel: Intel, path: Path) -> list[Place]:
    async with _source(intel, path) as source:
        params = {"textDocument": {"uri": path.as_uri()}}
        answer = await source.request("textDocument/documentSymbol", params)
        return sorted(source.symbols(answer, path), key=lambda place: place.position["line"])


async def workspace_symbols(intel: Intel, query: str) -> tuple[list[Place], list[str]]:
    """From the servers of the commonest languages. Also why any of them gave no answer."""
    places, gaps = list[Place](), list[str]()
    for path in await asyncio.to_thread(_one_file_for_each_server, intel):
        try:
            async with _source(intel, path) as source:
                answer = await source.request("workspace/symbol", {"query": query})
                places += [each for each in source.symbols(answer, path) if each not in places]
        except Unavailable as error:
            gaps.append(str(error))
    if not (places or gaps) and (editor := intel.intelligence.editor):
        with suppress(Unavailable):
            answer = await editor.navigate("workspace/symbol", {"query": query})
            places += _Source(editor.navigate, Units(), "").symbols(answer, intel.workspace.root)
    wanted = query.lower()
    places.sort(
        key=lambda p: (not p.label.lower().endswith(f" {wanted}"), wanted not in p.label.lower())
    )
    return places, gaps


def _one_file_for_each_server(intel: Intel) -> list[Path]:
    """Some servers know of no project until a file is open."""
    root, counts = intel.workspace.root, Counter[tuple[str, Path]]()
    kinds = {
        (os.path.dirname(n), os.path.splitext(n)[1]): n
        for n in intel.intelligence.inventory.files()
    }
    examples = {}
    for path in (root / name for name in kinds.values()):
        if (language := intel.language_of(path)) and intel.may_read(path):
            counts[key := (language.server, language.folder_for(path, root))] += 1
            examples[key] = path
    return [examples[key] for key, _ in counts.most_common(_SERVERS_FOR_SYMBOLS)]


async def rename(
    intel: Intel, spot: Spot, new_name: str, drafts: Mapping[Path, str]
) -> tuple[dict[Path, list[Json]], Units]:
    """The text edits, by file. `drafts` are files that earlier calls of the reply have changed."""
    async with _source(intel, spot.path, drafts) as source:
        params = source.at(spot) | {"newName": new_name}
        answer = await source.request("textDocument/rename", params) or {}
        steps = answer.get("documentChanges") or []
        if any("kind" in step for step in steps):
            raise CreorError("That rename would move a file. Use apply_patch or a command.")
        by_uri = [(step["textDocument"]["uri"], step["edits"]) for step in steps]
        edits: dict[Path, list[Json]] = {}
        for uri, each in by_uri or (answer.get("changes") or {}).items():
            if not (path := path_of(uri)):
                raise CreorError("The symbol is defined in a library, which cannot be changed.")
            known = edits.setdefault(path, [])
            known += [edit for edit in each if edit not in known] if known else each
        return edits, source.units
