"""Shows the engine's notifications. It uses only standard LSP, so that every client has them."""

from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.rpc.connection import Connection, NoPromptsError
from creor.protocol.events import Notification


def notify(connection: Connection, notification: Notification) -> None:
    if notification.url or notification.file:
        connection.spawn(_open_target(connection, notification))
    else:
        connection.show_message(f"Creor: {notification.text}")


async def _open_target(connection: Connection, notification: Notification) -> None:
    """Offer to open a file. A URL is a sign-in that was approved already, so it opens at once."""
    text = f"Creor: {notification.text}"
    if notification.file and not await _wants_to_open(connection, text, notification.file):
        return
    target = notification.url or Path(notification.file or "").as_uri()
    params = lsp.ShowDocumentParams(target, external=bool(notification.url), take_focus=True)
    if not await connection.show_document(params):
        connection.show_message(f"{text} {target}", lsp.MessageType.Warning)


async def _wants_to_open(connection: Connection, text: str, file: str) -> bool:
    title = f"Open {Path(file).name}"
    try:
        return await connection.show_prompt(text, [title], lsp.MessageType.Info) == title
    except NoPromptsError:
        connection.show_message(f"{text} {file}")
        return False
