"""Creor's own short-lived helpers, such as ripgrep and git."""

import asyncio
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path


@asynccontextmanager
async def helper(
    argv: Sequence[str], workdir: Path, *, with_input: bool = False
) -> AsyncIterator[asyncio.subprocess.Process]:
    """A helper that has ended when the block has."""
    process = await asyncio.create_subprocess_exec(
        *argv,
        cwd=workdir,
        stdin=subprocess.PIPE if with_input else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
