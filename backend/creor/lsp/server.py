"""`creor serve`. It answers `initialize` first, and loads the engine straight after."""

import asyncio
import gc
import logging
import os
import sys
import threading
from collections.abc import Awaitable, Generator
from contextlib import suppress
from functools import cached_property
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from lsprotocol import types as lsp
from pygls.io_ import StdinAsyncReader, StdoutWriter, run_async

from creor.lsp.rpc.commands import EditorCommand
from creor.lsp.rpc.connection import Connection
from creor.lsp.rpc.options import ClientOptions
from creor.util.tasks import on_ending_signals

if TYPE_CHECKING:
    from creor.lsp.handlers.router import MessageRouter


class _Server:
    """The methods that make up the capabilities. The workbench adds the `creor/*` ones."""

    def __init__(self, connection: Connection) -> None:
        self._connection, feature = connection, connection.feature
        feature(lsp.INITIALIZE)(lambda p: self._initialize(p))
        feature(lsp.INITIALIZED)(lambda _: self._bench.begin())
        feature(lsp.TEXT_DOCUMENT_DID_OPEN)(lambda p: self._bench.opened(p))
        feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(lambda p: self._bench.changed(p))
        feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(lambda p: self._bench.closed(p))
        feature(lsp.TEXT_DOCUMENT_DID_SAVE)(lambda p: self._bench.saved(p))
        feature(lsp.TEXT_DOCUMENT_CODE_ACTION)(lambda p: self._bench.code_actions(p))
        feature(lsp.TEXT_DOCUMENT_CODE_LENS)(lambda p: self._bench.lenses(p))
        feature(lsp.TEXT_DOCUMENT_HOVER)(lambda p: self._bench.hover(p))
        completing = lsp.CompletionOptions(trigger_characters=['"'])
        feature(lsp.TEXT_DOCUMENT_COMPLETION, completing)(lambda p: self._bench.completions(p))
        feature(lsp.WINDOW_WORK_DONE_PROGRESS_CANCEL)(lambda p: self._bench.cancel_progress(p))
        feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(lambda p: self._bench.refolder(p))
        for command in EditorCommand:
            self._offer(command)

    async def close(self) -> None:
        if bench := vars(self).get("_bench"):
            await bench.close()

    @cached_property
    def _bench(self) -> "MessageRouter":
        from creor.lsp.handlers.router import MessageRouter

        gc.freeze()
        gc.enable()
        return MessageRouter(self._connection, self._client, self._params)

    def _initialize(self, params: lsp.InitializeParams) -> None:
        self._client, self._params = ClientOptions.of(params.initialization_options), params
        self._connection.is_helix = bool(params.client_info and params.client_info.name == "helix")
        # pygls has answered by then, and has not yet read the next message.
        asyncio.get_running_loop().call_soon(getattr, self, "_bench")

    def _offer(self, command: EditorCommand) -> None:
        # pygls runs a generator at once, so a chat's answer is sent before its first event.
        @self._connection.command(command.value)
        def execute(*arguments: Any) -> Generator[Any, Any, object]:
            answer = self._bench.execute(command, (arguments and arguments[0]) or {})
            return (yield _awaited, [answer], {}) if isawaitable(answer) else answer


async def _awaited(work: Awaitable[Any]) -> Any:
    return await work


async def _run() -> int:
    connection = Connection()
    server = _Server(connection)

    @connection.feature(lsp.SHUTDOWN)
    async def shutdown(*_: Any) -> None:
        await server.close()

    task = asyncio.current_task()
    assert task
    on_ending_signals(task.cancel)
    connection.protocol.set_writer(_Writer(sys.stdout.buffer))
    sys.stdout = sys.stderr  # a stray print must not enter the protocol
    reader = StdinAsyncReader(sys.stdin.buffer, connection.thread_pool)
    try:
        await run_async(threading.Event(), reader, connection.protocol)
    except SystemExit as ending:
        return 1 if ending.code else 0
    except asyncio.CancelledError:
        task.uncancel()
    finally:
        await server.close()
    return 0


class _Writer(StdoutWriter):
    def write(self, data: bytes) -> None:
        # The editor may be gone while the sessions are still being closed.
        with suppress(OSError, ValueError):
            super().write(data)


def serve() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(name)s: %(message)s")
    # pygls logs whole messages, keys and file contents included.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    # The thread that reads stdin cannot be woken, and a normal exit would wait for it.
    os._exit(asyncio.run(_run()))
