"""Saves and restores git's own state: HEAD, the index, the references and any unfinished merge.

Objects are left alone, and so are the branches' reflogs, which keep every commit within reach.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from creor.protocol.base import CreorError
from creor.util.git_folders import GitFolders
from creor.util.ids import new_id
from creor.util.links import real_path

_MAX_FILES = 20_000
_MAX_BYTES = 256 * 2**20
# Besides these, each worktree has files whose names are in capitals, such as HEAD and MERGE_MSG.
_OF_ONE_WORKTREE = (
    "index", "logs/HEAD", "rebase-merge", "rebase-apply", "sequencer", "refs", "reftable",
)  # fmt: skip
_SHARED = ("refs", "packed-refs", "reftable", "logs/refs/stash")
# git takes the mere presence of one of these folders for an unfinished operation.
_OPERATION_FOLDERS = ("rebase-merge", "rebase-apply", "sequencer")


class SavedFile(NamedTuple):
    data: bytes
    modified_at: int  # git compares the index's time with those of the files.


class GitCheckpoint:
    """Holds one repository's state as it was when this was made. Its methods block."""

    def __init__(self, folders: GitFolders) -> None:
        self.folders = folders
        self._files: dict[Path, SavedFile] = {}
        self._worktrees = self._linked_worktrees()
        total_bytes = 0
        for path, status in self._state_files():
            total_bytes += status.st_size
            if total_bytes > _MAX_BYTES or len(self._files) >= _MAX_FILES:
                raise CreorError("The repository's state is too large to copy.")
            self._files[path] = SavedFile(path.read_bytes(), status.st_mtime_ns)

    def restore(self) -> None:
        current = dict(self._state_files())
        for path in current.keys() - self._files.keys():
            path.unlink()
            with suppress(OSError):
                if path.parent.name not in ("heads", "tags", "refs"):
                    path.parent.rmdir()
        for path, saved in self._files.items():
            if path not in current or current[path].st_mtime_ns != saved.modified_at:
                replace_file(path, saved)
        saved_folders = {path.parent for path in self._files}
        leftovers = {self.folders.own / name for name in _OPERATION_FOLDERS} - saved_folders
        for folder in leftovers | (self._linked_worktrees() - self._worktrees):
            if real_path(folder) == folder:
                shutil.rmtree(folder, ignore_errors=True)

    def _linked_worktrees(self) -> set[Path]:
        return set(self.folders.shared.glob("worktrees/*"))

    def _state_files(self) -> Iterator[tuple[Path, os.stat_result]]:
        own = self.folders.own
        tops = {own / name for name in _OF_ONE_WORKTREE}
        tops |= {own / name for name in os.listdir(own) if name.isupper()}
        tops |= {self.folders.shared / name for name in _SHARED}
        # A command can plant links in git's folder, so none is followed.
        pending = [top for top in tops if real_path(top) == top]
        while pending:
            path = pending.pop()
            try:
                status = path.lstat()
            except FileNotFoundError:
                continue
            if stat.S_ISDIR(status.st_mode):
                pending += path.iterdir()
            elif stat.S_ISREG(status.st_mode) and path.suffix != ".lock":
                yield path, status


def replace_file(path: Path, saved: SavedFile) -> None:
    """Write one of git's files as git does, by a rename, and follow no link to it."""
    if real_path(path.parent) != path.parent:
        raise CreorError(f"A folder above {path} has become a link.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{new_id()}.lock")
    with temporary.open("xb") as file:
        file.write(saved.data)
    os.utime(temporary, ns=(saved.modified_at, saved.modified_at))
    temporary.replace(path)
