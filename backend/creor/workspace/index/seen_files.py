"""Remembers which version of each file the model knows."""

from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.workspace.files.lines import with_lf
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.watcher import Watcher


def _version(content: Content | None) -> int | None:
    if content is None:
        return None
    return hash(content.data if content.text is None else with_lf(content.text))


class SeenFiles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[Path, int | None] = {}  # The model has read these versions.
        self._told: dict[Path, int | None] = {}  # It has at least heard of these.
        self._touched: set[Path] = set()
        self._watcher = Watcher(self._touched.add)

    def saw(self, path: Path, content: Content | None) -> None:
        self._known[path] = self._told[path] = _version(content)
        self._watcher.watch(path)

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
            self._watcher.watch(path)

    def take_changed(self) -> list[Path]:
        """Return the files that have changed since the model last read, edited or heard of them."""
        suspects = {self._touched.pop() for _ in range(len(self._touched))}
        suspects.update(list(self._workspace.buffers.open))
        changed = []
        for path in sorted(suspects & self._told.keys()):
            with suppress(CreorError, OSError):
                version = _version(self._workspace.read(path))
                if version != self._told[path]:
                    self._told[path] = version
                    changed.append(path)
        return changed

    def expect_missed_changes(self) -> None:
        """Have the next `take_changed` look at every file that the model knows."""
        self._touched.update(list(self._told))

    def forget(self) -> None:
        self._known.clear()
        self._told.clear()

    def close(self) -> None:
        self._watcher.close()
