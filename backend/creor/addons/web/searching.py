"""Searches the web through Exa or a SearXNG instance."""

import asyncio
import json
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx

from creor.config.layers import Config
from creor.protocol.base import CreorError
from creor.util.http_clients import certificate_problem, http_client

_TIMEOUT_SECONDS = 45
_MAX_BYTES = 10 * 2**20
_EXA_URL = "https://api.exa.ai"
_SEARXNG_CATEGORIES = {"news": "news", "research paper": "science", "github": "it"}


@dataclass(frozen=True)
class SearchService:
    """A search service. It is Exa if it has a key, and SearXNG otherwise."""

    url: str
    exa_key: str | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return "Exa" if self.exa_key else "SearXNG"


@dataclass(frozen=True)
class SearchRequest:
    """The parameters of one search. Only Exa uses `type` and `livecrawl`."""

    query: str
    count: int
    max_characters: int
    include_domains: list[str]
    exclude_domains: list[str]
    category: str | None
    type: str | None
    livecrawl: str | None


class WebHit(NamedTuple):
    title: str
    url: str
    date: str
    text: str


def find_service(config: Config) -> SearchService | None:
    """Return the service that the user has set up, if any. Exa comes before SearXNG."""
    if exa_key := os.environ.get("EXA_API_KEY", "").strip():
        exa_url = os.environ.get("EXA_BASE_URL", "").rstrip("/") or _EXA_URL
        return SearchService(exa_url, exa_key)
    searxng_url = os.environ.get("SEARXNG_URL", "").strip() or config.searxng_url
    if searxng_url:
        return SearchService(searxng_url.rstrip("/").removesuffix("/search"))
    return None


async def search(service: SearchService, params: SearchRequest) -> list[WebHit]:
    build_request = _exa_request if service.exa_key else _searxng_request
    request = build_request(service, params)
    try:
        body = await _send(service, request)
        hits = [_parse_hit(result, params.max_characters) for result in json.loads(body)["results"]]
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        if problem := certificate_problem(error):
            raise CreorError(f"{service.name} cannot be reached. {problem}") from error
        cause = str(error) or "it timed out"
        raise CreorError(f"{service.name} cannot be reached: {cause}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise CreorError(
            f"{service.name}'s answer is not a list of results. Check its address."
        ) from error
    if not service.exa_key:
        # Not every engine behind SearXNG obeys `site:`, so the domains are filtered here too.
        hits = [hit for hit in hits if _passes_domain_filters(hit.url, params)]
    return hits[: params.count]


async def _send(service: SearchService, request: dict[str, Any]) -> bytearray:
    """Send a request, and return the body of a successful response."""
    client = http_client(timeout=_TIMEOUT_SECONDS)
    body = bytearray()
    async with client, asyncio.timeout(_TIMEOUT_SECONDS), client.stream(**request) as response:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _MAX_BYTES:
                raise CreorError(f"{service.name}'s answer is over {_MAX_BYTES // 2**20} MiB.")
    if not response.is_success:
        advice = _advice(service, response)
        raise CreorError(f"{service.name} answered {response.status_code}. {advice}")
    return body


def _advice(service: SearchService, response: httpx.Response) -> str:
    if response.status_code not in (401, 403):
        return f"{response.reason_phrase}."
    if service.exa_key:
        return "Check EXA_API_KEY."
    return "Add `json` to `search.formats` in its settings."


def _exa_request(service: SearchService, params: SearchRequest) -> dict[str, Any]:
    contents = {"text": {"maxCharacters": params.max_characters}, "livecrawl": params.livecrawl}
    body = {
        "query": params.query,
        "numResults": params.count,
        "type": params.type,
        "category": params.category,
        "includeDomains": params.include_domains,
        "excludeDomains": params.exclude_domains,
        "contents": _without_empty_values(contents),
    }
    return {
        "method": "POST",
        "url": f"{service.url}/search",
        "json": _without_empty_values(body),
        "headers": {"x-api-key": service.exa_key},
    }


def _without_empty_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _searxng_request(service: SearchService, params: SearchRequest) -> dict[str, Any]:
    sites = " OR ".join(f"site:{domain}" for domain in params.include_domains)
    query = {
        "q": f"{params.query} {sites}".strip(),
        "format": "json",
        "categories": _SEARXNG_CATEGORIES.get(params.category or "", "general"),
    }
    return {"method": "GET", "url": f"{service.url}/search", "params": query}


def _parse_hit(result: dict[str, Any], max_characters: int) -> WebHit:
    """Read a result of either service. Exa calls the excerpt `text`, and SearXNG `content`."""
    url = str(result["url"])
    excerpt = str(result.get("text") or result.get("content") or "")
    return WebHit(
        title=str(result.get("title") or url),
        url=url,
        date=str(result.get("publishedDate") or "")[:10],
        text=excerpt[:max_characters],
    )


def _passes_domain_filters(url: str, params: SearchRequest) -> bool:
    if params.include_domains and not _is_in_any_domain(url, params.include_domains):
        return False
    return not _is_in_any_domain(url, params.exclude_domains)


def _is_in_any_domain(url: str, domains: list[str]) -> bool:
    host = f".{urlsplit(url).hostname}"
    return any(host.endswith(f".{domain.lower().partition('/')[0]}") for domain in domains)
