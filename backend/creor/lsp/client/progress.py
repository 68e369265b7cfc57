"""Work that goes on, as `$/progress`."""

import asyncio
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from creor.lsp.rpc.connection import Connection, inert
from creor.util.ids import new_id


class Progress:
    def __init__(self, connection: Connection, status: str, *, cancellable: bool = False) -> None:
        self.token = new_id()
        self._connection, self._status = connection, status
        self._is_shown = self._is_over = False
        window = connection.client_capabilities.window
        if window and window.work_done_progress:
            connection.spawn(self._begin(cancellable))

    def report(self, status: str) -> None:
        self._status = inert(status)
        self._send(lsp.WorkDoneProgressReport(message=self._status))

    def end(self) -> None:
        self._send(lsp.WorkDoneProgressEnd())
        self._is_over = True

    async def _begin(self, cancellable: bool) -> None:
        with suppress(JsonRpcException):
            params = lsp.WorkDoneProgressCreateParams(self.token)
            await self._connection.window_work_done_progress_create_async(params)
            self._is_shown = not self._is_over
            self._send(
                lsp.WorkDoneProgressBegin("Creor", cancellable=cancellable, message=self._status)
            )

    def _send(self, value: object) -> None:
        if self._is_shown:
            self._connection.progress(lsp.ProgressParams(self.token, value))


class IndexProgress:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._loop = connection, asyncio.get_running_loop()
        self._progress: Progress | None = None

    def report(self, status: str | None) -> None:
        """From any thread. None ends it."""
        self._loop.call_soon_threadsafe(self._show, status)

    def _show(self, status: str | None) -> None:
        if status is None:
            if self._progress:
                self._progress.end()
            self._progress = None
        elif self._progress:
            self._progress.report(status)
        else:
            self._progress = Progress(self._connection, status)
