"""The tools of an MCP server, and the tool that signs in to one."""

import asyncio
import importlib
from dataclasses import replace

from creor.addons.mcp.base import FormAnswer, FormRequest, McpResult
from creor.addons.mcp.servers import McpServer, RemoteTool, sanitize_tool_name
from creor.protocol.events import Notice, Notification
from creor.tools.base import Context
from creor.tools.outside.base import OpenParams, OutsideTool
from creor.tools.outside.mcp_forms import fill_form
from creor.tools.result import Result
from creor.util.text import plural

_MAX_LABEL_CHARS = 80


def result_of(answer: McpResult) -> Result:
    """Turn an MCP server's answer into the result of a call."""
    text = answer.text or "[No output.]"
    if answer.images:
        summary = plural(len(answer.images), "image")
    else:
        first_line = text.strip().partition("\n")[0]
        summary = first_line[:_MAX_LABEL_CHARS]
    return Result(text, summary, status="error" if answer.is_error else "ok", images=answer.images)


class McpTool(OutsideTool):
    is_timed = False  # `run` keeps the time itself, and stops the clock while a form is open.

    def __init__(self, server: McpServer, tool: RemoteTool, *, shows_forms: bool) -> None:
        super().__init__(
            name=tool.name,
            title=f"{server.name}: {tool.own_name[:_MAX_LABEL_CHARS]}",
            description=tool.description,
            schema=tool.schema,
        )
        self._server = server
        self._shows_forms = shows_forms
        self._name_on_server = tool.own_name
        # The model's name for the tool may differ from the server's, and a rule may use either.
        original_name = f"{server.name}__{tool.own_name}"
        aliases = (original_name, sanitize_tool_name(original_name))
        self.use = replace(self.use, aliases=aliases, only_reads=tool.only_reads)

    async def run(self, params: OpenParams, context: Context) -> Result:
        seconds = context.services.session.gate.config.timeouts.tool_seconds
        time_limit = asyncio.timeout(seconds)

        async def ask_off_the_clock(request: FormRequest) -> FormAnswer:
            time_limit.reschedule(None)
            try:
                return await self._ask(request, context)
            finally:
                time_limit.reschedule(asyncio.get_running_loop().time() + seconds)

        async with time_limit:
            connection = await self._server.connection()
            arguments = self.arguments(params)
            answer = await connection.call(self._name_on_server, arguments, ask_off_the_clock)
        return result_of(answer)

    async def _ask(self, request: FormRequest, context: Context) -> FormAnswer:
        name = self._server.name
        if self._shows_forms and context.services.user.can_ask:
            answer = await fill_form(context.services.user, name, request)
            cause = "the answers did not fit it"
        else:
            answer = FormAnswer("cancel")
            cause = "this session cannot ask questions"
        if answer.action == "cancel":
            text = f"The form of the MCP server {name} was cancelled, because {cause}."
            context.services.session.record(Notice(text=text))
        return answer


class Authenticate(OutsideTool):
    """Signs the user in to an MCP server that asks for OAuth."""

    is_timed = False  # The MCP SDK has its own limit: it gives the user five minutes.

    def __init__(self, server: McpServer) -> None:
        super().__init__(
            name=f"mcp__{server.name}__authenticate",
            title=f"Sign in to {server.name}",
            description=(
                f"Have the user sign in to {server.name} in their browser, to get its tools."
            ),
            schema={},
        )
        self._server = server

    def label(self, params: OpenParams) -> str:
        return self._server.settings.url or ""

    async def run(self, params: OpenParams, context: Context) -> Result:
        def show_link(url: str) -> None:
            notification = Notification(text=f"Sign in to {self._server.name}.", url=url)
            context.services.session.record(notification)

        # The import is slow, so it waits until now, and runs off the event loop.
        oauth = await asyncio.to_thread(importlib.import_module, "creor.addons.mcp.oauth")
        await oauth.sign_in(self._server, show_link)
        await self._server.connection()
        return Result(f"Signed in. {self._server.describe()}.", "signed in")
