"""Opens the chat files of an editor with no plugin, and sends what is typed in them."""

import asyncio
from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.client.window import Window
from creor.lsp.handlers.chats import Chats
from creor.lsp.plain.chat_file import EMPTY_CHAT, ChatFile
from creor.lsp.rpc import wire
from creor.protocol.base import CreorError, describe_error
from creor.sessions.export import as_markdown
from creor.sessions.store import SessionStore
from creor.workspace.files.positions import path_of


class PlainChats:
    def __init__(self, window: Window, stored: SessionStore, chats: Chats) -> None:
        self._connection = window.connection
        self._documents = window.documents
        self._stored = stored
        self._chats = chats
        self._last_session_id: str | None = None
        # The next message is about the file and selection from which the user opened the chat.
        self._opened_from = wire.PlaceArguments()

    async def open(self, arguments: wire.PlaceArguments) -> None:
        origin_chat_id = self.session_of(path_of(arguments.uri or ""))
        if arguments.fork and origin_chat_id and self._stored.has(origin_chat_id):
            self._last_session_id = await self._chats.fork(origin_chat_id, before_turn=None)
        elif arguments.new or arguments.fork or not self._last_session_id:
            self._last_session_id = self._chats.open_session(None).log.id
        path = self._stored.chat_file(self._last_session_id)
        self._opened_from = wire.PlaceArguments() if origin_chat_id else arguments
        if path not in self._documents.buffers.open:
            await asyncio.to_thread(self._write_chat_file, self._last_session_id)
        if not await self._show_end(path):
            self._connection.show_message(f"To chat, open {path}")

    async def send(self, arguments: wire.PlaceArguments) -> None:
        path = path_of(arguments.uri or "")
        session_id = self.session_of(path)
        if not path or not session_id:
            raise CreorError("That is not a chat file. Choose “Creor: Open chat” first.")
        await self._chats.load_session(session_id)
        view = self._chats.view_of(session_id)
        if view.chat_file is None:
            view.chat_file = ChatFile(self._connection, self._documents, path)
        prompt = await view.chat_file.take_message()
        source = self._opened_from
        self._opened_from = wire.PlaceArguments()
        self._last_session_id = session_id
        has_selection = source.range and source.range.start != source.range.end
        message = wire.ChatArguments(
            prompt=prompt,
            sessionId=session_id,
            uri=source.uri,
            range=source.range if has_selection else None,
        )
        self._connection.spawn(self._show_end(path))  # The cursor then stays below the reply.
        try:
            result = self._chats.submit(message)
            if not isinstance(result, dict):
                await result
        except (CreorError, OSError) as error:
            view.chat_file.write_paragraph(describe_error(error))

    async def offer_stored_reviews(self, session_id: str) -> None:
        """Call this when the session's chat file is opened."""
        if not self._stored.reviews(session_id).files():
            return
        try:
            self._chats.offer_stored_reviews(await self._chats.load_session(session_id))
        except (CreorError, OSError) as error:
            self._connection.show_message(describe_error(error), lsp.MessageType.Error)

    def session_of(self, path: Path | None) -> str | None:
        """Return the ID of the session whose chat file this is, if it is one."""
        if path and path == self._stored.chat_file(path.stem):
            return path.stem
        return None

    def _write_chat_file(self, session_id: str) -> None:
        """A chat that was closed unsaved comes back from the log. What the user saved stays."""
        path = self._stored.chat_file(session_id)
        if path.exists() and not path.read_bytes().endswith(EMPTY_CHAT.encode()):
            return
        text = EMPTY_CHAT
        if self._stored.has(session_id):
            earlier = as_markdown(self._stored.open(session_id), self._stored.title(session_id))
            text = f"{earlier}\n{EMPTY_CHAT}"
        path.write_text(text, encoding="utf-8", errors="replace", newline="")

    async def _show_end(self, path: Path) -> bool:
        buffer = self._documents.buffers.open.get(path)
        line_count = buffer.text.count("\n") if buffer else path.read_bytes().count(b"\n")
        last_line = max(line_count - 1, 0)
        return await self._connection.show_line(self._documents.uri_of(path), last_line)
