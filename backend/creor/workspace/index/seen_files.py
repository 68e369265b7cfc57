"""Remembers which version of each file the model knows."""

import os
import time
from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.workspace.files.lines import with_lf
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.tree_index import file_signature, settling_nanoseconds


def _version(content: Content | None) -> int | None:
    if content is None:
        return None
    return hash(content.data if content.text is None else with_lf(content.text))


class SeenFiles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[Path, int | None] = {}  # The model has read these versions.
        self._told: dict[Path, int | None] = {}  # It has at least heard of these.
        # While a file has this signature, it holds the version that was last compared.
        self._signatures: dict[Path, str | None] = {}

    def saw(self, path: Path, content: Content | None) -> None:
        self._known[path] = self._told[path] = _version(content)
        self._signatures.pop(path, None)

    def was_read(self, path: Path) -> bool:
        return path in self._known

    def knows(self, path: Path, content: Content | None) -> bool:
        return path in self._known and self._known[path] == _version(content)

    def edited(self, path: Path, before: Content | None, after: Content | None) -> None:
        """Note the model's own edit. If it knew the file before, it knows the result too."""
        if before is None or self.knows(path, before):
            self.saw(path, after)
        else:
            self._told[path] = _version(after)
            self._signatures.pop(path, None)

    def take_changed(self) -> list[Path]:
        """Return the files that have changed since the model last read, edited or heard of them."""
        suspects = {path for path in list(self._told) if self._may_have_changed(path)}
        suspects.update(list(self._workspace.buffers.open))
        changed = []
        for path in sorted(suspects & self._told.keys()):
            with suppress(CreorError, OSError):
                version = _version(self._workspace.read(path))
                if version != self._told[path]:
                    self._told[path] = version
                    changed.append(path)
        return changed

    def forget(self) -> None:
        self._known.clear()
        self._told.clear()
        self._signatures.clear()

    def _may_have_changed(self, path: Path) -> bool:
        """One `stat` for each file costs less than a watcher, and misses nothing."""
        signature = None
        is_young = False
        with suppress(OSError):
            status = os.stat(path)
            signature = file_signature(status)
            is_young = time.time_ns() - status.st_ctime_ns < settling_nanoseconds(status)
        if path in self._signatures and self._signatures[path] == signature:
            return False
        if not is_young:  # Otherwise it could change again under the same signature.
            self._signatures[path] = signature
        return True
