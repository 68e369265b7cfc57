"""Finds and runs the programs that Creor itself uses outside the sandbox, such as git."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from creor.util.links import real_path


def find_program(name: str, root: Path) -> str | None:
    """Find a program on the PATH, but not in the workspace, where a command could have put it."""
    is_whole_file_system = root == Path(root.anchor)
    for folder in filter(os.path.isabs, os.get_exec_path()):
        program = program_in(name, folder)
        if program and (is_whole_file_system or not real_path(folder).is_relative_to(root)):
            return program
    return None


def program_in(name: str, *folders: Path | str) -> str | None:
    """Return the absolute path of a program in one of the folders, or None."""
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    # Windows looks in the current folder first, and a program from there has a relative path.
    if path and os.path.isabs(path):
        return path
    return None


@asynccontextmanager
async def running_program(
    argv: Sequence[str], workdir: Path, *, with_input: bool = False
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Start a program with its output piped, and kill it if it outlives the `with` block."""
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
