"""Runs `creor serve`. It answers `initialize` first, and imports the engine straight after."""

import asyncio
import logging
import os
import sys
import threading
from collections.abc import Awaitable, Generator
from contextlib import suppress
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from lsprotocol import types as lsp
from pygls.io_ import StdinAsyncReader, StdoutWriter, run_async

from creor.lsp.rpc.commands import EditorCommand
from creor.lsp.rpc.connection import Connection
from creor.lsp.rpc.options import ClientOptions
from creor.util.start_up import after_large_imports
from creor.util.tasks import on_ending_signals

if TYPE_CHECKING:
    from creor.lsp.handlers.router import MessageRouter


class _Server:
    """Registers the standard LSP methods, from which pygls derives the server's capabilities.

    Each method goes to the `MessageRouter`, which also adds the `creor/*` methods. The router
    imports the whole engine, so it is only built once `initialize` has been answered.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._built_router: MessageRouter | None = None

        # The lambdas put off the use of `self._router` until a message arrives.
        feature = connection.feature
        feature(lsp.INITIALIZE)(lambda params: self._initialize(params))
        feature(lsp.INITIALIZED)(lambda _: self._router.initialized())
        feature(lsp.TEXT_DOCUMENT_DID_OPEN)(lambda params: self._router.did_open(params))
        feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(lambda params: self._router.did_change(params))
        feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._router.did_close(params))
        feature(lsp.TEXT_DOCUMENT_DID_SAVE)(lambda params: self._router.did_save(params))
        feature(lsp.TEXT_DOCUMENT_CODE_ACTION)(lambda params: self._router.code_actions(params))
        feature(lsp.TEXT_DOCUMENT_CODE_LENS)(lambda params: self._router.code_lenses(params))
        feature(lsp.TEXT_DOCUMENT_HOVER)(lambda params: self._router.hover(params))
        feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=['"']))(
            lambda params: self._router.completions(params)
        )
        feature(lsp.WINDOW_WORK_DONE_PROGRESS_CANCEL)(
            lambda params: self._router.cancel_progress(params)
        )
        feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(
            lambda params: self._router.did_change_folders(params)
        )
        for command in EditorCommand:
            self._register_command(command)

    async def close(self) -> None:
        if self._built_router:
            await self._built_router.close()

    @property
    def _router(self) -> "MessageRouter":
        if self._built_router is None:
            # This import loads the engine, which takes longer than an editor should wait.
            from creor.lsp.handlers.router import MessageRouter

            after_large_imports()
            self._built_router = MessageRouter(self._connection, self._options, self._params)
        return self._built_router

    def _initialize(self, params: lsp.InitializeParams) -> None:
        self._options = ClientOptions.parse(params.initialization_options)
        self._params = params
        self._connection.is_helix = bool(params.client_info and params.client_info.name == "helix")
        # When this callback runs, pygls has answered and has not yet read the next message.
        asyncio.get_running_loop().call_soon(lambda: self._router)

    def _register_command(self, command: EditorCommand) -> None:
        # pygls runs a generator at once, so a chat's answer is sent before its first event.
        @self._connection.command(command.value)
        def execute(*arguments: Any) -> Generator[Any, Any, object]:
            argument = arguments[0] if arguments else None
            answer = self._router.execute(command, argument or {})
            if isawaitable(answer):
                # pygls calls the function that is yielded, and sends its result back in.
                answer = yield _awaited, [answer], {}
            return answer


async def _awaited(work: Awaitable[Any]) -> Any:
    return await work


async def _run() -> int:
    """Serve until the editor leaves or a signal arrives, and return the exit status."""
    connection = Connection()
    server = _Server(connection)

    @connection.feature(lsp.SHUTDOWN)
    async def shutdown(*_: Any) -> None:
        await server.close()

    task = asyncio.current_task()
    assert task
    on_ending_signals(task.cancel)
    connection.protocol.set_writer(_TolerantWriter(sys.stdout.buffer))
    sys.stdout = sys.stderr  # A stray print must not enter the protocol.
    reader = StdinAsyncReader(sys.stdin.buffer, connection.thread_pool)
    try:
        await run_async(threading.Event(), reader, connection.protocol)
    except SystemExit as ending:
        return 1 if ending.code else 0
    except asyncio.CancelledError:
        task.uncancel()
    finally:
        on_ending_signals(lambda: None)  # A second signal must not cut the closing short.
        connection.end_reading()
        await server.close()
    return 0


class _TolerantWriter(StdoutWriter):
    """Ignores a closed pipe, since the editor may be gone while the sessions still close."""

    def write(self, data: bytes) -> None:
        with suppress(OSError, ValueError):
            super().write(data)


def serve() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(name)s: %(message)s")
    # pygls logs whole messages, keys and file contents included.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    # The thread that reads stdin cannot be woken, and a normal exit would wait for it.
    os._exit(asyncio.run(_run()))
