"""The tools of an MCP server, and the tool that signs in to one."""

import asyncio
import importlib
from dataclasses import replace

from creor.addons.mcp.base import McpResult
from creor.addons.mcp.servers import McpServer, RemoteTool, sanitize_tool_name
from creor.protocol.events import Notification
from creor.tools.base import Context
from creor.tools.outside.base import OpenParams, OutsideTool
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
    def __init__(self, server: McpServer, tool: RemoteTool) -> None:
        super().__init__(
            name=tool.name,
            title=f"{server.name}: {tool.own_name[:_MAX_LABEL_CHARS]}",
            description=tool.description,
            schema=tool.schema,
        )
        self._server = server
        self._name_on_server = tool.own_name
        # The model's name for the tool may differ from the server's, and a rule may use either.
        original_name = f"{server.name}__{tool.own_name}"
        aliases = (original_name, sanitize_tool_name(original_name))
        self.use = replace(self.use, aliases=aliases, only_reads=tool.only_reads)

    async def run(self, params: OpenParams, context: Context) -> Result:
        connection = await self._server.connection()
        return result_of(await connection.call(self._name_on_server, self.arguments(params)))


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
