"""Fetches a model's file. A download that was stopped goes on from where it was."""

import asyncio
import hashlib
import re
import shutil
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from creor.protocol.base import CreorError
from creor.util.addresses import is_loopback

_REPORT_SECONDS = 0.5


@dataclass(frozen=True)
class Offer:
    url: str
    size: int
    sha256: str | None

    @property
    def size_text(self) -> str:
        return f"{self.size / 1e9:.1f} GB" if self.size >= 1e9 else f"{self.size / 1e6:.0f} MB"


@asynccontextmanager
async def _client(url: str) -> AsyncIterator[httpx.AsyncClient]:
    headers = {"Accept-Encoding": "identity"}
    try:
        async with httpx.AsyncClient(
            headers=headers, timeout=60, follow_redirects=True, trust_env=not is_loopback(url)
        ) as client:
            yield client
    except httpx.HTTPStatusError as error:
        raise CreorError(f"{url} answered {error.response.status_code}. Check the name.") from error
    except httpx.HTTPError as error:
        cause = str(error) or "timed out"
        raise CreorError(f"The download of {url} failed ({cause}). Try again to go on.") from error


async def look_up(url: str) -> Offer:
    async with _client(url) as client:
        last = (await client.head(url)).raise_for_status()
    # The hub names the file's digest as it redirects.
    tags = (r.headers.get(n, "") for r in [*last.history, last] for n in ("x-linked-etag", "etag"))
    digest = next(filter(None, (re.fullmatch(r'"([0-9a-f]{64})"', tag) for tag in tags)), None)
    if not (size := last.headers.get("content-length", "")).isdecimal() or not int(size):
        raise CreorError(f"{url} does not say how large the file is.")
    return Offer(url, int(size), digest[1] if digest else None)


async def download(offer: Offer, target: Path, report: Callable[[str], None]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    part = target.with_suffix(".part")
    try:
        with FileLock(target.with_suffix(".lock"), timeout=0):
            part.touch()
            if (missing := offer.size - part.stat().st_size) > shutil.disk_usage(part).free:
                raise CreorError(f"The model needs {offer.size_text}, and {part.parent} lacks it.")
            if missing > 0:
                await _fetch(offer, part, report)
            report("Checking the download…")
            if not await asyncio.to_thread(_is_whole, offer, part):
                part.unlink()
                raise CreorError("The download is not the file that the hub describes. Try again.")
            part.replace(target)
    except Timeout:
        raise CreorError(f"Another window is downloading {target.name}.") from None


async def _fetch(offer: Offer, part: Path, report: Callable[[str], None]) -> None:
    rest = {"Range": f"bytes={part.stat().st_size}-"}
    async with _client(offer.url) as client, client.stream("GET", offer.url, headers=rest) as got:
        got.raise_for_status()
        with part.open("ab" if got.status_code == 206 else "wb") as file:
            reported = 0.0
            async for chunk in got.aiter_bytes():
                await asyncio.to_thread(file.write, chunk)
                if file.tell() > offer.size:
                    return
                if time.monotonic() > reported + _REPORT_SECONDS:
                    reported, share = time.monotonic(), file.tell() / offer.size
                    report(f"Downloading {part.stem}: {share:.0%} of {offer.size_text}")


def _is_whole(offer: Offer, part: Path) -> bool:
    with part.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return part.stat().st_size == offer.size and offer.sha256 in (None, digest)
