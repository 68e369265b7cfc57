"""Tells which files of a tree may have changed, on systems without inotify."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from creor.workspace.index.tree_index import folder_identity

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.api import BaseObserver


class TreeWatcher:
    """Watches a whole tree through watchdog. Events come a moment after the change."""

    _MAX_PENDING_NAMES = 50_000  # After more changes than this, the caller scans again instead.

    def __init__(self, root: str) -> None:
        self._root = Path(root)
        self._lock = threading.Lock()
        self._names: set[str] | None = set()  # None means that there were too many to keep.
        self._start()

    def dispatch(self, event: "FileSystemEvent") -> None:
        """Take an event. watchdog calls this in its own thread."""
        paths = [Path(os.fsdecode(name)) for name in (event.src_path, event.dest_path) if name]
        with self._lock:
            if self._names is None:
                return
            for path in paths:
                if self._root in path.parents:
                    self._names.add(path.relative_to(self._root).as_posix())
            if len(self._names) > self._MAX_PENDING_NAMES:
                self._names = None

    def drain(self) -> set[str] | None:
        """Return the changed names, or None if some may be missing and the tree must be scanned."""
        with self._lock:
            names = self._names
            self._names = set()
        if self._has_lost_the_root():
            self.close()
            self._start()
            return None
        return names if self._observer else None

    def close(self) -> None:
        if self._observer:
            self._observer.stop()

    def _start(self) -> None:
        self._root_identity = folder_identity(self._root)
        self._observer: BaseObserver | None = None
        # If the root is missing, or the system has no watch left, each drain asks for a scan.
        with suppress(OSError):
            self._observer = _observe(self._root, self)

    def _has_lost_the_root(self) -> bool:
        """Tell whether the root was deleted or replaced, as when the workspace is cloned again."""
        if folder_identity(self._root) != self._root_identity:
            return True
        if self._observer is None:
            return False
        # A new folder can get the inode of the deleted one, but the old one's thread has ended.
        threads = [self._observer, *self._observer.emitters]
        return not all(thread.is_alive() for thread in threads)


def _observe(root: Path, handler: Any) -> "BaseObserver":
    """Watch only for changes. Otherwise one search would raise two events for each file."""
    from watchdog import events
    from watchdog.observers import Observer

    kinds: list[type[FileSystemEvent]] = [
        events.FileCreatedEvent, events.FileModifiedEvent, events.FileClosedEvent,
        events.FileMovedEvent, events.FileDeletedEvent,
        events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent,
    ]  # fmt: skip
    observer = Observer()
    observer.schedule(handler, str(root), recursive=True, event_filter=kinds)
    observer.start()
    return observer
