"""The HTTP proxy through which sandboxed commands reach hosts.

It tunnels HTTPS without reading it. A connection leads to one host, which is judged first. So a
connection for plain HTTP carries only one request, since the next could name another host.
"""

import asyncio
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Protocol
from urllib.parse import urlsplit

import h11

from creor.sandbox.network.connections import CHUNK_BYTES, Stream, copy, relay
from creor.sandbox.network.upstream import open_tunnel, users_proxy_for
from creor.util.hosts import HostAndPort, parse_endpoint

_HEADERS_FOR_THIS_HOP = (b"host", b"connection", b"proxy-connection", b"proxy-authorization")
_REQUEST_SECONDS = 60


class HostPolicy(Protocol):
    """Decides for the command that uses the proxy."""

    async def refusal(self, endpoint: HostAndPort) -> str | None:
        """Return why the command may not connect, or None if it may. This may ask the user."""

    def note_failure(self, endpoint: HostAndPort, cause: str) -> None:
        """Learn that an allowed host could not be reached. Few programs show a proxy's reason."""


class ProxyConnection:
    """Serves one connection of a command."""

    def __init__(
        self,
        client: Stream,
        policy: HostPolicy,
        connect_inside: Callable[[int], Awaitable[Stream | None]],
    ) -> None:
        self._client = client
        self._policy = policy
        self._connect_inside = connect_inside
        self._parser = h11.Connection(h11.SERVER)

    async def serve(self) -> None:
        try:
            async with asyncio.timeout(_REQUEST_SECONDS):
                request = await self._next_event()
            if not isinstance(request, h11.Request):
                return
            endpoint = _endpoint_of(request)
        except (h11.ProtocolError, ValueError) as error:
            self._answer(HTTPStatus.BAD_REQUEST, f"The request is not valid. {error}")
            return

        # A program that ignores NO_PROXY comes here even for a server inside the sandbox.
        server = await self._connect_inside(endpoint.port) if endpoint.is_local else None
        if server:
            await self._pass_on(server, _request_for_the_host(request))
        elif refusal := await self._policy.refusal(endpoint):
            self._answer(HTTPStatus.FORBIDDEN, refusal)
        else:
            await self._connect_and_pass_on(request, endpoint)

    async def _connect_and_pass_on(self, request: h11.Request, endpoint: HostAndPort) -> None:
        is_tunnel = request.method == b"CONNECT"
        outgoing: h11.Request | None
        try:
            proxy = users_proxy_for(endpoint, "https" if is_tunnel else "http")
            # Many proxies tunnel only to port 443, so plain HTTP goes to them as a request.
            if proxy and proxy.speaks_http and not is_tunnel:
                server = await proxy.connect()
                outgoing = _rewritten(request, request.target, proxy.headers())
            else:
                server = await open_tunnel(endpoint, proxy)
                outgoing = _request_for_the_host(request)
        except OSError as error:
            cause = str(error) or "It did not answer in time."
            self._policy.note_failure(endpoint, cause)
            self._answer(HTTPStatus.BAD_GATEWAY, f"{endpoint} could not be reached. {cause}")
            return
        await self._pass_on(server, outgoing)

    async def _pass_on(self, server: Stream, outgoing: h11.Request | None) -> None:
        """Send the request and return its answer. Without a request, open a tunnel."""
        if outgoing is None:
            self._client.writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            server.writer.write(self._parser.trailing_data[0])
            await relay(self._client, server)
            return
        sending = asyncio.create_task(self._send_request(outgoing, server))
        try:
            await copy(server, self._client)
        finally:
            sending.cancel()
            server.writer.close()

    async def _send_request(self, request: h11.Request, server: Stream) -> None:
        """Send one request with its body. Hang up if the client goes on to another."""
        encoder = h11.Connection(h11.CLIENT)
        event: h11.Event = request
        try:
            while True:
                server.writer.write(encoder.send(event) or b"")
                await server.writer.drain()
                if isinstance(event, h11.EndOfMessage):
                    break
                event = await self._next_event()
            if not await self._client.reader.read(1):
                return
        except (h11.ProtocolError, OSError):
            pass
        server.writer.close()

    async def _next_event(self) -> h11.Event:
        while not isinstance(event := self._parser.next_event(), h11.Event):
            self._parser.receive_data(await self._client.reader.read(CHUNK_BYTES))
        return event

    def _answer(self, status: HTTPStatus, text: str) -> None:
        body = f"Creor's sandbox: {text}\n".encode()
        head = (
            f"HTTP/1.1 {status.value} {status.phrase}\r\n"
            "Content-Type: text/plain; charset=utf-8\r\n"
            f"Content-Length: {len(body)}\r\n"
            "Connection: close\r\n\r\n"
        )
        self._client.writer.write(head.encode() + body)


def _endpoint_of(request: h11.Request) -> HostAndPort:
    target = request.target.decode()
    if request.method == b"CONNECT":
        return parse_endpoint(target, default_port=443)
    url = urlsplit(target)
    if url.scheme != "http":
        raise ValueError("This proxy takes CONNECT, or a whole URL that starts with http://.")
    return parse_endpoint(url.netloc, default_port=80)


def _request_for_the_host(request: h11.Request) -> h11.Request | None:
    """Return the request as its host expects it. A tunnel has none."""
    if request.method == b"CONNECT":
        return None
    url = urlsplit(request.target)
    path = url.path or b"/"
    if url.query:
        path += b"?" + url.query
    return _rewritten(request, path, more_headers=[])


def _rewritten(
    request: h11.Request, target: bytes, more_headers: list[tuple[bytes, bytes]]
) -> h11.Request:
    headers = [(b"Host", urlsplit(request.target).netloc), (b"Connection", b"close")]
    for name, value in request.headers.raw_items():
        if name.lower() not in _HEADERS_FOR_THIS_HOP:
            headers.append((name, value))
    return h11.Request(method=request.method, target=target, headers=headers + more_headers)
