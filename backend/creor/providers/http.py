"""HTTP and server-sent events."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from creor import __version__
from creor.protocol.base import CreorError
from creor.providers import failures
from creor.providers.base import Endpoint, ModelSetupError, PassingError, Unreachable
from creor.util.addresses import is_loopback

MAX_STREAM_BYTES = 64 * 2**20
_LINE_END = re.compile(rb"\r\n|\n")


def new_client(endpoint: Endpoint) -> httpx.AsyncClient:
    headers = {"User-Agent": f"creor/{__version__}"}
    if endpoint.format == "messages":
        headers["anthropic-version"] = "2023-06-01"
        headers |= {"x-api-key": endpoint.key} if endpoint.key else {}
    elif endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    return httpx.AsyncClient(
        headers=headers,
        timeout=httpx.Timeout(endpoint.stall_seconds, connect=10),
        trust_env=not is_loopback(endpoint.base_url),  # a proxy cannot reach it
        # Plain HTTP has no certificate to check, and loading the authorities slows the start.
        verify=endpoint.base_url.startswith("https"),
    )


async def get_json(endpoint: Endpoint, url: str) -> Any:
    """None from a server that is away or slow, or does not know the question."""
    with suppress(httpx.HTTPError, TimeoutError, ValueError):
        client = await asyncio.to_thread(new_client, endpoint)
        async with client, asyncio.timeout(1.5 if is_loopback(url) else 5):
            return (await client.get(url)).raise_for_status().json()
    return None


async def post_for_events(
    client: httpx.AsyncClient, endpoint: Endpoint, path: str, body: bytes
) -> AsyncGenerator[str, None]:
    """Each event's data."""
    server = urlsplit(endpoint.base_url).netloc.rpartition("@")[2]
    headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
    try:
        url = endpoint.base_url + path
        async with client.stream("POST", url, content=body, headers=headers) as response:
            if not response.is_success:
                raise await _refusal(response, endpoint)
            if "html" in response.headers.get("Content-Type", ""):
                raise ModelSetupError(f"{server} sent a web page. Check the provider's base URL.")
            async for data in _events(response.aiter_bytes()):
                yield data
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise Unreachable(
            f"Cannot reach {endpoint.provider} at {server} ({error or 'timed out'}). "
            "Start the server, or check its address and your connection."
        ) from error
    except httpx.TimeoutException as error:
        seconds = endpoint.stall_seconds
        raise PassingError(f"{server} sent nothing for {seconds:g} seconds.") from error
    except httpx.HTTPError as error:
        raise PassingError(f"The connection to {server} broke.") from error


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Splits bytes: `aiter_lines` would also cut at U+2028, inside a JSON string."""
    pending, data, total, is_stream = bytearray(), list[bytes](), 0, False
    async for chunk in chunks:
        if (total := total + len(chunk)) > MAX_STREAM_BYTES:
            raise CreorError(f"The model's reply is over {MAX_STREAM_BYTES >> 20} MiB.")
        pending += chunk
        is_stream = is_stream or not pending[:100].lstrip().startswith(b"{")
        if b"\n" not in chunk or not is_stream:
            continue
        *lines, rest = _LINE_END.split(bytes(pending))
        pending = bytearray(rest)
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:].strip())
            elif not line and data:
                yield b"\n".join(data).decode(errors="replace")
                data = []
    if not is_stream and pending:  # some servers answer with one JSON value, whatever was asked
        data = [bytes(pending)]
    if data:
        yield b"\n".join(data).decode(errors="replace")


async def _refusal(response: httpx.Response, endpoint: Endpoint) -> CreorError:
    raw = b""
    async for chunk in response.aiter_bytes():
        if len(raw := raw + chunk) > 2**16:
            break
    body: Any = raw.decode(errors="replace") or response.reason_phrase
    with suppress(ValueError, RecursionError):
        body = json.loads(body)
    return failures.from_status(response.status_code, body, response.headers, endpoint)
