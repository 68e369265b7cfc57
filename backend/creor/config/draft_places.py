"""Says where a draft's files appear, and where the user's own versions of them can be read."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

GIT_HOOKS = ".git/hooks"
_MAX_LINKS = 40

# This says where to read a file that governs the agent. In a draft, that is the user's version.
Locator = Callable[[Path], Path]


def same_path(path: Path) -> Path:
    return path


@dataclass(frozen=True)
class DraftPlaces:
    top: Path  # The draft's files appear in this folder.
    real_top: Path  # The user's own files can be read in this one.

    def users_version(self, path: Path) -> Path:
        """Return where to read what the path would hold if the draft had changed nothing."""
        return self._moved(self.resolve_as_user(path))

    def resolve_as_user(self, path: Path) -> Path:
        """Follow links as they are among the user's files, so the draft cannot redirect one."""
        for _ in range(_MAX_LINKS):
            steps = reversed([path, *path.parents])
            link = next((step for step in steps if self._moved(step).is_symlink()), None)
            if link is None:
                break
            target = link.parent / os.readlink(self._moved(link))
            path = Path(os.path.normpath(target / path.relative_to(link)))
        return path

    def _moved(self, path: Path) -> Path:
        if path.is_relative_to(self.top):
            return self.real_top / path.relative_to(self.top)
        return path
