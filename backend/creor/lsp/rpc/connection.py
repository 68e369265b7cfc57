"""pygls, adjusted: plain dicts for our own methods, and documents kept by Creor."""

import asyncio
import re
from collections.abc import Awaitable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from cattrs import Converter
from lsprotocol import converters
from lsprotocol import types as lsp
from pygls import protocol
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound
from pygls.lsp.server import LanguageServer

from creor import __version__

if TYPE_CHECKING:
    from creor.protocol.base import Model


def _converter() -> Converter:
    converter = converters.get_converter()
    for kind in (
        protocol.JsonRPCRequestMessage,
        protocol.JsonRPCNotification,
        protocol.JsonRPCResponseMessage,
    ):
        blank = {"result" if kind is protocol.JsonRPCResponseMessage else "params": None}
        converter.register_structure_hook(kind, lambda data, cls, blank=blank: cls(**blank | data))
    return converter


class _Protocol(protocol.LanguageServerProtocol):
    @protocol.lsp_method(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: lsp.DidChangeTextDocumentParams) -> Any:
        """pygls also breaks lines at a form feed or U+2028, so its own copy would drift."""
        self.fm.features[lsp.TEXT_DOCUMENT_DID_CHANGE](params)


class NoPromptsError(Exception):
    """The editor lacks `window/showMessageRequest`, and has no capability to say so with."""


class Connection(LanguageServer):
    def __init__(self) -> None:
        super().__init__("creor", __version__, protocol_cls=_Protocol, converter_factory=_converter)
        self.is_helix = False
        self._background: set[asyncio.Future[Any]] = set()

    def tell(self, method: str, params: "Model") -> None:
        """One of `wire.NOTIFICATIONS`."""
        self.protocol.notify(method, params.model_dump(mode="json"))

    def say(self, text: str, level: lsp.MessageType = lsp.MessageType.Info) -> None:
        self.window_show_message(lsp.ShowMessageParams(level, inert(text)))

    async def choose(
        self, text: str, titles: list[str], level: lsp.MessageType = lsp.MessageType.Warning
    ) -> str | None:
        """None for a prompt that was dismissed. A warning stays up; information would fade."""
        actions = [lsp.MessageActionItem(title) for title in titles]
        params = lsp.ShowMessageRequestParams(level, inert(text), actions)
        try:
            chosen = await self.window_show_message_request_async(params)
        except JsonRpcMethodNotFound as error:
            raise NoPromptsError from error
        except JsonRpcException:
            return None
        return chosen.title if chosen else None

    async def show_document(self, params: lsp.ShowDocumentParams) -> bool:
        window = self.client_capabilities.window
        is_declared = window and window.show_document and window.show_document.support
        if is_declared or self.is_helix:  # which can, but does not say so
            with suppress(JsonRpcException):
                return (await self.window_show_document_async(params)).success
        return False

    async def show_line(self, uri: str, line: int, *, focus: bool = True) -> bool:
        if self.is_helix and not focus:  # it would take the focus all the same
            return False
        place = lsp.Range(lsp.Position(line, 0), lsp.Position(line, 0))
        return await self.show_document(
            lsp.ShowDocumentParams(uri, take_focus=focus, selection=place)
        )

    def spawn(self, work: Awaitable[Any]) -> "asyncio.Future[Any]":
        task = asyncio.ensure_future(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task


def inert(text: str) -> str:
    """VS Code makes links of `[label](command:…)` in messages, and a model writes this text."""
    return re.sub(r"\]\((?=command:|https?:|file:)", "] (", text, flags=re.IGNORECASE)
