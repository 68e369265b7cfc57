"""The `tool_search` tool, which loads tools that the first request does not carry."""

from pydantic import Field

from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result


class ToolSearchParams(Params):
    query: str = Field(max_length=1_000, description="Tool names, or a few keywords")


class ToolSearch(ActingTool[ToolSearchParams]):
    name = "tool_search"
    title = "Find tools"
    description = "Load more tools."
    limits = "It loads up to 20 tools by name, or the best 5 by keywords."
    params = ToolSearchParams

    def label(self, params: ToolSearchParams) -> str:
        return params.query

    async def run(self, params: ToolSearchParams, context: Context) -> Result:
        return await context.services.delegation.load_tools(params.query)
