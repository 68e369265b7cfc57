"""Sends a request about a symbol to a language server, with the documents that it needs open."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from creor.intel.importers import MAX_IMPORTERS
from creor.intel.problems import TextChange
from creor.intel.rpc import ServerUnavailable
from creor.intel.server import Json, LanguageServerClient, text_for_server
from creor.intel.service import Intel
from creor.workspace.files.positions import path_of

_METHODS_ABOUT_ALL_USES = ("textDocument/references", "textDocument/rename")


class SymbolRequester:
    """Sends requests to one server, and opens more documents where `texts` are not enough."""

    def __init__(
        self, intel: Intel, server: LanguageServerClient, *, path: Path, texts: dict[Path, str]
    ) -> None:
        """`path` is the file that the requests are about. It must be among the `texts`."""
        self._path = path
        self._intel = intel
        self._server = server
        self._texts = texts

    async def request(self, method: str, params: Json) -> Any:
        server = self._server
        server.set_open_documents(self._texts)
        if method != "textDocument/documentSymbol":
            await server.load_project_of(self._path)
        if method in _METHODS_ABOUT_ALL_USES:
            if not server.language.knows_closed_files:
                await self._open_importers(params)
            elif server.is_typescript(self._path) or server.may_be_pyright:
                await self._open_likeliest_importers(params)
        answer = await server.request(method, params)

        # A server that reads a file itself may count its BOM, or decode it in another way. Its
        # positions in that file would be wrong, so give it the text and ask again.
        ambiguous_texts = await asyncio.to_thread(self._ambiguous_texts, answer)
        if not ambiguous_texts:
            return answer
        server.set_open_documents(self._texts | ambiguous_texts)
        return await server.request(method, params)

    def _ambiguous_texts(self, answer: Any) -> dict[Path, str]:
        """Read the answer's closed files whose bytes are not simply their text in UTF-8."""
        texts = {}
        for path in set(_paths_in(answer)) - self._texts.keys():
            with suppress(OSError):
                if not self._intel.may_read(path):
                    continue
                text = self._intel.text(path)
                if text and path.read_bytes() != text_for_server(text).encode(errors="replace"):
                    texts[path] = text
        return texts

    async def _open_importers(self, params: Json) -> None:
        """Open the importers of the file in question, and of the one that declares the symbol."""
        location = {"textDocument": params["textDocument"], "position": params["position"]}
        declaration = await self._server.request("textDocument/declaration", location)
        importer_texts = await asyncio.to_thread(
            self._read_with_importers, [location, declaration], needs_all=True
        )
        self._texts = importer_texts | self._texts
        # The diagnostics are not needed, but they arrive only when the files have been parsed.
        await self._server.diagnose(list(self._texts), self._texts)

    async def _open_likeliest_importers(self, params: Json) -> None:
        """Open the importers that the server may overlook.

        TypeScript searches only the projects of open files, and an importer may have a
        tsconfig.json of its own, or none. Pyright answers before it has listed the project's files.
        """
        location = {"textDocument": params["textDocument"], "position": params["position"]}
        definition = await self._server.request("textDocument/definition", location)
        importer_texts = await asyncio.to_thread(
            self._read_with_importers, [location, definition], needs_all=False
        )
        self._texts = importer_texts | self._texts
        self._server.set_open_documents(self._texts)
        await self._server.load_project_of(next(reversed(importer_texts), self._path))

    def _read_with_importers(self, locations: list[Any], *, needs_all: bool) -> dict[Path, str]:
        intel = self._intel
        root = intel.workspace.root
        paths = [path for path in _paths_in(locations) if root in path.parents]
        files = {intel.workspace.display(path): TextChange("", "") for path in paths}
        index = intel.intelligence.importer_index(self._server.language)
        importers = index.importers_of(files, unsaved={}, limit=MAX_IMPORTERS)
        if needs_all and len(importers) > MAX_IMPORTERS:
            raise ServerUnavailable(
                f"over {MAX_IMPORTERS} files may use it, too many for this server"
            )
        texts = {}
        for name in [*files, *importers[:MAX_IMPORTERS]]:
            path = root / name
            if intel.may_read(path) and (text := intel.text(path)):
                texts[path] = text
        return texts


def _paths_in(value: Any) -> list[Path]:
    """Return the files that a JSON value mentions, each once, in the order of their mention."""
    paths = [path_of(uri) for uri in dict.fromkeys(_file_uris(value))]
    return [path for path in dict.fromkeys(paths) if path]


def _file_uris(value: Any) -> Iterator[str]:
    """Yield every `file:` URI in a JSON value, whether it is a key or a value."""
    if isinstance(value, str):
        if value.startswith("file:"):
            yield value
    elif isinstance(value, dict):
        yield from _file_uris([*value.keys(), *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _file_uris(item)
