"""Shows work in progress through LSP's `$/progress`."""

import asyncio
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from creor.lsp.rpc.connection import Connection, without_links
from creor.util.ids import new_id


class Progress:
    """One progress indicator. It shows nothing in an editor that has none."""

    def __init__(self, connection: Connection, status: str, *, cancellable: bool = False) -> None:
        self.token = new_id()
        self._connection = connection
        self._status = status
        self._is_shown = False
        self._is_over = False
        window = connection.client_capabilities.window
        if window and window.work_done_progress:
            connection.spawn(self._begin(cancellable))

    def report(self, status: str) -> None:
        self._status = without_links(status)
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
    """Shows the progress of the code index, which is built in a worker thread."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._progress: Progress | None = None

    def report(self, status: str | None) -> None:
        """Show the status, or end the indicator if it is None. Any thread may call this."""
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
