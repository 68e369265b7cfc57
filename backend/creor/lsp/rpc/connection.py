"""The connection to the editor.

It adjusts pygls in two ways: the parameters of Creor's own methods stay plain dicts, and the
text of open documents is kept by Creor.
"""

import asyncio
import logging
import re
from collections.abc import Awaitable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from cattrs import Converter
from lsprotocol import converters
from lsprotocol import types as lsp
from pygls import protocol
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound
from pygls.lsp.server import LanguageServer

from creor import __version__

if TYPE_CHECKING:
    from creor.protocol.base import Model

_logger = logging.getLogger(__name__)
T = TypeVar("T")


def _plain_dict_converter() -> Converter:
    converter = converters.get_converter()
    defaults_by_type: dict[type, dict[str, None]] = {
        protocol.JsonRPCRequestMessage: {"params": None},
        protocol.JsonRPCNotification: {"params": None},
        protocol.JsonRPCResponseMessage: {"result": None},
    }

    def build_message(data: dict[str, Any], message_type: type) -> Any:
        return message_type(**defaults_by_type[message_type] | data)

    for message_type in defaults_by_type:
        converter.register_structure_hook(message_type, build_message)
    return converter


class _Protocol(protocol.LanguageServerProtocol):
    @protocol.lsp_method(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: lsp.DidChangeTextDocumentParams) -> Any:
        """Skip pygls's own copy of the text. It breaks lines at a form feed or U+2028 too."""
        self.fm.features[lsp.TEXT_DOCUMENT_DID_CHANGE](params)


class NoPromptsError(Exception):
    """The editor lacks `window/showMessageRequest`, and has no capability to say so with."""


class Connection(LanguageServer):
    def __init__(self) -> None:
        super().__init__(
            "creor", __version__, protocol_cls=_Protocol, converter_factory=_plain_dict_converter
        )
        self.is_helix = False
        self._background_tasks: set[asyncio.Future[Any]] = set()
        self._reading_ended = asyncio.Event()

    def end_reading(self) -> None:
        """Note that no more of the editor's messages will be read."""
        self._reading_ended.set()

    async def answer_to(self, request: Awaitable[T], seconds: float) -> T:
        """Return the editor's answer. Raise `TimeoutError` if it is late, or can no longer come."""
        answer = asyncio.ensure_future(request)
        ended = asyncio.ensure_future(self._reading_ended.wait())
        endings: list[asyncio.Future[Any]] = [answer, ended]
        try:
            await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise TimeoutError
            return answer.result()
        finally:
            answer.cancel()
            ended.cancel()

    async def refresh_code_lenses(self) -> None:
        """Ask the editor to fetch its code lenses again, if it can be asked that."""
        workspace = self.client_capabilities.workspace
        capabilities = workspace.code_lens if workspace else None
        if capabilities and capabilities.refresh_support:
            with suppress(JsonRpcException):
                await self.workspace_code_lens_refresh_async(None)

    def send_notification(self, method: str, params: "Model") -> None:
        """Send one of `wire.NOTIFICATIONS`."""
        self.protocol.notify(method, params.model_dump(mode="json"))

    def show_message(self, text: str, level: lsp.MessageType = lsp.MessageType.Info) -> None:
        self.window_show_message(lsp.ShowMessageParams(level, without_links(text)))

    async def show_prompt(
        self, text: str, titles: list[str], level: lsp.MessageType = lsp.MessageType.Warning
    ) -> str | None:
        """Return the title of the button that was chosen, or None if the prompt was dismissed.

        The default level is a warning, because editors let an information message fade.
        """
        actions = [lsp.MessageActionItem(title) for title in titles]
        params = lsp.ShowMessageRequestParams(level, without_links(text), actions)
        try:
            chosen = await self.window_show_message_request_async(params)
        except JsonRpcMethodNotFound as error:
            raise NoPromptsError from error
        except JsonRpcException:
            return None
        return chosen.title if chosen else None

    async def show_document(self, params: lsp.ShowDocumentParams) -> bool:
        """Ask the editor to show a document, and return whether it did."""
        window = self.client_capabilities.window
        is_declared = window and window.show_document and window.show_document.support
        if is_declared or self.is_helix:  # Helix can show documents, but does not declare it.
            with suppress(JsonRpcException):
                return (await self.window_show_document_async(params)).success
        return False

    async def show_line(self, uri: str, line: int, *, focus: bool = True) -> bool:
        if self.is_helix and not focus:  # Helix would take the focus all the same.
            return False
        place = lsp.Range(lsp.Position(line, 0), lsp.Position(line, 0))
        return await self.show_document(
            lsp.ShowDocumentParams(uri, take_focus=focus, selection=place)
        )

    def spawn(self, work: Awaitable[Any]) -> "asyncio.Future[Any]":
        """Run `work` in the background. If it fails, the exception is logged."""
        task = asyncio.ensure_future(work)
        self._background_tasks.add(task)  # The event loop keeps only a weak reference.
        task.add_done_callback(self._finish_background_task)
        return task

    def _finish_background_task(self, task: "asyncio.Future[Any]") -> None:
        self._background_tasks.discard(task)
        if not task.cancelled() and task.exception():
            _logger.error("A background task failed", exc_info=task.exception())


def without_links(text: str) -> str:
    """Break Markdown links. A model writes this text, and VS Code runs `[label](command:…)`."""
    return re.sub(r"\]\((?=command:|https?:|file:)", "] (", text, flags=re.IGNORECASE)
