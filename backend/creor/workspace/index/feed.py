"""Reports which paths changed, straight from the kernel.

Undo needs every change that a command made, at the moment it ends. inotify queues an event inside
the system call, so draining the queue is complete; a watcher thread gives no such point in time.
"""

import errno
import os
import sys
from contextlib import suppress


class ChangeFeed:
    def __init__(self, root: str) -> None:
        self._root = root
        self._folders: dict[int, str] = {}
        self._queue = None
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            self._flags = flags
            self._mask = (
                flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.ATTRIB
                | flags.MODIFY | flags.CLOSE_WRITE | flags.DONT_FOLLOW | flags.ONLYDIR
            )  # fmt: skip
            with suppress(OSError):
                self._queue = INotify()

    @property
    def is_open(self) -> bool:
        return self._queue is not None

    def watch(self, folder: str) -> None:
        if self._queue is None:
            return
        try:
            path = os.path.join(self._root, folder)
            self._folders[self._queue.add_watch(path, self._mask)] = folder
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                self.close()

    def drain(self) -> set[str] | None:
        """Return the changed names, or None if some may be missing and the tree must be scanned."""
        if self._queue is None:
            return None
        events = self._queue.read(timeout=0)
        if any(event.mask & self._flags.Q_OVERFLOW for event in events):
            return None
        names = set()
        was_root_deleted = False
        for event in events:
            folder = self._folders.get(event.wd)
            if event.mask & self._flags.IGNORED:  # The folder is gone, and so is its watch.
                self._folders.pop(event.wd, None)
                was_root_deleted = was_root_deleted or folder == ""
            if event.name and folder is not None:
                names.add(f"{folder}/{event.name}" if folder else event.name)
        return None if was_root_deleted else names

    def close(self) -> None:
        if self._queue is not None:
            self._queue.close()
            self._queue = None
