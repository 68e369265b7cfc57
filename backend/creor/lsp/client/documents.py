"""The editor's documents: follows their text, and changes and saves them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from creor.agent.context.user_message import Focus
from creor.lsp.rpc.connection import Connection
from creor.lsp.rpc.wire import Position, Range
from creor.protocol.changes import Content
from creor.workspace.changes.merging import holds_change
from creor.workspace.files.buffers import Buffers
from creor.workspace.files.lines import changed_spans, split_lines
from creor.workspace.files.positions import Units, path_of

_ANSWER_SECONDS = 20
_SYNC_SECONDS = 2


@dataclass
class _Document:
    path: Path
    text: str
    version: int


class Documents:
    """The `Editor` of an LSP client."""

    def __init__(self, connection: Connection, *, can_save: bool) -> None:
        self.buffers, self.can_save = Buffers(), can_save
        self._connection = connection
        encoding = connection.workspace.position_encoding or "utf-16"
        self._units = Units(getattr(encoding, "value", encoding))
        self._open: dict[str, _Document] = {}
        self._uris: dict[Path, str] = {}
        self._synced = asyncio.Event()

    def uri_of(self, path: Path) -> str:
        return self._uris.get(path) or path.as_uri()

    def text_of(self, uri: str) -> str:
        return self._open[uri].text if uri in self._open else ""

    def opened(self, item: lsp.TextDocumentItem) -> None:
        if path := path_of(item.uri):
            self._open[item.uri] = _Document(path, item.text, item.version)
            if path not in self._uris:  # else the same file through a link, which adds nothing
                self._uris[path] = item.uri
                self.buffers.opened(path, item.text)
            self._synced.set()

    async def gets_opened(self, path: Path) -> bool:
        return await self._comes_true(lambda: path in self._uris)

    def changed(self, params: lsp.DidChangeTextDocumentParams) -> None:
        if not (document := self._open.get(params.text_document.uri)):
            return
        for change in params.content_changes:
            if isinstance(change, lsp.TextDocumentContentChangePartial):
                text = document.text
                start, end = (self.offset(text, p) for p in (change.range.start, change.range.end))
                document.text = text[:start] + change.text + text[end:]
            else:
                document.text = change.text
        document.version = params.text_document.version
        self._uris[document.path] = params.text_document.uri
        self.buffers.changed(document.path, document.text)
        self._synced.set()

    def saved(self, uri: str) -> None:
        if document := self._open.get(uri):
            self.buffers.saved(document.path)

    def closed(self, uri: str) -> None:
        if (document := self._open.pop(uri, None)) and self._uris.get(document.path) == uri:
            del self._uris[document.path]
            self.buffers.closed(document.path)
            for other_uri, other in self._open.items():
                if other.path == document.path:
                    self._uris[other.path] = other_uri
                    self.buffers.opened(other.path, other.text)

    def focus(self, uri: str, selected: Range | None) -> Focus | None:
        if not (path := path_of(uri)):
            return None
        if not selected:
            return Focus(path)
        text = self.text_of(uri)
        selection = text[self.offset(text, selected.start) : self.offset(text, selected.end)]
        first = selected.start.line + 1
        return Focus(path, first, first + selection.removesuffix("\n").count("\n"), selection)

    def width(self, text: str) -> int:
        return self._units.width(text)

    async def replace(self, texts: dict[Path, tuple[str, str]]) -> bool:
        return await self.edit(texts, _holds, "Creor")

    async def edit(
        self,
        texts: dict[Path, tuple[str, str]],
        holds: Callable[[str, str, str], bool],
        label: str | None = None,
    ) -> bool:
        """`holds` tells from the old, new and current text whether the change has arrived."""
        documents = {path: self._open.get(self.uri_of(path)) for path in texts}
        changes = []
        for path, (old, new) in texts.items():
            if not (document := documents[path]) or document.text != old:
                return False
            name = lsp.OptionalVersionedTextDocumentIdentifier(self.uri_of(path), document.version)
            changes.append((name, self._edits(old, new)))
        workspace = self._connection.client_capabilities.workspace
        if workspace and workspace.workspace_edit and workspace.workspace_edit.document_changes:
            edit = lsp.WorkspaceEdit(document_changes=[lsp.TextDocumentEdit(*c) for c in changes])
        else:
            edit = lsp.WorkspaceEdit(changes={name.uri: edits for name, edits in changes})

        def arrived() -> bool:
            now = {path: document.text if document else "" for path, document in documents.items()}
            return all(holds(old, new, now[path]) for path, (old, new) in texts.items())

        with suppress(JsonRpcException, TimeoutError):
            params = lsp.ApplyWorkspaceEditParams(edit, label)
            answer = self._connection.workspace_apply_edit_async(params)
            if (await asyncio.wait_for(answer, _ANSWER_SECONDS)).applied:
                # Neovim says "applied" of an edit that it skipped as stale, so the text decides.
                return await self._comes_true(arrived)
        return arrived()

    async def save(self, path: Path) -> bool:
        with suppress(JsonRpcException, TimeoutError):
            params = {"uri": self.uri_of(path)}
            answer = self._connection.protocol.send_request_async("creor/save", params)
            return await asyncio.wait_for(answer, _ANSWER_SECONDS) is True
        return False

    def offset(self, text: str, position: lsp.Position | Position) -> int:
        return self._units.offset(text, position.line, position.character)

    async def _comes_true(self, condition: Callable[[], bool]) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SYNC_SECONDS):
                while not condition():
                    self._synced.clear()
                    await self._synced.wait()
        return condition()

    def _edits(self, old_text: str, new_text: str) -> list[lsp.TextEdit]:
        """Whole lines, and only those that change, so that the cursor and folds stay."""
        old, new = split_lines(old_text), split_lines(new_text)

        def at(line: int) -> lsp.Position:
            if line == len(old) and old and not old[-1].endswith("\n"):
                return lsp.Position(line - 1, self.width(old[-1]))
            return lsp.Position(line, 0)

        return [
            lsp.TextEdit(
                lsp.Range(at(span.old_start), at(span.old_end)),
                "".join(new[span.new_start : span.new_end]),
            )
            for span in changed_spans(old, new)
        ]


def _holds(old: str, new: str, current: str) -> bool:
    if current in (old, new):
        return current == new
    return holds_change(*(Content().with_text(text) for text in (old, new, current)))
