"""The `websearch` tool, which asks the configured search service."""

from typing import Literal

from pydantic import Field

from creor.addons.web.searching import SearchRequest, SearchService, search
from creor.protocol.effects import Effect, ReachUrl
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace


class WebSearchParams(Params):
    query: str = Field(min_length=1, max_length=1_000)
    num_results: int = Field(8, ge=1, le=25)
    category: str | None = Field(None, description="Such as news, research paper or github")
    include_domains: list[str] = Field([], max_length=20)
    exclude_domains: list[str] = Field([], max_length=20)
    type: str | None = Field(None, description="Exa's kind of search, such as fast or deep")
    livecrawl: Literal["never", "fallback", "preferred", "always"] | None = None
    max_characters: int = Field(1_500, ge=100, le=10_000, description="The limit for each result")


class WebSearch(ActingTool[WebSearchParams]):
    name = "websearch"
    title = "Search the web"
    description = "Search the web."
    limits = (
        "It gives up to 25 results. It needs Exa or SearXNG, and in `creor exec` also `--search`."
    )
    params = WebSearchParams
    runs_in_parallel = True

    def __init__(self, service: SearchService | None = None) -> None:
        """The catalog makes one with no service, which serves only to describe the tool."""
        self._service = service or SearchService("")

    def effects(self, params: WebSearchParams, workspace: Workspace) -> list[Effect]:
        return [ReachUrl(f"{self._service.url}/search")]

    def label(self, params: WebSearchParams) -> str:
        """Show the user all of the model's text that would leave the machine."""
        filters = params.model_dump(
            include={"category", "include_domains", "exclude_domains", "type"}
        )
        notes = [f"({name}: {value})" for name, value in filters.items() if value]
        return " ".join([params.query, *notes])

    async def run(self, params: WebSearchParams, context: Context) -> Result:
        request = SearchRequest(
            count=params.num_results, **params.model_dump(exclude={"num_results"})
        )
        hits = await search(self._service, request)
        entries = []
        for hit in hits:
            heading = f"{hit.title}\n{hit.url} {hit.date}".strip()
            entries.append(f"{heading}\n{hit.text}")
        return Result("\n\n".join(entries) or "Nothing was found.", plural(len(hits), "result"))
