"""creor.json in the editor: diagnostics, completion, hover, and word of a file that broke."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from lsprotocol import types as lsp

from creor.config import help as config_help
from creor.config.checking import MAX_CHARS, check
from creor.config.layers import FILE_NAMES
from creor.config.live import LiveConfig
from creor.lsp.connection import Connection
from creor.lsp.diagnostics import ByUri, Diagnostics
from creor.lsp.documents import Documents
from creor.protocol.base import ConfigError
from creor.workspace.positions import path_of
from creor.workspace.watcher import Watcher

_SETTLE_SECONDS = 0.1  # a save can pass through an empty file


class ConfigHelp:
    def __init__(
        self,
        connection: Connection,
        documents: Documents,
        diagnostics: Diagnostics,
        live: LiveConfig,
    ) -> None:
        self._connection, self._documents = connection, documents
        self._diagnostics, self._live = diagnostics, live
        self._problems: ByUri = {}
        self._loop = asyncio.get_running_loop()
        self._reloading: asyncio.TimerHandle | None = None
        self._watcher = Watcher(self._on_disk_change)
        for path in live.files:
            self._watcher.watch(path)
        self._is_broken = self._load() is not None

    def close(self) -> None:
        self._watcher.close()

    def update(self, uri: str) -> None:
        """After a document was opened, changed or closed."""
        text = self._text(uri)
        if text is None and uri not in self._problems:
            return
        self._problems = {other: found for other, found in self._problems.items() if other != uri}
        if text is not None and isinstance(problems := check(text), list):
            error = lsp.DiagnosticSeverity.Error
            self._problems[uri] = [
                lsp.Diagnostic(self._range(text, p.start, p.end), p.message, error, source="creor")
                for p in problems
            ]
        self._diagnostics.replace("config", self._problems)

    def completions(self, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
        text = self._text(params.text_document.uri)
        if text is None or len(text) > MAX_CHARS:
            return []
        spot, words = config_help.completions(text, self._documents.offset(text, params.position))
        kinds = lsp.CompletionItemKind
        return [
            lsp.CompletionItem(
                word,
                kind=kinds.Property if spot.is_key else kinds.EnumMember,
                documentation=lsp.MarkupContent(lsp.MarkupKind.Markdown, meaning),
                filter_text=json.dumps(word),
                text_edit=lsp.TextEdit(self._range(text, spot.start, spot.end), json.dumps(word)),
            )
            for word, meaning in words.items()
        ]

    def hover(self, params: lsp.HoverParams) -> lsp.Hover | None:
        text = self._text(params.text_document.uri)
        if text is None or len(text) > MAX_CHARS:
            return None
        spot = config_help.spot_at(text, self._documents.offset(text, params.position))
        if not (spot and (meaning := config_help.meaning(text, spot))):
            return None
        content = lsp.MarkupContent(lsp.MarkupKind.Markdown, meaning)
        return lsp.Hover(content, self._range(text, spot.start, spot.end))

    def _text(self, uri: str) -> str | None:
        path = path_of(uri) if uri.endswith(FILE_NAMES) else None
        buffer = path and self._documents.buffers.open.get(path)
        return buffer.text.replace("\ufeff", " ", 1) if buffer else None

    def _range(self, text: str, start: int, end: int) -> lsp.Range:
        def position(offset: int) -> lsp.Position:
            line = text[:offset].rpartition("\n")[2]
            return lsp.Position(text.count("\n", 0, offset), self._documents.width(line))

        return lsp.Range(position(start), position(end))

    def _on_disk_change(self, _: Path) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._reload_soon)

    def _reload_soon(self) -> None:
        if self._reloading:
            self._reloading.cancel()
        self._reloading = self._loop.call_later(_SETTLE_SECONDS, self._reload)

    def _reload(self) -> None:
        problem = self._load()
        if problem and not self._is_broken:
            text = f"Creor keeps the last good rules. {problem}"
            self._connection.say(text, lsp.MessageType.Warning)
        self._is_broken = problem is not None

    def _load(self) -> str | None:
        with suppress(ConfigError):
            self._live.current()
        return self._live.problem
