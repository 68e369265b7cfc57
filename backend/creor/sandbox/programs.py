"""Creor's own short-lived helpers, such as ripgrep and git."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from creor.util.links import real


def find_program(name: str, root: Path) -> str | None:
    """Never from the workspace, where a sandboxed command could have put one."""
    folders = [
        folder
        for folder in os.get_exec_path()
        if os.path.isabs(folder)
        if root == Path(root.anchor) or not real(folder).is_relative_to(root)
    ]
    return program_in(name, *folders)


def program_in(name: str, *folders: Path | str) -> str | None:
    """Windows first looks in the current folder, which gives a relative path."""
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return found if found and os.path.isabs(found) else None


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
