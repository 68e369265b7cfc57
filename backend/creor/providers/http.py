"""Makes HTTP requests to providers, and reads the server-sent events that they answer with."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from creor import __version__
from creor.protocol.base import CreorError
from creor.providers import failures
from creor.providers.base import Endpoint, ModelSetupError, TransientError, Unreachable
from creor.util.addresses import is_loopback, proxy_for
from creor.util.http_clients import certificate_problem, http_client

_MAX_STREAM_MIB = 64
_MAX_STREAM_BYTES = _MAX_STREAM_MIB * 2**20
_MAX_ERROR_BYTES = 2**16
_NO_SUCH_RESOURCE = (404, 405, 501)
_LINE_END = re.compile(rb"\r\n|\n")


def new_client(endpoint: Endpoint) -> httpx.AsyncClient:
    headers = httpx.Headers({"User-Agent": f"creor/{__version__}"})
    if endpoint.format == "messages":
        headers["anthropic-version"] = "2023-06-01"
        if endpoint.key:
            headers["x-api-key"] = endpoint.key
    elif endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    for name, value in endpoint.headers:
        headers[name] = value
    return http_client(headers=headers, timeout=httpx.Timeout(endpoint.stall_seconds, connect=10))


async def get_json(endpoint: Endpoint, url: str) -> Any:
    """Return the JSON at a URL, or None if the server is down, is slow or does not know the URL."""
    with suppress(CreorError):
        return await request_json(endpoint, url, timeout_seconds=1.5 if is_loopback(url) else 5)
    return None


async def request_json(endpoint: Endpoint, url: str, *, timeout_seconds: float) -> Any:
    """Return the JSON at a URL, or None if there is none. Raise the cause of any other failure."""
    with _explained_failures(endpoint, timeout_seconds):
        async with (
            new_client(endpoint) as client,
            asyncio.timeout(timeout_seconds),
            client.stream("GET", url) as response,
        ):
            if response.status_code in _NO_SUCH_RESOURCE:
                return None
            if not response.is_success:
                raise await _read_error(response, endpoint)
            _refuse_web_page(response, endpoint)
            content = await response.aread()
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


async def post_for_events(
    *, client: httpx.AsyncClient, endpoint: Endpoint, path: str, body: bytes
) -> AsyncGenerator[str, None]:
    """Post a JSON body, and yield the data of each event in the response."""
    url = endpoint.base_url + path
    headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
    with _explained_failures(endpoint, endpoint.stall_seconds):
        async with client.stream("POST", url, content=body, headers=headers) as response:
            try:
                if not response.is_success:
                    raise await _read_error(response, endpoint)
                _refuse_web_page(response, endpoint)
                async for data in _parse_events(response.aiter_bytes()):
                    yield data
            finally:
                await response.aclose()
                # httpx links a response and its stream in a cycle, which would keep the request's
                # body, and so a copy of the whole conversation, until the collector next runs.
                response.stream = httpx.ByteStream(b"")


def _server_of(endpoint: Endpoint) -> str:
    """Name the server for a message, without any user name and password in its URL."""
    return urlsplit(endpoint.base_url).netloc.rpartition("@")[2]


def _refuse_web_page(response: httpx.Response, endpoint: Endpoint) -> None:
    if "html" in response.headers.get("Content-Type", ""):
        server = _server_of(endpoint)
        raise ModelSetupError(f"{server} sent a web page. Check the provider's base URL.")


@contextmanager
def _explained_failures(endpoint: Endpoint, timeout_seconds: float) -> Iterator[None]:
    """Turn the failure of a connection into an error that says what the user can do."""
    server = _server_of(endpoint)
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        failure = f"Cannot reach {endpoint.provider} at {server}"
        if problem := certificate_problem(error):
            raise ModelSetupError(f"{failure}. {problem}") from error
        advice = "Start the server, or check its address and your connection."
        if proxy_for(endpoint.base_url):
            advice = "The request goes through a proxy. Check it, or add the server to NO_PROXY."
        raise Unreachable(f"{failure} ({str(error) or 'timed out'}). {advice}") from error
    except (httpx.TimeoutException, TimeoutError) as error:
        raise TransientError(f"{server} sent nothing for {timeout_seconds:g} seconds.") from error
    except httpx.HTTPError as error:
        raise TransientError(f"The connection to {server} broke.") from error


async def _parse_events(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Yield the data of each server-sent event.

    This splits bytes, because httpx's `aiter_lines` would also split at U+2028, which can occur
    inside a JSON string. Some servers answer with one JSON object although a stream was asked
    for. Such an object is yielded as a single event.
    """
    buffer = bytearray()
    data_lines: list[bytes] = []
    total_bytes = 0
    is_event_stream = False
    async for chunk in chunks:
        total_bytes += len(chunk)
        if total_bytes > _MAX_STREAM_BYTES:
            raise CreorError(f"The model's reply is over {_MAX_STREAM_MIB} MiB, so it was stopped.")
        buffer += chunk
        if not is_event_stream:
            is_event_stream = not buffer[:100].lstrip().startswith(b"{")
        if not is_event_stream or b"\n" not in chunk:
            continue
        *lines, unfinished_line = _LINE_END.split(bytes(buffer))
        buffer = bytearray(unfinished_line)
        for line in lines:
            if line.startswith(b"data:"):
                data_lines.append(line.removeprefix(b"data:").strip())
            elif not line and data_lines:  # A blank line ends an event.
                yield b"\n".join(data_lines).decode(errors="replace")
                data_lines = []
    if not is_event_stream and buffer:
        yield buffer.decode(errors="replace")
    elif data_lines:
        yield b"\n".join(data_lines).decode(errors="replace")


async def _read_error(response: httpx.Response, endpoint: Endpoint) -> CreorError:
    content = b""
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > _MAX_ERROR_BYTES:
            break
    body: Any = content.decode(errors="replace") or response.reason_phrase
    if body.startswith("data:"):  # LiteLLM may send its error as the first event of a stream.
        body = body.removeprefix("data:").partition("\n")[0]
    with suppress(ValueError, RecursionError):
        body = json.loads(body)
    return failures.from_http_error(
        status=response.status_code, body=body, headers=response.headers, endpoint=endpoint
    )
