"""Web search, through Exa or a SearXNG instance."""

import asyncio
import json
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx

from creor.config.layers import Config
from creor.protocol.base import CreorError
from creor.util.addresses import is_loopback

_SECONDS = 45
_MAX_BYTES = 10 * 2**20
_SEARXNG_CATEGORIES = {"news": "news", "research paper": "science", "github": "it"}


@dataclass(frozen=True)
class Service:
    url: str
    exa_key: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Search:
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


def find_service(config: Config) -> Service | None:
    if key := os.environ.get("EXA_API_KEY", "").strip():
        return Service(os.environ.get("EXA_BASE_URL", "").rstrip("/") or "https://api.exa.ai", key)
    url = os.environ.get("SEARXNG_URL", "").strip() or config.searxng_url
    return Service(url.rstrip("/").removesuffix("/search")) if url else None


async def search(service: Service, asked: Search) -> list[WebHit]:
    name = "Exa" if service.exa_key else "SearXNG"
    request = _exa(service, asked) if service.exa_key else _searxng(service, asked)
    try:
        client = await asyncio.to_thread(
            httpx.AsyncClient, timeout=_SECONDS, trust_env=not is_loopback(service.url)
        )
        async with client, asyncio.timeout(_SECONDS), client.stream(**request) as answer:
            data = bytearray()
            async for chunk in answer.aiter_bytes():
                data += chunk
                if len(data) > _MAX_BYTES:
                    raise CreorError(f"{name}'s answer is over {_MAX_BYTES >> 20} MiB.")
        if not answer.is_success:
            raise CreorError(f"{name} answered {answer.status_code}. {_advice(service, answer)}")
        hits = [_hit(each, asked) for each in json.loads(data)["results"]]
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        raise CreorError(f"{name} cannot be reached: {error or 'it timed out'}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise CreorError(f"{name}'s answer is not a list of results. Check its address.") from error
    return [hit for hit in hits if service.exa_key or _is_wanted(hit.url, asked)][: asked.count]


def _advice(service: Service, answer: httpx.Response) -> str:
    if answer.status_code not in (401, 403):
        return f"{answer.reason_phrase}."
    return "Check EXA_API_KEY." if service.exa_key else "Add `json` to its `search.formats`."


def _exa(service: Service, asked: Search) -> dict[str, Any]:
    def given(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if value}

    contents = {"text": {"maxCharacters": asked.max_characters}, "livecrawl": asked.livecrawl}
    body = {
        "query": asked.query,
        "numResults": asked.count,
        "type": asked.type,
        "category": asked.category,
        "includeDomains": asked.include_domains,
        "excludeDomains": asked.exclude_domains,
        "contents": given(contents),
    }
    headers = {"x-api-key": service.exa_key}
    return {
        "method": "POST",
        "url": f"{service.url}/search",
        "json": given(body),
        "headers": headers,
    }


def _searxng(service: Service, asked: Search) -> dict[str, Any]:
    sites = " OR ".join(f"site:{domain}" for domain in asked.include_domains)
    params = {"q": f"{asked.query} {sites}".strip(), "format": "json"}
    params["categories"] = _SEARXNG_CATEGORIES.get(asked.category or "", "general")
    return {"method": "GET", "url": f"{service.url}/search", "params": params}


def _hit(found: dict[str, Any], asked: Search) -> WebHit:
    url, text = str(found["url"]), str(found.get("text") or found.get("content") or "")
    date = str(found.get("publishedDate") or "")[:10]
    return WebHit(str(found.get("title") or url), url, date, text[: asked.max_characters])


def _is_wanted(url: str, asked: Search) -> bool:
    """Not every engine behind SearXNG obeys `site:`."""

    def is_among(domains: list[str]) -> bool:
        host = f".{urlsplit(url).hostname}"
        return any(host.endswith(f".{domain.lower().partition('/')[0]}") for domain in domains)

    is_included = not asked.include_domains or is_among(asked.include_domains)
    return is_included and not is_among(asked.exclude_domains)
