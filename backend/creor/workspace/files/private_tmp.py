"""Gives the file tools the same view of /tmp as sandboxed commands, which have one of their own."""

import os
from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError
from creor.util.links import real_path
from creor.workspace.files import disk

TMP = Path("/tmp")


class PrivateTmp:
    """Decides whether a path in /tmp means the session's own or the user's real one.

    What is new goes to the session's own. The user's files stay reachable by the file tools, as
    any path outside the workspace is, and commands get a copy of each that a tool was allowed.
    """

    def __init__(self, root: Path) -> None:
        self.folder: Path | None = None  # This is None while commands use the real /tmp.
        self._root = root
        self._shared: set[Path] = set()
        self._copied: dict[Path, tuple[object, object]] = {}  # The stamps of a file and its copy.

    def locate(self, path: Path) -> Path:
        """Return where an absolute path really lies."""
        if self.folder is None or ".." in path.parts or not self._is_in_tmp(path):
            return path
        private = self.folder / path.relative_to(TMP)
        if path == TMP or self._is_work_of_a_command(path, private):
            return private
        top_folder = TMP / path.relative_to(TMP).parts[0]
        if not os.path.lexists(top_folder):
            return private
        is_in_a_private_folder = private.parent.is_dir() and not path.parent.is_dir()
        return private if is_in_a_private_folder else path

    def holds(self, path: Path) -> bool:
        return self.folder is not None and path.is_relative_to(self.folder)

    def as_seen(self, text: str) -> str:
        """Write the paths in a text as commands see them."""
        return text.replace(str(self.folder), str(TMP)) if self.folder else text

    def share(self, path: Path) -> None:
        """Note that a tool was allowed to use this path, which may be in the real /tmp."""
        if self._is_in_tmp(path):
            self._shared.add(path)

    def copy_shared_files(self) -> None:
        """Bring the copies up to date for the next command. This blocks."""
        if self.folder is None:
            return
        for path in list(self._shared):
            private = self.folder / path.relative_to(TMP)
            is_up_to_date = path in self._copied and self._copied[path][0] == _stamp(path)
            if is_up_to_date or real_path(private.parent) != private.parent:
                continue
            with suppress(OSError, CreorError):
                content = disk.read_raw(path)
                if content and content.kind == "file":
                    private.parent.mkdir(parents=True, exist_ok=True)
                    disk.put(private, content)
                    self._copied[path] = (_stamp(path), _stamp(private))

    def _is_in_tmp(self, path: Path) -> bool:
        if self.holds(path):  # Creor's state may itself lie in /tmp.
            return False
        return path.is_relative_to(TMP) and not real_path(path).is_relative_to(self._root)

    def _is_work_of_a_command(self, path: Path, private: Path) -> bool:
        if not os.path.lexists(private):
            return False
        if not os.path.lexists(path):
            return True
        # The sandbox makes folders and empty files of its own, to mount the real ones on.
        if not private.is_file() or private.stat().st_size == 0:
            return False
        return path not in self._copied or self._copied[path][1] != _stamp(private)


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.lstat()
        return status.st_mtime_ns, status.st_size
    return None
