"""Carries calls in both directions between Creor and the process that works inside a draft.

Both ends are Creor, and no command can reach the pipes, so values travel as pickles.
"""

import asyncio
import inspect
import itertools
import pickle
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from creor.agent.state.background_tasks import log_failure
from creor.protocol.base import ConfigError, CreorError, describe_error
from creor.sandbox.private_view import ViewLost

Handlers = Mapping[str, Callable[..., Any]]


class ChannelClosed(CreorError):
    def __init__(self) -> None:
        super().__init__(
            "The process that works in the draft has ended. The draft itself is kept, so try again."
        )


@dataclass(frozen=True)
class _Request:
    number: int | None  # This is None if no answer is wanted.
    method: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class _Response:
    number: int | None
    value: Any = None
    error: CreorError | None = None


@dataclass(frozen=True)
class _Withdrawal:
    number: int


class Channel:
    """Messages are handled in the order of their sending, on the event loop."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader = reader
        self._writer = writer
        self._handlers: Handlers = {}
        self._numbers = itertools.count()
        self._write_lock = threading.Lock()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int | None, asyncio.Task[None]] = {}
        self._closed: asyncio.Event | None = None

    @property
    def is_closed(self) -> bool:
        return self._closed is not None and self._closed.is_set()

    def answer_first_call(self, handler: Callable[..., Any]) -> bool:
        """Wait for one call and answer it, with no thread. Return whether it has succeeded."""
        try:
            request = pickle.load(self._reader)
        except EOFError:
            return False
        try:
            response = _Response(request.number, handler(*request.arguments))
        except Exception as error:
            response = _Response(request.number, error=_portable(error))
        self._send(response)
        return response.error is None

    def start(self, handlers: Handlers) -> None:
        self._handlers = handlers
        self._closed = asyncio.Event()
        loop = asyncio.get_running_loop()

        def read() -> None:
            with suppress(RuntimeError):  # The event loop has ended.
                with suppress(EOFError, pickle.UnpicklingError, OSError), self._reader:
                    while True:
                        loop.call_soon_threadsafe(self._receive, pickle.load(self._reader))
                loop.call_soon_threadsafe(self._end)

        threading.Thread(target=read, name="draft-channel", daemon=True).start()

    def notify(self, method: str, *arguments: Any) -> None:
        self._send(_Request(None, method, arguments))

    def call(self, method: str, *arguments: Any) -> "asyncio.Future[Any]":
        """Send the call at once. Cancelling the result cancels the work at the other end."""
        if self.is_closed:
            raise ChannelClosed
        number = next(self._numbers)
        answer = asyncio.get_running_loop().create_future()
        self._waiting[number] = answer

        def forget(_: object) -> None:
            del self._waiting[number]
            if answer.cancelled():
                self._send(_Withdrawal(number))

        answer.add_done_callback(forget)
        self._send(_Request(number, method, arguments))
        return answer

    def hang_up(self) -> None:
        with self._write_lock, suppress(OSError):
            self._writer.close()

    async def closed(self) -> None:
        """Wait until the other end has hung up, or has died."""
        assert self._closed
        await self._closed.wait()

    def _send(self, message: _Request | _Response | _Withdrawal) -> None:
        data = pickle.dumps(message)
        with self._write_lock, suppress(OSError, ValueError):  # The reader notices a dead peer.
            self._writer.write(data)
            self._writer.flush()

    def _receive(self, message: _Request | _Response | _Withdrawal) -> None:
        if isinstance(message, _Withdrawal):
            if task := self._answering.get(message.number):
                task.cancel()
        elif isinstance(message, _Response):
            self._take_response(message)
        elif message.number is None:
            self._handlers[message.method](*message.arguments)
        else:
            self._answering[message.number] = asyncio.create_task(self._answer(message))

    def _take_response(self, response: _Response) -> None:
        answer = self._waiting.get(response.number) if response.number is not None else None
        if answer is None or answer.done():
            return
        if response.error:
            answer.set_exception(response.error)
        else:
            answer.set_result(response.value)

    async def _answer(self, request: _Request) -> None:
        try:
            value = self._handlers[request.method](*request.arguments)
            if inspect.isawaitable(value):
                value = await value
            self._send(_Response(request.number, value))
        except Exception as error:
            self._send(_Response(request.number, error=_portable(error)))
        finally:
            del self._answering[request.number]

    def _end(self) -> None:
        assert self._closed
        self._closed.set()
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_exception(ChannelClosed())
        for task in self._answering.values():
            task.cancel()


def _portable(error: Exception) -> CreorError:
    """Return an error with the same text that is sure to survive pickling."""
    log_failure("Work in a draft", error)
    for kind in (ConfigError, ViewLost):
        if isinstance(error, kind):
            return kind(describe_error(error))
    return CreorError(describe_error(error))
