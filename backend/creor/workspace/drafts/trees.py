"""The seam between a draft and the way in which the system holds its files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

from creor.config.draft_places import DraftPlaces
from creor.protocol.changes import Content
from creor.util.git_folders import GitFolders
from creor.workspace.files import disk

# This gets a folder's name, and says whether a walk is to look inside it.
FolderTest = Callable[[str], bool]


class UnknownOriginal(Exception):
    """The user has changed the file at about the same time as the draft did."""


class DraftTree(ABC):
    """A draft's files, as the process that works in it sees them.

    Names are relative to `root`, with `/`. The methods block.
    """

    root: Path  # The agent works in this folder.
    places: DraftPlaces
    real_git: GitFolders | None  # The user's own repository can be read here.
    shows_users_saves: bool  # A name that the draft has not written follows the user's file.

    @property
    def real_root(self) -> Path:
        """The user's own workspace can be read in this folder."""
        return self.places.real_top / self.root.relative_to(self.places.top)

    @abstractmethod
    def written(self, should_enter: FolderTest) -> Iterator[str]:
        """Yield each name that the draft may have made, changed or deleted."""

    @abstractmethod
    def has_changed_inside(self, folder: str, should_enter: FolderTest) -> bool:
        """Tell whether the draft has changed any file in a folder that `written` did not enter."""

    @abstractmethod
    def original(self, name: str) -> Content | None:
        """Return what a written name held before the draft wrote it, or raise UnknownOriginal."""

    @abstractmethod
    def left_behind(self, should_enter: FolderTest) -> Iterator[str]:
        """Yield the names that the user has changed, and that the draft does not show by itself."""

    @abstractmethod
    def refresh(self, note_originals: Callable[[], object]) -> None:
        """Show the user's latest files wherever the draft has written nothing, if that is cheap.

        Afterwards `original` is right only for later writes, so `note_originals` is called first.
        """

    @abstractmethod
    def forget_cached_names(self) -> None:
        """Show the user's latest files, but leave `original` as it is, so a command may run."""

    def _users_file_if_unchanged(self, name: str, *, since_ns: int) -> Content | None:
        path = self.real_root / name
        content = disk.read_raw(path)
        if content is None or content.kind == "folder":
            return content
        status = os.lstat(path)  # This comes after the read, so that it covers what was read.
        if max(status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0) >= since_ns:
            raise UnknownOriginal
        return content
