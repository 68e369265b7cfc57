"""Notices changes in the folders that undo skips, on a system that has no inotify."""

import os
from contextlib import suppress
from itertools import islice

from creor.workspace.index.tree_index import file_signature

# Every scan pays for these, and there is one before and one after each command.
_MAX_FILES_IN_ONE_FOLDER = 1_000
_MAX_FILES = 10_000


class Listings:
    """What some folders held at the time of one scan."""

    def __init__(self) -> None:
        self._folders: dict[str, dict[str, str]] = {}
        self._files_left = _MAX_FILES

    def add(self, folder: str, entries: list[os.DirEntry[str]]) -> None:
        if self._files_left <= 0:
            return
        signatures: dict[str, str] = {}
        for entry in islice(entries, _MAX_FILES_IN_ONE_FOLDER):
            name = f"{folder}/{entry.name}"
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    signatures[name] = "folder"
                else:
                    signatures[name] = file_signature(entry.stat(follow_symlinks=False))
        self._folders[folder] = signatures
        self._files_left -= len(signatures)

    def changed_since(self, earlier: "Listings") -> set[str]:
        """Return the names that came, went or changed in the folders that both scans listed."""
        changed: set[str] = set()
        for folder in self._folders.keys() & earlier._folders.keys():
            differences = self._folders[folder].items() ^ earlier._folders[folder].items()
            changed.update(name for name, _ in differences)
        return changed
