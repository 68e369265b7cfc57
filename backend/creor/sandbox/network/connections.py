"""Accepts TCP connections, and copies bytes between two of them."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

# Each connection takes two of Creor's file descriptors, and a process often has only 1,024.
MAX_CONNECTIONS = 300
LOOPBACK_ADDRESSES = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
CHUNK_BYTES = 2**16


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


Handler = Callable[[Stream], Awaitable[None]]


class Acceptor:
    """Serves listening sockets, and ends all of their connections when it is closed."""

    def __init__(self) -> None:
        self._connections: set[asyncio.Task[None]] = set()

    async def serve(self, bound: socket.socket, handle: Handler) -> asyncio.Server:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if len(self._connections) >= MAX_CONNECTIONS:
                writer.transport.abort()
                return
            task = asyncio.create_task(_handle_and_close(handle, Stream(reader, writer)))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)

        return await asyncio.start_server(accept, sock=bound, backlog=MAX_CONNECTIONS)

    async def close(self) -> None:
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)


async def relay(one: Stream, other: Stream) -> None:
    """Copy in both directions until both have ended, or until either side fails."""
    copies = [asyncio.create_task(copy(one, other)), asyncio.create_task(copy(other, one))]
    try:
        await asyncio.gather(*copies)
    finally:
        for task in copies:
            task.cancel()
        one.writer.close()
        other.writer.close()


async def copy(source: Stream, target: Stream) -> None:
    """Pass on what `source` sends, and then the fact that it will send no more."""
    while data := await source.reader.read(CHUNK_BYTES):
        target.writer.write(data)
        await target.writer.drain()
    if target.writer.can_write_eof():
        target.writer.write_eof()
    else:  # TLS cannot close one direction alone.
        target.writer.close()


async def _handle_and_close(handle: Handler, stream: Stream) -> None:
    try:
        with suppress(OSError):  # Either side may hang up at any time.
            await handle(stream)
    finally:
        stream.writer.close()
