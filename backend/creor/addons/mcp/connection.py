"""One connection to an MCP server, from its start to its end."""

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar

import httpx2
from mcp import ConnectionClosedError, MCPError, SessionNotFoundError, types
from mcp.client.client import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from creor import __version__
from creor.addons.mcp import oauth
from creor.addons.mcp.servers import Answer, McpServer, State
from creor.config.schema import VARIABLE
from creor.protocol.base import CreorError
from creor.protocol.images import MAX_IMAGE_BYTES, Image, image_from
from creor.util.addresses import is_loopback

START_SECONDS = 120  # `npx` may have to download it first
MAX_LISTED = 1_000
T = TypeVar("T")

logging.getLogger("mcp").setLevel(logging.CRITICAL)  # its failures come as exceptions too


class McpConnection:
    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._client: Client
        self._is_stale = asyncio.Event()  # its list of tools
        self._failure: Exception | None = None
        folder = server.home.folder_for("mcp", server.root)
        self._log = folder / f"{server.name}.log"

    async def run(self) -> tuple[State, str]:
        """Ends when the connection does, with how it stands then."""
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(START_SECONDS):
                    self._client = await stack.enter_async_context(self._opened())
                    await self._list_tools()
                listening = asyncio.create_task(self._listen())
                stack.callback(listening.cancel)
                while await self._is_stale.wait() and not self._failure:
                    self._is_stale.clear()
                    await self._list_tools()
        except Exception as error:
            self._failure = self._failure or _innermost(error)
        if isinstance(self._failure, AuthorizationRequiredError):
            return "needs sign-in", ""
        return "failed", self._cause(self._failure)

    async def call(self, tool: str, arguments: dict[str, Any]) -> Answer:
        result = await self._guarded(self._client.call_tool(tool, arguments))
        answer = _answer(result.content)
        if not result.content and result.structured_content is not None:
            answer.text = json.dumps(result.structured_content, ensure_ascii=False)
        answer.is_error = bool(result.is_error)
        return answer

    async def resources(self) -> list[str]:
        client = self._client
        if not client.server_capabilities.resources:
            return []
        found = await self._guarded(_all(client.list_resources, "resources"))
        with suppress(MCPError):  # many servers have no templates, and say so by an error
            found += await _all(client.list_resource_templates, "resource_templates")
        return [
            f"{getattr(r, 'uri', None) or r.uri_template} {r.name}: {r.description or ''}"
            for r in found
        ]

    async def read(self, uri: str) -> Answer:
        return _answer((await self._guarded(self._client.read_resource(uri))).contents)

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[Client]:
        server, settings = self._server, self._server.settings
        async with AsyncExitStack() as stack:
            if settings.url:
                http = httpx2.AsyncClient(
                    headers=self._expanded(settings.headers),
                    auth=oauth.tokens_for(server),
                    timeout=httpx2.Timeout(30, read=None),
                    trust_env=not is_loopback(settings.url),
                )
                await stack.enter_async_context(http)
                transport = streamable_http_client(settings.url, http_client=http)
            else:
                program, *arguments = settings.command
                variables = self._expanded(settings.environment)
                how = StdioServerParameters(
                    command=program, args=arguments, env=variables, cwd=server.root
                )
                transport = stdio_client(how, stack.enter_context(self._log.open("w")))
            info = types.Implementation(name="creor", version=__version__)
            client = Client(transport, message_handler=self._take, client_info=info, cache=None)
            yield await stack.enter_async_context(client)

    def _expanded(self, texts: dict[str, str]) -> dict[str, str]:
        def value(found: re.Match[str]) -> str:
            if found[1] in self._server.hidden_variables:
                raise CreorError(f"{found[1]} is a provider's key, and goes to no MCP server")
            if found[1] not in os.environ:
                raise CreorError(f"the variable {found[1]} is not set")
            return os.environ[found[1]]

        return {name: VARIABLE.sub(value, text) for name, text in texts.items()}

    async def _list_tools(self) -> None:
        client = self._client
        tools = await _all(client.list_tools, "tools") if client.server_capabilities.tools else []
        self._server.take_tools([(t.name, t.description or "", t.input_schema) for t in tools])

    async def _take(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._is_stale.set()

    async def _listen(self) -> None:
        """Newer servers tell of changes only those who ask. Older ones refuse, and tell anyway."""
        with suppress(Exception):
            async with self._client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    self._is_stale.set()

    async def _guarded(self, request: Awaitable[T]) -> T:
        try:
            return await request
        except Exception as error:
            cause = _innermost(error)
            if isinstance(cause, ConnectionClosedError | SessionNotFoundError | OAuthError):
                self._failure, self._server.state = cause, "failed"
                self._is_stale.set()
                await self._server.ended()
            raise CreorError(f"{self._server.name} failed: {self._cause(cause)}") from error

    def _cause(self, error: BaseException | None) -> str:
        cause = "it did not start in time" if isinstance(error, TimeoutError) else str(error)
        with suppress(OSError), self._log.open("rb") as log:
            log.seek(max(self._log.stat().st_size - 300, 0))
            last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            cause += f"; it last said: {last}" * bool(
                last and isinstance(error, ConnectionClosedError)
            )
        return cause[:1_000] or type(error).__name__


def _innermost(error: Exception) -> Exception:
    return _innermost(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


async def _all(list_page: Callable[..., Awaitable[Any]], key: str) -> list[Any]:
    found, cursor = list[Any](), None
    for _ in range(MAX_LISTED):
        page = await list_page(cursor=cursor)
        found += getattr(page, key)
        if not (cursor := page.next_cursor) or len(found) >= MAX_LISTED:
            break
    return found[:MAX_LISTED]


def _answer(blocks: list[Any]) -> Answer:
    texts, images = list[str](), list[Image]()
    for block in (getattr(each, "resource", each) for each in blocks):
        encoded = getattr(block, "data", None) or getattr(block, "blob", None)
        if (text := getattr(block, "text", None)) is not None:
            texts.append(text)
        elif not encoded:
            texts.append(f"[A resource for mcp_resources to read: {getattr(block, 'uri', '')}]")
        elif len(images) < 8 and (image := image_from(encoded)):
            images.append(image)
            texts.append("[An image, attached.]")
        else:
            kind, size = block.mime_type or "binary data", len(encoded) * 3 // 4
            limit = f"Only images up to {MAX_IMAGE_BYTES:,} bytes are passed on."
            texts.append(f"[Left out: {kind} of {size:,} bytes. {limit}]")
    return Answer("\n".join(texts), images)
