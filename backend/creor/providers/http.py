"""HTTP and server-sent events, with each failure put in words that name the next step."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from creor import __version__
from creor.protocol.base import CreorError
from creor.providers.base import Endpoint, ModelSetupError, PassingError

STALL_SECONDS = 300
MAX_STREAM_BYTES = 64 * 2**20
_LINE_END = re.compile(rb"\r\n|\n")


def new_client(base_url: str, key: str | None, seconds: float = STALL_SECONDS) -> httpx.AsyncClient:
    url = urlsplit(base_url)
    is_local = url.hostname in ("localhost", "127.0.0.1", "::1")
    return httpx.AsyncClient(
        headers={"User-Agent": f"creor/{__version__}"}
        | ({"Authorization": f"Bearer {key}"} if key else {}),
        timeout=httpx.Timeout(seconds, connect=min(seconds, 10)),
        trust_env=not is_local,  # a proxy cannot reach this machine's loopback
        # Plain HTTP has no certificate to check, and loading the authorities slows the start.
        verify=url.scheme == "https",
    )


def error_text(body: Any) -> str:
    match body:
        case [first, *_] | {"error": first} | {"message": first} | {"detail": first}:
            return error_text(first)
    return " ".join(str(body).split())[:500]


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
        raise ModelSetupError(
            f"Cannot reach {endpoint.provider} at {server} ({error or 'timed out'}). "
            "Start the server or check its address and your connection, then try again."
        ) from error
    except httpx.TimeoutException as error:
        raise PassingError(f"{server} sent nothing for {STALL_SECONDS} seconds.") from error
    except httpx.HTTPError as error:
        raise PassingError(f"The connection to {server} broke.") from error


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Splits bytes: `aiter_lines` would also cut at U+2028, inside a JSON string."""
    pending, data, total = bytearray(), list[bytes](), 0
    async for chunk in chunks:
        if (total := total + len(chunk)) > MAX_STREAM_BYTES:
            raise CreorError(f"The model's reply is over {MAX_STREAM_BYTES >> 20} MiB.")
        pending += chunk
        if b"\n" not in chunk:
            continue
        *lines, rest = _LINE_END.split(bytes(pending))
        pending = bytearray(rest)
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:].strip())
            elif not line and data:
                yield b"\n".join(data).decode(errors="replace")
                data = []
    if data:
        yield b"\n".join(data).decode(errors="replace")


async def _refusal(response: httpx.Response, endpoint: Endpoint) -> CreorError:
    raw = b""
    async for chunk in response.aiter_bytes():
        if len(raw := raw + chunk) > 2**16:
            break
    body: Any = raw.decode(errors="replace")
    with suppress(ValueError):
        body = json.loads(body)
    status, said = response.status_code, error_text(body) or response.reason_phrase
    answer = f"{endpoint.provider} answered {status}: {said.rstrip('.')}."
    if status in (401, 403) or (status == 400 and re.search(r"api.key", said, re.IGNORECASE)):
        where = f"Set {endpoint.key_variable} to" if endpoint.key_variable else "Give it"
        return ModelSetupError(f"The API key was refused. {answer} {where} a valid key.")
    if status == 404 or response.is_redirect:
        return ModelSetupError(f"{answer} Check the model's name ({endpoint.model}) and base URL.")
    if status in (408, 429) or status >= 500:
        wait = response.headers.get("Retry-After", "")
        return PassingError(answer, float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else None)
    return CreorError(answer)
