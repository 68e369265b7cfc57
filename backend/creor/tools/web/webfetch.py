"""The `webfetch` tool, which fetches one URL."""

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

_MAX_SHOWN_CHARS = 50_000
_MAX_ERROR_PAGE_CHARS = 2_000
_CHARS_KEPT_FOR_NOTES = 500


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
        f"It fetches up to {MAX_BYTES >> 20} MiB, and follows up to {MAX_REDIRECTS} redirects, "
        f"each of which is judged again. Beyond {_MAX_SHOWN_CHARS:,} characters, the text "
        "becomes an artifact."
    )
    params = WebFetchParams
    is_timed = False  # It has its own timeout, which pauses while the user is asked.
    runs_in_parallel = True

    def effects(self, params: WebFetchParams, workspace: Workspace) -> list[Effect]:
        return [ReachUrl(str(parse_url(params.url)))]

    def label(self, params: WebFetchParams) -> str:
        return str(parse_url(params.url))

    async def run(self, params: WebFetchParams, context: Context) -> Result:
        authorize_redirect = partial(context.services.user.authorize, self.name)
        page = await fetch(parse_url(params.url), params.timeout_seconds, authorize_redirect)
        return await asyncio.to_thread(_page_result, page, params, context)


def _page_result(page: Page, params: WebFetchParams, context: Context) -> Result:
    max_chars = min(_MAX_SHOWN_CHARS, context.room() - _CHARS_KEPT_FOR_NOTES)
    is_success = 200 <= page.status < 300
    if is_success:
        body = io.BytesIO(page.data)
        result = media.read_media(body, page.url, pages=params.pages, max_chars=max_chars)
        if result:
            return result
    text = text_of(page, params.format) if page.data else ""
    if not is_success:
        message = f"{page.url} answered {page.status}.\n{text[:_MAX_ERROR_PAGE_CHARS]}"
        return Result(message, str(page.status), "error")
    shown = context.artifacts.fit(text, max_chars) or "[The page has no text.]"
    was_redirected = page.url != str(parse_url(params.url))
    if was_redirected:
        shown = f"[From {page.url}]\n{shown}"
    return Result(shown, plural(len(text), "character"))
