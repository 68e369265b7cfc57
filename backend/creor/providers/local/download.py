"""Downloads a model's file. A download that was interrupted resumes where it stopped."""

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
from creor.util.http_clients import certificate_problem, http_client

_PROGRESS_INTERVAL_SECONDS = 0.5
_SHA256_ETAG = re.compile(r'"([0-9a-f]{64})"')


@dataclass(frozen=True)
class RemoteFile:
    """Describes a file that can be downloaded. Not every server gives a checksum."""

    url: str
    size: int
    sha256: str | None

    @property
    def size_text(self) -> str:
        if self.size >= 1e9:
            return f"{self.size / 1e9:.1f} GB"
        return f"{self.size / 1e6:.0f} MB"


async def look_up(url: str) -> RemoteFile:
    """Ask the server for a file's size and checksum, without downloading the file."""
    async with _download_client(url) as client:
        response = await client.head(url)
        response.raise_for_status()
    length = response.headers.get("content-length", "")
    if not length.isdecimal() or int(length) == 0:
        raise CreorError(
            f"{url} does not say how large the file is. Download the file yourself, "
            "and name the model as local/ followed by the file's absolute path."
        )
    return RemoteFile(url=url, size=int(length), sha256=_find_sha256(response))


async def download(remote: RemoteFile, target: Path, report: Callable[[str], None]) -> None:
    """Download a file and check it. `target` appears only once the whole file is there."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial_file = target.with_suffix(".part")
    try:
        with FileLock(target.with_suffix(".lock"), timeout=0):
            await _complete_and_check(remote, partial_file, report)
            partial_file.replace(target)
    except Timeout:
        raise CreorError(
            f"Another window is downloading {target.name}. Wait until it has finished."
        ) from None


async def _complete_and_check(
    remote: RemoteFile, partial_file: Path, report: Callable[[str], None]
) -> None:
    partial_file.touch()
    missing_bytes = remote.size - partial_file.stat().st_size
    if missing_bytes > shutil.disk_usage(partial_file).free:
        raise CreorError(
            f"The model needs {remote.size_text}, and {partial_file.parent} does not have enough "
            "free space. Free some space, and try again."
        )
    if missing_bytes > 0:
        await _fetch_rest(remote, partial_file, report)
    report("Checking the download…")
    if not await asyncio.to_thread(_is_intact, remote, partial_file):
        partial_file.unlink()
        raise CreorError(
            "The download is not the file that the server described, so it was deleted. Try again."
        )


async def _fetch_rest(
    remote: RemoteFile, partial_file: Path, report: Callable[[str], None]
) -> None:
    headers = {"Range": f"bytes={partial_file.stat().st_size}-"}
    async with (
        _download_client(remote.url) as client,
        client.stream("GET", remote.url, headers=headers) as response,
    ):
        response.raise_for_status()
        # A server that ignores the range sends the file from its start.
        is_resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        with partial_file.open("ab" if is_resumed else "wb") as file:
            reported_at = 0.0
            async for chunk in response.aiter_bytes():
                await asyncio.to_thread(file.write, chunk)
                if file.tell() > remote.size:
                    return  # The server sent too much, so the check will reject the file.
                if time.monotonic() > reported_at + _PROGRESS_INTERVAL_SECONDS:
                    reported_at = time.monotonic()
                    fraction = file.tell() / remote.size
                    report(f"Downloading {partial_file.stem}: {fraction:.0%} of {remote.size_text}")


@asynccontextmanager
async def _download_client(url: str) -> AsyncIterator[httpx.AsyncClient]:
    """Open an HTTP client, and turn its errors into messages for the user."""
    try:
        async with http_client(
            headers={"Accept-Encoding": "identity"},
            timeout=60,
            follow_redirects=True,
        ) as client:
            yield client
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        raise CreorError(f"{url} answered {status}. Check the name of the model.") from error
    except httpx.HTTPError as error:
        if problem := certificate_problem(error):
            raise CreorError(f"Cannot download {url}. {problem}") from error
        cause = str(error) or "timed out"
        raise CreorError(
            f"The download of {url} failed ({cause}). Try again to resume it."
        ) from error


def _find_sha256(final_response: httpx.Response) -> str | None:
    # Hugging Face gives the file's checksum in the response that redirects to the file.
    for response in [*final_response.history, final_response]:
        for header in ("x-linked-etag", "etag"):
            match = _SHA256_ETAG.fullmatch(response.headers.get(header, ""))
            if match:
                return match[1]
    return None


def _is_intact(remote: RemoteFile, path: Path) -> bool:
    if path.stat().st_size != remote.size:
        return False
    if remote.sha256 is None:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
