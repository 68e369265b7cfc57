"""A turn in an editor with no plugin: progress while it runs, and the reply as a message."""

from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from creor.lsp.connection import Connection, inert
from creor.protocol import events
from creor.protocol.base import new_id

_ENDINGS = {
    "cancelled": "Creor stopped.",
    "max_turns": "Creor reached its limit of steps for one turn.",
    "stopped": "Creor stopped.",
}


class PlainView:
    def __init__(self, connection: Connection) -> None:
        self.token: str | None = None  # of the running turn's progress
        self._connection = connection
        self._begun = False
        self._status = ""
        self._reply = ""

    def show(self, event: events.Event) -> None:
        say = self._connection.say
        match event:
            case events.TurnStart():
                self._reply, self._status = "", "thinking"
                window = self._connection.client_capabilities.window
                if window and window.work_done_progress:
                    self.token = new_id()
                    self._connection.spawn(self._begin(self.token))
            case events.Message():
                self._reply = event.text
            case events.ToolStart():
                self._report(f"{event.title} {event.target}".partition("\n")[0][:100])
            case events.Retry():
                self._report(f"{event.cause} Trying again.")
            case events.Notice():
                say(event.text, lsp.MessageType.Warning)
            case events.TurnEnd():
                if self._begun:
                    self._send(lsp.WorkDoneProgressEnd())
                self.token, self._begun = None, False
                if event.error:
                    say(event.error.message, lsp.MessageType.Error)
                elif text := _ENDINGS.get(event.reason, self._reply):
                    say(text)

    async def _begin(self, token: str) -> None:
        with suppress(JsonRpcException):
            params = lsp.WorkDoneProgressCreateParams(token)
            await self._connection.window_work_done_progress_create_async(params)
            if self.token == token:
                self._begun = True
                self._send(
                    lsp.WorkDoneProgressBegin("Creor", cancellable=True, message=self._status)
                )

    def _report(self, status: str) -> None:
        self._status = inert(status)
        if self._begun:
            self._send(lsp.WorkDoneProgressReport(message=self._status))

    def _send(self, value: object) -> None:
        assert self.token
        self._connection.progress(lsp.ProgressParams(self.token, value))
