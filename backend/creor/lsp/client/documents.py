"""Follows the text of the editor's open documents, and changes and saves them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from creor.agent.context.user_message import EditorFocus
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
class _OpenDocument:
    path: Path
    text: str
    version: int


class Documents:
    """Implements the engine's `Editor` protocol for an LSP client."""

    def __init__(self, connection: Connection, *, can_save: bool) -> None:
        self.buffers = Buffers()
        self.can_save = can_save
        self._connection = connection
        encoding = connection.workspace.position_encoding or "utf-16"
        self._units = Units(getattr(encoding, "value", encoding))
        self._open: dict[str, _OpenDocument] = {}  # The keys are URIs.
        # Through links, one file can be open under several URIs. Its buffer follows this one.
        self._uris: dict[Path, str] = {}
        self._synced = asyncio.Event()  # This is set whenever the editor sends text.

    def uri_of(self, path: Path) -> str:
        return self._uris.get(path) or path.as_uri()

    def text_of(self, uri: str) -> str:
        return self._open[uri].text if uri in self._open else ""

    def opened(self, item: lsp.TextDocumentItem) -> None:
        path = path_of(item.uri)
        if not path:
            return
        self._open[item.uri] = _OpenDocument(path, item.text, item.version)
        if path not in self._uris:
            self._uris[path] = item.uri
            self.buffers.opened(path, item.text)
        self._synced.set()

    async def wait_until_open(self, path: Path) -> bool:
        """Return whether the editor opens the file within a short time."""
        return await self._wait_until(lambda: path in self._uris)

    def changed(self, params: lsp.DidChangeTextDocumentParams) -> None:
        document = self._open.get(params.text_document.uri)
        if not document:
            return
        for change in params.content_changes:
            if isinstance(change, lsp.TextDocumentContentChangePartial):
                text = document.text
                start = self.offset(text, change.range.start)
                end = self.offset(text, change.range.end)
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
        document = self._open.pop(uri, None)
        if not document or self._uris.get(document.path) != uri:
            return
        del self._uris[document.path]
        self.buffers.closed(document.path)
        # The file may still be open under another URI.
        for other_uri, other in self._open.items():
            if other.path == document.path:
                self._uris[other.path] = other_uri
                self.buffers.opened(other.path, other.text)

    def focus(self, uri: str, selected: Range | None) -> EditorFocus | None:
        """Describe the file that the user is in, and what is selected there."""
        path = path_of(uri)
        if not path:
            return None
        if not selected:
            return EditorFocus(path)
        text = self.text_of(uri)
        selection = text[self.offset(text, selected.start) : self.offset(text, selected.end)]
        first_line = selected.start.line + 1
        last_line = first_line + selection.removesuffix("\n").count("\n")
        return EditorFocus(path, first_line=first_line, last_line=last_line, selection=selection)

    def width(self, text: str) -> int:
        """Return the length of the text in the units in which the editor counts columns."""
        return self._units.width(text)

    async def replace(self, texts: dict[Path, tuple[str, str]]) -> bool:
        return await self.edit(texts, _contains_change, label="Creor")

    async def edit(
        self,
        texts: dict[Path, tuple[str, str]],
        has_arrived: Callable[[str, str, str], bool],
        label: str | None = None,
    ) -> bool:
        """Change each buffer from its old text to its new one, and return whether that worked.

        `has_arrived` tells from the old, new and current text whether a buffer has the change.
        """
        documents: dict[Path, _OpenDocument] = {}
        for path, (old, _) in texts.items():
            document = self._open.get(self.uri_of(path))
            if not document or document.text != old:
                return False
            documents[path] = document

        def all_have_arrived() -> bool:
            return all(
                has_arrived(old, new, documents[path].text) for path, (old, new) in texts.items()
            )

        params = lsp.ApplyWorkspaceEditParams(self._workspace_edit(texts), label)
        with suppress(JsonRpcException, TimeoutError):
            request = self._connection.workspace_apply_edit_async(params)
            answer = await self._connection.answer_to(request, _ANSWER_SECONDS)
            if answer.applied:
                # Neovim says "applied" of an edit that it skipped as stale, so the text decides.
                return await self._wait_until(all_have_arrived)
        return all_have_arrived()

    async def save(self, path: Path) -> bool:
        with suppress(JsonRpcException, TimeoutError):
            params = {"uri": self.uri_of(path)}
            answer = self._connection.protocol.send_request_async("creor/save", params)
            return await self._connection.answer_to(answer, _ANSWER_SECONDS) is True
        return False

    def offset(self, text: str, position: lsp.Position | Position) -> int:
        return self._units.offset(text, position.line, position.character)

    async def _wait_until(self, condition: Callable[[], bool]) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SYNC_SECONDS):
                while not condition():
                    self._synced.clear()
                    await self._synced.wait()
        return condition()

    def _workspace_edit(self, texts: dict[Path, tuple[str, str]]) -> lsp.WorkspaceEdit:
        edits = {
            self.uri_of(path): self._text_edits(old, new) for path, (old, new) in texts.items()
        }
        workspace = self._connection.client_capabilities.workspace
        capabilities = workspace.workspace_edit if workspace else None
        if not capabilities or not capabilities.document_changes:
            return lsp.WorkspaceEdit(changes=edits)
        versioned = []
        for uri, text_edits in edits.items():
            identifier = lsp.OptionalVersionedTextDocumentIdentifier(uri, self._open[uri].version)
            versioned.append(lsp.TextDocumentEdit(identifier, text_edits))
        return lsp.WorkspaceEdit(document_changes=versioned)

    def _text_edits(self, old_text: str, new_text: str) -> list[lsp.TextEdit]:
        """Replace whole lines, and only those that change, so that the cursor and folds stay."""
        old = split_lines(old_text)
        new = split_lines(new_text)
        lacks_final_newline = bool(old) and not old[-1].endswith("\n")

        def start_of(line: int) -> lsp.Position:
            if line == len(old) and lacks_final_newline:
                return lsp.Position(line - 1, self.width(old[-1]))
            return lsp.Position(line, 0)

        return [
            lsp.TextEdit(
                lsp.Range(start_of(span.old_start), start_of(span.old_end)),
                "".join(new[span.new_start : span.new_end]),
            )
            for span in changed_spans(old, new)
        ]


def _contains_change(old: str, new: str, current: str) -> bool:
    """Return whether `current` has the change from `old` to `new`, perhaps among others."""
    if current in (old, new):
        return current == new
    return holds_change(*(Content().with_text(text) for text in (old, new, current)))
