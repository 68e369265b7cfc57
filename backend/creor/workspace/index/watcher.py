"""Tells when files may have changed."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.api import BaseObserver


def _schedule(observer: "BaseObserver", handler: Any, folder: str, *, recursive: bool) -> None:
    """Watch only for changes. Otherwise one search would raise two events for each file."""
    from watchdog import events

    kinds: list[type[FileSystemEvent]] = [
        events.FileCreatedEvent, events.FileModifiedEvent, events.FileClosedEvent,
        events.FileMovedEvent, events.FileDeletedEvent,
        events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent,
    ]  # fmt: skip
    observer.schedule(handler, folder, recursive=recursive, event_filter=kinds)


def _paths(event: "FileSystemEvent") -> set[Path]:
    return {Path(os.fsdecode(name)) for name in (event.src_path, event.dest_path) if name}


class Watcher:
    """Watches the files' folders, since many programs save by replacing the file."""

    def __init__(self, on_change: Callable[[Path], None]) -> None:
        """`on_change` is called in another thread."""
        self._on_change = on_change
        self._files: set[Path] = set()
        self._folders: set[Path] = set()
        self._observer: BaseObserver | None = None

    def watch(self, path: Path) -> None:
        self._files.add(path)
        if path.parent in self._folders:
            return
        # If the system has no watch left, changes go unreported. A write still checks for them.
        with suppress(OSError):
            if self._observer is None:
                from watchdog.observers import Observer

                self._observer = Observer()
                self._observer.start()
            _schedule(self._observer, self, str(path.parent), recursive=False)
            self._folders.add(path.parent)

    def dispatch(self, event: "FileSystemEvent") -> None:
        paths = _paths(event)
        if event.is_directory:
            self._folders -= paths
            paths = {file for file in list(self._files) if file.parent in paths}
        for path in paths & self._files:
            self._on_change(path)

    def close(self) -> None:
        if self._observer:
            self._observer.stop()


class TreeWatcher:
    """Watches a whole tree where there is no inotify. Events come a moment after the change."""

    def __init__(self, root: str) -> None:
        from watchdog.observers import Observer

        self._root = Path(root)
        self._names: SimpleQueue[str] = SimpleQueue()
        self._observer = Observer()
        with suppress(OSError):
            _schedule(self._observer, self, root, recursive=True)
            self._observer.start()

    def dispatch(self, event: "FileSystemEvent") -> None:
        for path in _paths(event):
            if self._root in path.parents:
                self._names.put(path.relative_to(self._root).as_posix())

    def drain(self) -> set[str] | None:
        if not self._observer.is_alive():
            return None
        return {self._names.get() for _ in range(self._names.qsize())}

    def close(self) -> None:
        self._observer.stop()
