"""Tells other Creor processes which files hold unsaved text in this process's editor.

A marker is a locked file in Creor's state, named after the path. The system releases the lock
when the editor's Creor ends, so a crash leaves no false marker.
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from creor.protocol.base import CreorError
from creor.util.ids import new_id
from creor.workspace.files import disk
from creor.workspace.files.buffers import Buffers


class UnsavedMarkers:
    def __init__(self, folder: Path, buffers: Buffers, except_below: Path | None = None) -> None:
        """No editor shows the files below `except_below`, which is the root of a draft."""
        self._except_below = except_below
        self._folder = folder
        self._buffers = buffers
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="unsaved-markers")
        self._queued: set[Path] = set()
        # Each marker comes with the file's time stamp at the moment when it was last compared.
        self._markers: dict[Path, tuple[BaseFileLock, int]] = {}

    def follow(self, path: Path) -> None:
        """Bring the marker of a buffer up to date. This returns at once."""
        if path not in self._queued:
            self._queued.add(path)
            self._worker.submit(self._update, path)

    def is_unsaved_elsewhere(self, path: Path) -> bool:
        """Tell whether the editor of another process has unsaved text for the file. This blocks."""
        if path in self._buffers.open or not self._folder.is_dir():
            return False
        if self._except_below and path.is_relative_to(self._except_below):
            return False
        for marker in self._folder.glob(f"{_name_of(path)}.*"):
            if path in self._markers and self._markers[path][0].lock_file == str(marker):
                continue
            try:
                with FileLock(marker, timeout=0):
                    pass
            except Timeout:
                return True
            with suppress(OSError):
                marker.unlink()
        return False

    def close(self) -> None:
        self._worker.shutdown()
        for path in list(self._markers):
            self._remove(path)

    def _update(self, path: Path) -> None:
        self._queued.discard(path)
        buffer = self._buffers.open.get(path)
        if buffer is None or buffer.text == buffer.clean_text:
            self._remove(path)
            return
        with suppress(CreorError, OSError):
            written_at = path.lstat().st_mtime_ns
            marker, compared_at = self._markers.get(path, (None, None))
            if written_at == compared_at:
                return  # The user is only typing on, so the file need not be read again.
            if buffer.is_unsaved(disk.read_raw(path)):
                self._markers[path] = (marker or self._new_marker(path), written_at)
            else:
                self._remove(path)

    def _new_marker(self, path: Path) -> BaseFileLock:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = FileLock(self._folder / f"{_name_of(path)}.{new_id()}", thread_local=False)
        marker.acquire()
        return marker

    def _remove(self, path: Path) -> None:
        if path in self._markers:
            marker, _ = self._markers.pop(path)
            marker.release()
            with suppress(OSError):
                os.unlink(marker.lock_file)


def _name_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
