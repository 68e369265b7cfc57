"""The chat files of an editor with no plugin, and the code actions that work a chat."""

import asyncio
from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.client.window import Window
from creor.lsp.handlers.chats import Chats
from creor.lsp.plain.chat_file import BLANK, ChatFile
from creor.lsp.plain.code_actions import span_of
from creor.lsp.rpc import wire
from creor.lsp.rpc.commands import EditorCommand
from creor.protocol.base import CreorError, describe_error
from creor.sessions.export import as_markdown
from creor.sessions.store import Sessions
from creor.workspace.files.positions import path_of


def chat_actions(
    params: lsp.CodeActionParams,
    *,
    is_chat: bool,
    is_asking: bool,
    is_running: bool,
    waits_unseen: bool,
) -> list[lsp.CodeAction]:
    here: dict[str, object] = {"uri": params.text_document.uri}
    offers: list[tuple[str, EditorCommand, dict[str, object]]] = []
    if is_chat:
        offers.append(("Send", EditorCommand.SEND, here))
        if not is_asking:  # a menu shows ten lines, and the answers must be among them
            offers.append(("Undo the last turn", EditorCommand.UNDO, here))
            offers.append(("Redo", EditorCommand.REDO, here))
            offers.append(("New chat", EditorCommand.OPEN_CHAT, here | {"new": True}))
    else:
        offers.append(
            ("Open chat", EditorCommand.OPEN_CHAT, here | {"range": span_of(params.range)})
        )
    if waits_unseen:  # after the others, whose numbers in a menu then stay
        offers.append(("Show what waits for you", EditorCommand.REOPEN, {}))
    if is_running:
        offers.append(("Stop", EditorCommand.CANCEL, {}))
    return [
        lsp.CodeAction(
            title := f"Creor: {name}", command=lsp.Command(title, command, arguments=[given])
        )
        for name, command, given in offers
        if not params.context.only
    ]


class PlainChats:
    def __init__(self, window: Window, stored: Sessions, chats: Chats) -> None:
        self._connection, self._documents = window.connection, window.documents
        self._stored, self._chats = stored, chats
        self._latest: str | None = None
        self._source = wire.PlaceArguments()  # where the user came from

    async def open(self, arguments: wire.PlaceArguments) -> None:
        if arguments.new or not self._latest:
            self._latest = self._chats.session(None).log.id
        path = self._stored.chat_file(self._latest)
        from_a_chat = self.session_of(path_of(arguments.uri or ""))
        self._source = wire.PlaceArguments() if from_a_chat else arguments
        if path not in self._documents.buffers.open:
            await asyncio.to_thread(self._write_out, self._latest)
        if not await self._show_end(path):
            self._connection.say(f"To chat, open {path}")

    async def send(self, arguments: wire.PlaceArguments) -> None:
        path = path_of(arguments.uri or "")
        if not (path and (session_id := self.session_of(path))):
            raise CreorError("That is no chat file.")
        await self._chats.opened(session_id)
        view = self._chats.views[session_id]
        file = view.file = view.file or ChatFile(self._connection, self._documents, path)
        prompt, source = await file.take_message(), self._source
        self._latest, self._source = session_id, wire.PlaceArguments()
        is_selected = source.range and source.range.start != source.range.end
        message = wire.ChatArguments(
            prompt=prompt,
            sessionId=session_id,
            uri=source.uri,
            range=source.range if is_selected else None,
        )
        self._connection.spawn(self._show_end(path))  # the cursor then stays below the reply
        try:
            if not isinstance(answer := self._chats.chat(message), dict):
                await answer
        except (CreorError, OSError) as error:
            file.say(describe_error(error))

    async def offer_stored_reviews(self, session_id: str) -> None:
        """Call this when the session's chat file is opened."""
        if not self._stored.reviews(session_id).files():
            return
        try:
            self._chats.offer_stored_reviews(await self._chats.opened(session_id))
        except (CreorError, OSError) as error:
            self._connection.say(describe_error(error), lsp.MessageType.Error)

    def _write_out(self, session_id: str) -> None:
        """A chat that was closed unsaved comes back from the log. What the user saved stays."""
        stored, path, text = self._stored, self._stored.chat_file(session_id), BLANK
        if path.exists() and not path.read_bytes().endswith(BLANK.encode()):
            return
        if stored.has(session_id):
            text = f"{as_markdown(stored.open(session_id), stored.title(session_id))}\n{BLANK}"
        path.write_text(text, encoding="utf-8", errors="replace", newline="")

    async def _show_end(self, path: Path) -> bool:
        buffer = self._documents.buffers.open.get(path)
        last = max((buffer.text.count("\n") if buffer else path.read_bytes().count(b"\n")) - 1, 0)
        return await self._connection.show_line(self._documents.uri_of(path), last)

    def session_of(self, path: Path | None) -> str | None:
        return path.stem if path and path == self._stored.chat_file(path.stem) else None
