"""The lines that a commit would add."""

import asyncio
import os
import re
from collections import defaultdict
from pathlib import Path

from creor.gate.commits import Commit
from creor.protocol.base import CreorError
from creor.protocol.decoding import decode
from creor.sandbox.git import MAX_OUTPUT_BYTES, Git
from creor.util.repository import repository_top
from creor.workspace.files.paths import display
from creor.workspace.files.tree import Tree

Added = dict[str, list[tuple[int, str]]]  # Each file has its added lines, with their numbers.
_DIFF = (
    "diff", "-U0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv",
    "--no-prefix", "--no-relative", "--ignore-submodules",
)  # fmt: skip
_BINARY_SAMPLE = 8_000


async def added_lines(commit: Commit, root: Path) -> Added:
    added: Added = defaultdict(list)
    new_files: list[Path] = []
    for folder in dict.fromkeys(commit.folders):
        if _in_repository(folder) or not commit.untracked:
            _take_diff(await Git(root, folder).ask(*_DIFF, "--cached"), added)
    for folder, specs in _by_folder(commit.tracked).items():
        if _in_repository(folder):
            _take_diff(await Git(root, folder).ask(*_DIFF, "--", *specs), added)
    for folder, specs in _by_folder(commit.untracked).items():
        if _in_repository(folder):
            ignoring = [] if commit.takes_ignored else ["--exclude-standard"]
            listing = ("ls-files", "-z", "--others", *ignoring, "--", *specs)
            names = os.fsdecode(await Git(root, folder).ask(*listing)).split("\0")[:-1]
            new_files += [folder / name for name in names]
        else:  # The same command is about to run `git init`.
            new_files += await asyncio.to_thread(_files_below, folder)
    await asyncio.to_thread(_take_new, new_files, root, added)
    return added


def _in_repository(folder: Path) -> bool:
    return folder.is_dir() and repository_top(folder) is not None


def _by_folder(specs: list[tuple[Path, str]]) -> dict[Path, list[str]]:
    grouped = defaultdict(list)
    for folder, spec in specs:
        grouped[folder].append(spec)
    return grouped


def _files_below(folder: Path) -> list[Path]:
    return [folder / name for name, _ in Tree(folder).walk()]


def _take_diff(diff: bytes, added: Added) -> None:
    """Collect the added lines of git's diff.

    unidiff could parse this, but it would build an object for each line of a diff that may have
    64 MiB, only for the added lines and their numbers to be read.
    """
    name = ""
    number = 0
    in_header = False
    for line in diff.decode(errors="replace").split("\n"):
        if line.startswith("diff --git "):
            in_header = True
        elif in_header and line.startswith("+++ "):
            name = line[4:].removesuffix("\t")
        elif hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
            in_header = False
        elif line.startswith("+"):
            added[name].append((number, line[1:]))
            number += 1


def _take_new(files: list[Path], root: Path, added: Added) -> None:
    room = MAX_OUTPUT_BYTES
    for path in dict.fromkeys(files):
        if path.is_symlink() or not path.is_file():
            continue
        with path.open("rb") as file:
            start = file.read(_BINARY_SAMPLE)
            is_binary = b"\0" in start  # git uses the same test.
            data = b"" if is_binary else start + file.read(room)
        room -= len(data)
        if room <= 0:
            raise CreorError(f"The new files hold over {MAX_OUTPUT_BYTES >> 20} MiB of text.")
        added[display(path, root)] = list(enumerate((decode(data).text or "").split("\n"), 1))
