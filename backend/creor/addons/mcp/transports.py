"""The ways to reach an MCP server: a process, Streamable HTTP, and the older HTTP with SSE."""

import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, Literal, NamedTuple

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from creor.addons.mcp import oauth
from creor.addons.mcp.base import McpServerSpec
from creor.addons.mcp.proxy_transport import ProxyTransport
from creor.addons.mcp.supervisor import supervised
from creor.addons.mcp.variables import expanded_settings, inherited_variables
from creor.protocol.base import CreorError

_STDERR_TAIL_BYTES = 300


class ConnectionAttempt(NamedTuple):
    open_transport: Callable[[], AbstractAsyncContextManager[Any]]
    # "auto" first asks whether the server speaks the newest protocol. "legacy" does not ask.
    mode: Literal["auto", "legacy"]


class McpTransports:
    """Opens the transports to one server, and keeps what may explain their failure."""

    def __init__(self, server: McpServerSpec) -> None:
        self._server = server
        self._stderr_log = server.home.folder_for("mcp", server.root) / f"{server.name}.log"
        self.refusal = ""  # This is the HTTP status of the last message, if it was refused.

    def attempts(self) -> list[ConnectionAttempt]:
        """Return the ways to connect, in the order in which to try them."""
        settings = self._server.settings
        if not settings.url:
            # Some servers exit unless their first request is `initialize`.
            return [
                ConnectionAttempt(self._stdio, "auto"),
                ConnectionAttempt(self._stdio, "legacy"),
            ]
        over_sse = ConnectionAttempt(self._sse, "legacy")
        if settings.type == "sse":
            return [over_sse]
        return [ConnectionAttempt(self._streamable_http, "auto"), over_sse]

    def last_stderr_line(self) -> str:
        with suppress(OSError), self._stderr_log.open("rb") as log:
            log.seek(max(self._stderr_log.stat().st_size - _STDERR_TAIL_BYTES, 0))
            return log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return ""

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        settings = expanded_settings(self._server)
        folder = self._server.root / (settings.cwd or "")
        if not folder.is_dir():
            raise CreorError(f"its `cwd`, {folder}, is not a folder")
        _check_is_installed(settings.command[0], settings.environment.get("PATH"))
        program, *arguments = supervised(settings.argv)
        parameters = StdioServerParameters(
            command=program,
            args=arguments,
            env=inherited_variables(self._server) | settings.environment,
            cwd=folder,
        )
        with self._stderr_log.open("w") as stderr:
            async with stdio_client(parameters, stderr) as streams:
                yield streams

    @asynccontextmanager
    async def _streamable_http(self) -> AsyncIterator[Any]:
        url, client = self._http_client()
        async with client, streamable_http_client(url, http_client=client) as streams:
            yield streams

    def _sse(self) -> AbstractAsyncContextManager[Any]:
        url, client = self._http_client()
        return sse_client(url, httpx_client_factory=lambda *_, **__: client)

    def _http_client(self) -> tuple[str, httpx2.AsyncClient]:
        """Return the server's address, and a client that signs the requests to it."""
        settings = expanded_settings(self._server)
        assert settings.url
        client = httpx2.AsyncClient(
            headers=settings.headers,
            auth=oauth.auth_for(self._server),
            timeout=httpx2.Timeout(30, read=None),
            transport=ProxyTransport(),
            trust_env=False,
            event_hooks={"response": [self._note_refusal]},
        )
        return settings.url, client

    async def _note_refusal(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.refusal = describe_status(response) if response.is_error else ""


def describe_status(response: httpx2.Response) -> str:
    return f"HTTP {response.status_code} {response.reason_phrase}".strip()


def _check_is_installed(program: str, search_path: str | None) -> None:
    is_bare_name = not os.path.dirname(program)
    if is_bare_name and not shutil.which(program, path=search_path):
        raise CreorError(
            f"the program `{program}` is not on the PATH. Install it, or give its path"
        )
