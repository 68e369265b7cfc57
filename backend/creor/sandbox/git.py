"""Asks git, outside the sandbox, without running anything that a repository's settings name."""

import os
import subprocess
from pathlib import Path

from creor.protocol.base import CreorError
from creor.sandbox.programs import find_program, helper

MAX_OUTPUT_BYTES = 64 * 2**20
_QUIET = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
# A partial clone would otherwise fetch a missing object, through a program that it names.
_OFFLINE = ("-c", "protocol.allow=never")
_BLOCKING_SECONDS = 30


def read_from_git(root: Path, folder: Path, *arguments: str) -> bytes:
    """Run git in `folder` and return its output. This blocks, so call it from a worker thread.

    Use it only for what reads the index, references or objects. `Git` is for what compares the
    working files, since that would run the repository's filters.
    """
    program = find_program("git", root)
    if not program:
        raise CreorError("git is not installed.")
    # Variables such as GIT_DIR would lead git to another repository than the folder's.
    environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
    try:
        done = subprocess.run(
            [program, *_QUIET, *_OFFLINE, *arguments],
            cwd=folder,
            env=environment | {"GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_BLOCKING_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CreorError(f"git did not answer within {_BLOCKING_SECONDS} seconds.") from None
    if done.returncode:
        raise CreorError(f"git: {done.stderr.decode(errors='replace').strip()[:500]}")
    return done.stdout


class Git:
    def __init__(self, root: Path, folder: Path) -> None:
        self._program, self._folder = find_program("git", root), folder
        self._overrides: list[str] | None = None

    async def ask(self, *arguments: str) -> bytes:
        if self._overrides is None:
            self._overrides = await self._without_filters()
        return await self._run(*self._overrides, *arguments)

    async def settings_in(self, file: Path) -> list[str]:
        listing = await self._run("config", "--file", str(file), "--list", "--name-only", "-z")
        return listing.decode(errors="replace").split("\0")[:-1]

    async def _without_filters(self) -> list[str]:
        """Comparing a working file runs its filter. The user's own, such as LFS, may run."""
        fields = (await self._run("config", "--list", "--show-scope", "--name-only", "-z")).split(
            b"\0"
        )
        names = {
            key.decode(errors="surrogateescape").rpartition(".")[0]
            for scope, key in zip(fields[::2], fields[1::2], strict=False)
            if scope in (b"local", b"worktree") and key.startswith(b"filter.")
        }
        if any("=" in name for name in names):
            raise CreorError("The repository has a filter that cannot be switched off.")
        settings = ("clean=", "smudge=", "process=", "required=false")
        return [word for name in names for each in settings for word in ("-c", f"{name}.{each}")]

    async def _run(self, *arguments: str) -> bytes:
        if not self._program:
            raise CreorError("git is not installed.")
        async with helper([self._program, *_QUIET, *arguments], self._folder) as process:
            assert process.stdout
            output = bytearray()
            while chunk := await process.stdout.read(2**16):
                output += chunk
                if len(output) > MAX_OUTPUT_BYTES:
                    raise CreorError(f"git's answer is over {MAX_OUTPUT_BYTES >> 20} MiB.")
            _, complaint = await process.communicate()
        if process.returncode:
            raise CreorError(f"git: {complaint.decode(errors='replace').strip()[:500]}")
        return bytes(output)
