import asyncio
import io
from functools import partial
from typing import Literal

from pydantic import Field

from creor.addons.web.fetching import MAX_BYTES, MAX_REDIRECTS, Page, fetch, parse_url
from creor.addons.web.pages import text_of
from creor.protocol.effects import Effect, ReachUrl
from creor.tools.base import ActingTool, Context, Params
from creor.tools.files import media
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace

_SHOWN_CHARS = 50_000


class WebFetchParams(Params):
    url: str = Field(max_length=8_000)
    format: Literal["markdown", "text", "html"] = "markdown"
    timeout_seconds: float = Field(30, gt=0, le=120)
    pages: str | int | None = Field(None, description="For a PDF, such as 3-7")


class WebFetch(ActingTool[WebFetchParams]):
    name = "webfetch"
    title = "Fetch"
    description = "Fetch a web page, a PDF or an image from its URL."
    limits = (
        f"{MAX_BYTES >> 20} MiB, and {MAX_REDIRECTS} redirects, each judged again. "
        f"Beyond {_SHOWN_CHARS:,} characters it becomes an artifact."
    )
    params = WebFetchParams
    is_timed = False  # it has a limit of its own, which waits for the user
    side_by_side = True

    def effects(self, params: WebFetchParams, workspace: Workspace) -> list[Effect]:
        return [ReachUrl(str(parse_url(params.url)))]

    def label(self, params: WebFetchParams) -> str:
        return str(parse_url(params.url))

    async def run(self, params: WebFetchParams, context: Context) -> Result:
        consent = partial(context.services.user.authorize, self.name)
        page = await fetch(parse_url(params.url), params.timeout_seconds, consent)
        return await asyncio.to_thread(_result, page, params, context)


def _result(page: Page, params: WebFetchParams, context: Context) -> Result:
    is_found, room = 200 <= page.status < 300, min(_SHOWN_CHARS, context.room() - 500)
    if is_found and (
        result := media.read_stream(io.BytesIO(page.data), page.url, params.pages, room)
    ):
        return result
    text = text_of(page, params.format) if page.data else ""
    if not is_found:
        return Result(
            f"{page.url} answered {page.status}.\n{text[:2_000]}", str(page.status), "error"
        )
    moved = f"[From {page.url}]\n" * (page.url != str(parse_url(params.url)))
    shown = context.artifacts.fit(text, room) or "[The page has no text.]"
    return Result(moved + shown, plural(len(text), "character"))
