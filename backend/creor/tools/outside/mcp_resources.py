"""The `mcp_resources` tool, which lists and reads the resources of an MCP server."""

from pydantic import Field

from creor.addons.mcp.servers import McpServer
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.tools.base import ActingTool, Context, Params
from creor.tools.outside.mcp import result_of
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace


class McpResourcesParams(Params):
    server: str
    uri: str = Field("", description="Omit it to list the resources")


class McpResources(ActingTool[McpResourcesParams]):
    name = "mcp_resources"
    title = "Resource"
    description = "List an MCP server's resources, or read one."
    limits = "It lists up to 1,000 resources. It is offered only if there is an MCP server."
    params = McpResourcesParams

    def __init__(self, servers: dict[str, McpServer] | None = None) -> None:
        self._servers = servers or {}

    def effects(self, params: McpResourcesParams, workspace: Workspace) -> list[Effect]:
        if params.server not in self._servers:
            raise CreorError(
                f"There is no such server. The MCP servers are {', '.join(self._servers)}."
            )
        return [UseTool(params.server)]

    def label(self, params: McpResourcesParams) -> str:
        return f"{params.server} {params.uri}".strip()

    async def run(self, params: McpResourcesParams, context: Context) -> Result:
        connection = await self._servers[params.server].connection()
        if params.uri:
            return result_of(await connection.read(params.uri))
        lines = await connection.resources()
        text = "\n".join(lines) or "The server has no resources."
        return Result(text, plural(len(lines), "resource"))
