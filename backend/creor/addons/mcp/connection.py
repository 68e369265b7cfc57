"""One connection to an MCP server, from its start to its end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any, TypeVar

import httpx2
from mcp import ConnectionClosedError, MCPError, SessionNotFoundError, types
from mcp.client.client import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from pydantic import ValidationError

from creor import __version__
from creor.addons.mcp.base import (
    FormFiller,
    FormRequest,
    ListedPrompt,
    ListedTool,
    McpResult,
    McpServerSpec,
    McpServerState,
    ServerOffer,
)
from creor.addons.mcp.form_requests import FormRequests
from creor.addons.mcp.listing import list_all, repaired_tool
from creor.addons.mcp.results import result_from, result_of_call
from creor.addons.mcp.transports import ConnectionAttempt, McpTransports, describe_status
from creor.protocol.base import CreorError
from creor.util.text import plural

START_SECONDS = 120  # `npx` may have to download the server first.
_PROMPT_LIST_SECONDS = 5
T = TypeVar("T")
_logger = logging.getLogger(__name__)

# The SDK's log would only repeat the failures that it also raises.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class McpConnection:
    """Holds a connection open in `run`, while other tasks send requests over it.

    `on_offer` receives what the server offers once it is connected, and whenever that changes.
    `on_broken` is awaited when a request finds the connection broken, after which `run` returns.
    """

    def __init__(
        self,
        server: McpServerSpec,
        *,
        on_offer: Callable[[ServerOffer], None],
        on_broken: Callable[[], Awaitable[None]],
    ) -> None:
        self._server = server
        self._on_offer = on_offer
        self._on_broken = on_broken
        self._client: Client
        # This wakes `run` when one of the server's lists has changed, or the connection has failed.
        self._wake_up = asyncio.Event()
        self._failure: Exception | None = None
        self._transports = McpTransports(server)
        self._forms = FormRequests()
        self._warnings: list[str] = []

    async def run(self) -> tuple[McpServerState, str]:
        """Connect, and when the connection ends, return the server's state and the cause."""
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(START_SECONDS):
                    self._client = await self._connect(stack)
                    await self._list_offer()
                subscription = asyncio.create_task(self._subscribe_to_changes())
                stack.callback(subscription.cancel)
                await self._relist_until_failure()
        except Exception as error:
            if not self._failure:
                self._failure = _innermost(error)
        if isinstance(self._failure, AuthorizationRequiredError):
            return "needs sign-in", ""
        return "failed", self._describe_failure(self._failure)

    async def call(self, tool: str, arguments: dict[str, Any], fill_form: FormFiller) -> McpResult:
        async with self._forms.answered_by(fill_form):
            reply = await self._request(self._client.call_tool(tool, arguments))
        result = result_of_call(reply.content, reply.structured_content)
        result.is_error = bool(reply.is_error)
        return result

    async def resources(self) -> list[str]:
        """Return a line for each resource and each resource template."""
        client = self._client
        if not client.server_capabilities.resources:
            return []
        resources = await self._request(list_all(client.list_resources, "resources"))
        # Many servers have no templates, and say so with an error.
        with suppress(MCPError):
            resources += await list_all(client.list_resource_templates, "resource_templates")
        return [_describe_resource(resource) for resource in resources]

    async def read(self, uri: str) -> McpResult:
        result = await self._request(self._client.read_resource(uri))
        return result_from(result.contents)

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> McpResult:
        prompt = await self._request(self._client.get_prompt(name, arguments))
        blocks: list[Any] = []
        has_several_roles = len({message.role for message in prompt.messages}) > 1
        for message in prompt.messages:
            if has_several_roles:
                blocks.append(types.TextContent(text=f"[{message.role}]"))
            blocks.append(message.content)
        return result_from(blocks)

    async def _connect(self, stack: AsyncExitStack) -> Client:
        """Try each way to connect, for as long as the server turns the previous one down."""
        failures = []
        for attempt in self._transports.attempts():
            try:
                return await stack.enter_async_context(self._new_client(attempt))
            except Exception as error:
                cause = _innermost(error)
                if isinstance(cause, AuthorizationRequiredError):
                    raise
                failures.append(self._describe_failure(cause))
                if not isinstance(cause, MCPError):
                    break
        # Most remote servers have no SSE, so the failure of that fallback would explain nothing.
        raise CreorError(failures[0] if self._server.settings.url else failures[-1])

    def _new_client(self, attempt: ConnectionAttempt) -> Client:
        return Client(
            attempt.open_transport(),
            mode=attempt.mode,
            message_handler=self._on_message,
            elicitation_callback=self._on_form_request,
            elicitation_capabilities=types.ElicitationCapability(),  # This means forms only.
            middleware=[self._repair_tool_list],
            validate_tool_results=False,  # The call has had its effect, so any result is of use.
            client_info=types.Implementation(name="creor", version=__version__),
            cache=None,
        )

    async def _repair_tool_list(self, message: Any, call_next: Any) -> Any:
        """Mend the tools in a server's reply before the SDK validates it."""
        reply = await call_next(message)
        if message.method != "tools/list" or not isinstance(reply.get("tools"), list):
            return reply
        tools = [tool for tool in map(repaired_tool, reply["tools"]) if tool]
        if left_out := len(reply["tools"]) - len(tools):
            self._warnings.append(f"Left out: {plural(left_out, 'tool')} without a name.")
        return reply | {"tools": tools}

    async def _on_form_request(self, context: Any, params: Any) -> types.ElicitResult:
        answer = await self._forms.answer(FormRequest(params.message, params.requested_schema))
        return types.ElicitResult(action=answer.action, content=answer.values)

    async def _relist_until_failure(self) -> None:
        while True:
            await self._wake_up.wait()
            if self._failure:
                return
            self._wake_up.clear()
            await self._list_offer()

    async def _list_offer(self) -> None:
        self._warnings = []
        tools = await self._list_tools()
        prompts = await self._list_prompts()
        instructions = self._client.instructions or ""
        self._on_offer(ServerOffer(tools, prompts, instructions, self._warnings))

    async def _list_tools(self) -> list[ListedTool]:
        if not self._client.server_capabilities.tools:
            return []
        return [
            ListedTool(
                tool.name,
                tool.description,
                tool.input_schema,
                only_reads=tool.annotations.read_only_hint,
            )
            for tool in await list_all(self._client.list_tools, "tools")
        ]

    async def _list_prompts(self) -> list[ListedPrompt]:
        """List the prompts. A server that fails at this still gets to offer its tools."""
        if not self._client.server_capabilities.prompts:
            return []
        try:
            async with asyncio.timeout(_PROMPT_LIST_SECONDS):
                prompts = await list_all(self._client.list_prompts, "prompts")
        except (MCPError, ValidationError, TimeoutError) as error:
            cause = str(error).partition("\n")[0] or "It did not answer in time"
            self._warnings.append(f"Its prompts could not be listed. {cause}.")
            return []
        return [_listed_prompt(prompt) for prompt in prompts]

    async def _on_message(self, message: object) -> None:
        changes = (types.ToolListChangedNotification, types.PromptListChangedNotification)
        if isinstance(message, changes):
            self._wake_up.set()

    async def _subscribe_to_changes(self) -> None:
        """Ask to be told of changes to the lists, which newer servers tell only on request."""
        try:
            listening = self._client.listen(tools_list_changed=True, prompts_list_changed=True)
            async with listening as changes:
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
        if isinstance(error, httpx2.HTTPStatusError):
            return describe_status(error.response)  # Its text holds the URL, which may hold a key.
        description = str(error)
        if isinstance(error, MCPError) and self._transports.refusal:
            description = f"{self._transports.refusal}: {description}"
        last_line = self._transports.last_stderr_line()
        if isinstance(error, ConnectionClosedError) and last_line:
            description += f"; it last said: {last_line}"
        return description[:1_000] or type(error).__name__


def _innermost(error: Exception) -> Exception:
    """Unwrap an error from the exception groups that the SDK's task groups put around it."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


def _listed_prompt(prompt: types.Prompt) -> ListedPrompt:
    arguments = prompt.arguments or []
    return ListedPrompt(
        name=prompt.name,
        description=prompt.description or "",
        arguments=[argument.name for argument in arguments],
        required=[argument.name for argument in arguments if argument.required],
    )


def _describe_resource(resource: Any) -> str:
    address = getattr(resource, "uri", None) or resource.uri_template
    return f"{address} {resource.name}: {resource.description or ''}"
