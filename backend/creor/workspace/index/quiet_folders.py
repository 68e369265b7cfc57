"""Knows the folders in which the kernel has reported no change, so that they need no `stat`.

The sandbox's guards depend on this, so silence counts only where every change sends an event. That
rules out a network drive, and the overlay of a draft, whose lower files change unseen.
"""

import os
from contextlib import suppress
from functools import cache

from creor.workspace.index.tree_index import TreeIndex

_LOCAL_FILE_SYSTEMS = frozenset({"ext4", "xfs", "zfs", "f2fs", "tmpfs"})


class QuietFolders:
    """Its paths are absolute. Without an index, no folder is ever quiet."""

    def __init__(self, index: TreeIndex | None) -> None:
        self.folders: set[str] = set()
        self._known: set[str] = set()  # These folders have been quiet at some time.
        self._index = index
        self._reader = index.new_reader() if index else None

    def catch_up(self) -> None:
        """Take out the folders in which something has changed."""
        if self._index is None or self._reader is None:
            return
        names = self._index.changes(self._reader)
        if names is None:
            self.folders.clear()
        for name in names or ():
            path = os.path.join(self._index.root, name)
            self.folders.discard(os.path.dirname(path))
            if path in self._known:  # Another folder may have taken the place of all below it.
                self.folders.clear()

    def is_watched(self, folder: str) -> bool:
        if self._index is None:
            return False
        root = self._index.root
        if folder == root:
            return self._index.is_listed("")
        return folder.startswith(f"{root}/") and self._index.is_listed(folder[len(root) + 1 :])

    def add(self, folder: str, status: os.stat_result) -> None:
        """Call this after a look at a folder that was watched before the look began."""
        self._known.add(folder)
        if reports_every_change(status):
            self.folders.add(folder)


def reports_every_change(status: os.stat_result) -> bool:
    """Tell whether a path lies on a disk for which inotify misses nothing."""
    return status.st_dev in _local_devices()


@cache
def _local_devices() -> frozenset[int]:
    devices = set()
    with suppress(OSError), open("/proc/self/mountinfo", errors="replace") as mounts:
        for line in mounts:
            major, minor = line.split()[2].split(":")
            file_system = line.partition(" - ")[2].split()[0]
            if file_system in _LOCAL_FILE_SYSTEMS:
                devices.add(os.makedev(int(major), int(minor)))
    return frozenset(devices)
