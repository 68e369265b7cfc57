import asyncio
import importlib
from dataclasses import replace

from creor.addons.mcp.servers import Answer, McpServer, RemoteTool, with_plain_signs
from creor.protocol.events import Notification
from creor.tools.base import Context
from creor.tools.outside.base import OpenParams, OutsideTool
from creor.tools.result import Result
from creor.util.text import plural


def result_of(answer: Answer) -> Result:
    text = answer.text or "[No output.]"
    summary = (
        plural(len(answer.images), "image")
        if answer.images
        else text.strip().partition("\n")[0][:80]
    )
    return Result(text, summary, "error" if answer.is_error else "ok", images=answer.images)


class McpTool(OutsideTool):
    def __init__(self, server: McpServer, tool: RemoteTool) -> None:
        super().__init__(
            tool.name, f"{server.name}: {tool.own_name[:80]}", tool.description, tool.schema
        )
        self._server, self._own_name = server, tool.own_name
        own = f"{server.name}__{tool.own_name}"
        self.use = replace(self.use, aliases=(own, with_plain_signs(own)))

    async def run(self, params: OpenParams, context: Context) -> Result:
        connection = await self._server.connection()
        return result_of(await connection.call(self._own_name, self.arguments(params)))


class Authenticate(OutsideTool):
    is_timed = False  # the SDK gives the user five minutes

    def __init__(self, server: McpServer) -> None:
        description = f"Have the user sign in to {server.name} in their browser, to get its tools."
        super().__init__(
            f"mcp__{server.name}__authenticate", f"Sign in to {server.name}", description, {}
        )
        self._server = server

    def label(self, params: OpenParams) -> str:
        return self._server.settings.url or ""

    async def run(self, params: OpenParams, context: Context) -> Result:
        def show(url: str) -> None:
            context.services.session.record(
                Notification(text=f"Sign in to {self._server.name}.", url=url)
            )

        oauth = await asyncio.to_thread(importlib.import_module, "creor.addons.mcp.oauth")
        await oauth.sign_in(self._server, show)
        await self._server.connection()
        return Result(f"Signed in. {self._server.describe()}.", "signed in")
