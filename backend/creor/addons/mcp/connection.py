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
from creor.addons.mcp.base import ListedTool, McpResult, McpServerSpec, McpServerState
from creor.config.schema import VARIABLE
from creor.protocol.base import CreorError
from creor.protocol.images import MAX_IMAGE_BYTES, Image, image_from
from creor.util.addresses import is_loopback

START_SECONDS = 120  # `npx` may have to download the server first.
MAX_LISTED = 1_000
_MAX_IMAGES = 8
_STDERR_TAIL_BYTES = 300
T = TypeVar("T")
_logger = logging.getLogger(__name__)

# The SDK's log would only repeat the failures that it also raises.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class McpConnection:
    """Holds a connection open in `run`, while other tasks send requests over it.

    `on_tools` receives the server's tools once it is connected, and whenever they change.
    `on_broken` is awaited when a request finds the connection broken, after which `run` returns.
    """

    def __init__(
        self,
        server: McpServerSpec,
        *,
        on_tools: Callable[[list[ListedTool]], None],
        on_broken: Callable[[], Awaitable[None]],
    ) -> None:
        self._server = server
        self._on_tools = on_tools
        self._on_broken = on_broken
        self._client: Client
        # This wakes `run` when the list of tools has changed, or the connection has failed.
        self._wake_up = asyncio.Event()
        self._failure: Exception | None = None
        self._stderr_log = server.home.folder_for("mcp", server.root) / f"{server.name}.log"

    async def run(self) -> tuple[McpServerState, str]:
        """Connect, and when the connection ends, return the server's state and the cause."""
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(START_SECONDS):
                    self._client = await stack.enter_async_context(self._connect())
                    await self._list_tools()
                subscription = asyncio.create_task(self._subscribe_to_tool_changes())
                stack.callback(subscription.cancel)
                await self._relist_tools_until_failure()
        except Exception as error:
            if not self._failure:
                self._failure = _innermost(error)
        if isinstance(self._failure, AuthorizationRequiredError):
            return "needs sign-in", ""
        return "failed", self._describe_failure(self._failure)

    async def call(self, tool: str, arguments: dict[str, Any]) -> McpResult:
        result = await self._request(self._client.call_tool(tool, arguments))
        answer = _answer_from(result.content)
        if not result.content and result.structured_content is not None:
            answer.text = json.dumps(result.structured_content, ensure_ascii=False)
        answer.is_error = bool(result.is_error)
        return answer

    async def resources(self) -> list[str]:
        """Return a line for each resource and each resource template."""
        client = self._client
        if not client.server_capabilities.resources:
            return []
        resources = await self._request(_list_all(client.list_resources, "resources"))
        # Many servers have no templates, and say so with an error.
        with suppress(MCPError):
            resources += await _list_all(client.list_resource_templates, "resource_templates")
        return [_describe_resource(resource) for resource in resources]

    async def read(self, uri: str) -> McpResult:
        result = await self._request(self._client.read_resource(uri))
        return _answer_from(result.contents)

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Client]:
        settings = self._server.settings
        async with AsyncExitStack() as stack:
            if settings.url:
                http_client = httpx2.AsyncClient(
                    headers=self._expand_variables(settings.headers),
                    auth=oauth.auth_for(self._server),
                    timeout=httpx2.Timeout(30, read=None),
                    trust_env=not is_loopback(settings.url),
                )
                await stack.enter_async_context(http_client)
                transport = streamable_http_client(settings.url, http_client=http_client)
            else:
                program, *arguments = settings.command
                parameters = StdioServerParameters(
                    command=program,
                    args=arguments,
                    env=self._expand_variables(settings.environment),
                    cwd=self._server.root,
                )
                stderr = stack.enter_context(self._stderr_log.open("w"))
                transport = stdio_client(parameters, stderr)
            client = Client(
                transport,
                message_handler=self._on_message,
                client_info=types.Implementation(name="creor", version=__version__),
                cache=None,
            )
            yield await stack.enter_async_context(client)

    def _expand_variables(self, values: dict[str, str]) -> dict[str, str]:
        """Replace each reference to an environment variable with that variable's value."""

        def value_of(reference: re.Match[str]) -> str:
            variable = reference[1]
            if variable in self._server.hidden_variables:
                raise CreorError(f"{variable} is a provider's key, and goes to no MCP server")
            if variable not in os.environ:
                raise CreorError(f"the variable {variable} is not set")
            return os.environ[variable]

        return {name: VARIABLE.sub(value_of, text) for name, text in values.items()}

    async def _relist_tools_until_failure(self) -> None:
        while True:
            await self._wake_up.wait()
            if self._failure:
                return
            self._wake_up.clear()
            await self._list_tools()

    async def _list_tools(self) -> None:
        tools = []
        if self._client.server_capabilities.tools:
            tools = await _list_all(self._client.list_tools, "tools")
        self._on_tools(
            [
                ListedTool(
                    tool.name,
                    tool.description or "",
                    tool.input_schema,
                    only_reads=bool(tool.annotations and tool.annotations.read_only_hint),
                )
                for tool in tools
            ]
        )

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._wake_up.set()

    async def _subscribe_to_tool_changes(self) -> None:
        """Ask to be told of changes to the tools, which newer servers tell only on request."""
        try:
            async with self._client.listen(tools_list_changed=True) as changes:
                async for _ in changes:
                    self._wake_up.set()
        except Exception:
            # This is usually harmless: older servers refuse, and send their changes anyway.
            _logger.info("The subscription to %s ended", self._server.name, exc_info=True)

    async def _request(self, request: Awaitable[T]) -> T:
        """Await a request, and end the connection if its failure shows that to be broken."""
        try:
            return await request
        except Exception as error:
            cause = _innermost(error)
            if isinstance(cause, ConnectionClosedError | SessionNotFoundError | OAuthError):
                self._failure = cause
                self._wake_up.set()
                await self._on_broken()
            description = self._describe_failure(cause)
            raise CreorError(f"{self._server.name} failed: {description}") from error

    def _describe_failure(self, error: BaseException | None) -> str:
        if isinstance(error, TimeoutError):
            return "it did not start in time"
        description = str(error)
        if isinstance(error, ConnectionClosedError) and (last_line := self._last_stderr_line()):
            description += f"; it last said: {last_line}"
        return description[:1_000] or type(error).__name__

    def _last_stderr_line(self) -> str:
        with suppress(OSError), self._stderr_log.open("rb") as log:
            log.seek(max(self._stderr_log.stat().st_size - _STDERR_TAIL_BYTES, 0))
            return log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return ""


def _innermost(error: Exception) -> Exception:
    """Unwrap an error from the exception groups that the SDK's task groups put around it."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


async def _list_all(list_page: Callable[..., Awaitable[Any]], attribute: str) -> list[Any]:
    """Collect the items that each page of a listing holds in `attribute`, up to the limit."""
    items: list[Any] = []
    cursor = None
    for _ in range(MAX_LISTED):  # This ends even if a server sends empty pages forever.
        page = await list_page(cursor=cursor)
        items += getattr(page, attribute)
        cursor = page.next_cursor
        if not cursor or len(items) >= MAX_LISTED:
            break
    return items[:MAX_LISTED]


def _describe_resource(resource: Any) -> str:
    address = getattr(resource, "uri", None) or resource.uri_template
    return f"{address} {resource.name}: {resource.description or ''}"


def _answer_from(blocks: list[Any]) -> McpResult:
    """Convert MCP content blocks, or the contents of a resource, to text and images."""
    texts: list[str] = []
    images: list[Image] = []
    for block in blocks:
        content = getattr(block, "resource", block)  # A block may embed a resource.
        text = getattr(content, "text", None)
        base64_data = getattr(content, "data", None) or getattr(content, "blob", None)
        if text is not None:
            texts.append(text)
        elif not base64_data:
            texts.append(f"[A resource for mcp_resources to read: {getattr(content, 'uri', '')}]")
        elif len(images) < _MAX_IMAGES and (image := image_from(base64_data)):
            images.append(image)
            texts.append("[An image is attached.]")
        else:
            media_type = content.mime_type or "binary data"
            size = len(base64_data) * 3 // 4
            texts.append(
                f"[Left out: {media_type} of {size:,} bytes. "
                f"Only images up to {MAX_IMAGE_BYTES:,} bytes are passed on.]"
            )
    return McpResult("\n".join(texts), images)
