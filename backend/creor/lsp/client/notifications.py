"""Notifications, in standard LSP for every client."""

from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.rpc.connection import Connection, NoPromptsError
from creor.protocol.events import Notification


def notify(connection: Connection, note: Notification) -> None:
    if note.url or note.file:
        connection.spawn(_offer(connection, note))
    else:
        connection.say(f"Creor: {note.text}")


async def _offer(connection: Connection, note: Notification) -> None:
    """A sign-in has been approved already, so its page opens at once."""
    if note.file:
        title = f"Open {Path(note.file).name}"
        try:
            chosen = await connection.choose(f"Creor: {note.text}", [title], lsp.MessageType.Info)
        except NoPromptsError:
            connection.say(f"Creor: {note.text} {note.file}")
            return
        if chosen != title:
            return
    target = note.url or Path(note.file or "").as_uri()
    params = lsp.ShowDocumentParams(target, external=bool(note.url), take_focus=True)
    if not await connection.show_document(params):
        connection.say(f"Creor: {note.text} {target}", lsp.MessageType.Warning)
