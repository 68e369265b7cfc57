"""Queries git outside the sandbox, without running any program that a repository names."""

import os
import subprocess
from pathlib import Path

from creor.protocol.base import CreorError
from creor.sandbox.programs import find_program, running_program

MAX_OUTPUT_BYTES = 64 * 2**20
# Without this, git looks for the repository no higher than a mount, such as a draft's overlay.
DISCOVERY_VARIABLE = "GIT_DISCOVERY_ACROSS_FILESYSTEM"
_PASSIVE_OPTIONS = (
    "--no-optional-locks",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.quotePath=false",
    "-c",
    f"core.hooksPath={os.devnull}",
)
# A partial clone would otherwise fetch a missing object, through a program that it names.
_OFFLINE_OPTIONS = ("-c", "protocol.allow=never")
_LIST_SETTINGS = ("config", "--list", "--show-scope", "--name-only", "-z")
_BLOCKING_SECONDS = 30
_NOT_INSTALLED = "git is not installed. Install it, and make sure that it is on the PATH."


def read_from_git(root: Path, folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Run git in `folder` and return its output. This blocks, so call it from a worker thread.

    Use it only for what reads the index, references or objects. `Git` is for what compares the
    working files, since that would run the repository's filters.
    """
    program = find_program("git", root)
    if not program:
        raise CreorError(_NOT_INSTALLED)
    # Variables such as GIT_DIR would lead git to another repository than the folder's.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        result = subprocess.run(
            [program, *_PASSIVE_OPTIONS, *_OFFLINE_OPTIONS, *arguments],
            cwd=folder,
            env=environment | {"GIT_NO_LAZY_FETCH": "1", DISCOVERY_VARIABLE: "1"},
            input=stdin,
            capture_output=True,
            timeout=_BLOCKING_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CreorError(f"git did not answer within {_BLOCKING_SECONDS} seconds.") from None
    if result.returncode:
        raise _git_error(result.stderr)
    return result.stdout


def update_index(root: Path, folder: Path, option: str, names: list[str]) -> None:
    """Set or clear a flag of files in the index. This blocks, so call it from a worker thread."""
    overrides = _options_that_disable_filters(read_from_git(root, folder, *_LIST_SETTINGS))
    listed = os.fsencode("\0".join(names))
    read_from_git(root, folder, *overrides, "update-index", option, "-z", "--stdin", stdin=listed)


def files_differing_from_index(root: Path) -> list[str]:
    """Return the tracked files below `root` that differ from the index, or may. This blocks."""
    overrides = _options_that_disable_filters(read_from_git(root, root, *_LIST_SETTINGS))
    strictly = ("-c", "core.checkStat=default", "-c", "core.trustctime=true")
    options = ("--name-only", "--relative", "--ignore-submodules", "-z")
    listed = read_from_git(root, root, *overrides, *strictly, "diff-files", *options)
    return os.fsdecode(listed).split("\0")[:-1]


class Git:
    """Runs git in one folder, with the repository's own filters switched off."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._program = find_program("git", root)
        self._folder = folder
        self._filter_overrides: list[str] | None = None

    async def ask(self, *arguments: str) -> bytes:
        """Run git and return its output. Raise CreorError if it fails."""
        if self._filter_overrides is None:
            listing = await self._run(*_LIST_SETTINGS)
            self._filter_overrides = _options_that_disable_filters(listing)
        return await self._run(*self._filter_overrides, *arguments)

    async def settings_in(self, file: Path) -> list[str]:
        """Return the names of the settings in one of git's configuration files."""
        listing = await self._run("config", "--file", str(file), "--list", "--name-only", "-z")
        return listing.decode(errors="replace").split("\0")[:-1]

    async def _run(self, *arguments: str) -> bytes:
        if not self._program:
            raise CreorError(_NOT_INSTALLED)
        async with running_program(
            [self._program, *_PASSIVE_OPTIONS, *arguments], self._folder
        ) as process:
            assert process.stdout
            output = bytearray()
            while chunk := await process.stdout.read(2**16):
                output += chunk
                if len(output) > MAX_OUTPUT_BYTES:
                    limit = f"{MAX_OUTPUT_BYTES // 2**20} MiB"
                    raise CreorError(f"git's output is over {limit}, which is too much to read.")
            _, error_output = await process.communicate()
        if process.returncode:
            raise _git_error(error_output)
        return bytes(output)


def _options_that_disable_filters(listing: bytes) -> list[str]:
    """Return options that switch off each filter that the repository defines.

    git runs a file's filter when it compares the file. The user's own, such as LFS, may run.
    """
    fields = listing.split(b"\0")  # Scopes and keys alternate.
    filters = set()
    for scope, key in zip(fields[::2], fields[1::2], strict=False):
        if scope in (b"local", b"worktree") and key.startswith(b"filter."):
            filters.add(key.decode(errors="surrogateescape").rpartition(".")[0])

    options = []
    for name in filters:
        if "=" in name:  # `-c` would take the rest of the name for the value.
            raise CreorError(
                "The repository has a git filter that cannot be switched off, because its name"
                " holds `=`. Rename the filter in .git/config."
            )
        for setting in ("clean=", "smudge=", "process=", "required=false"):
            options += ["-c", f"{name}.{setting}"]
    return options


def _git_error(error_output: bytes) -> CreorError:
    message = error_output.decode(errors="replace").strip()
    return CreorError(f"git: {message[:500]}")
