"""A draft as a copy of the tree, for systems and folders that allow no overlay."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from creor.config.draft_places import DraftPlaces
from creor.protocol.changes import Content
from creor.sandbox.overlay import make_readable
from creor.util.git_folders import git_folders
from creor.util.repository import repository_top
from creor.workspace.drafts import cloning
from creor.workspace.drafts.selection import Selection
from creor.workspace.drafts.trees import DraftTree, FolderTest
from creor.workspace.files import disk


class CloneTree(DraftTree):
    """Beside the copy that the agent works in, a second one keeps the files as they were."""

    shows_users_saves = False

    def __init__(self, folder: Path, origin: Path, state_folder: Path) -> None:
        """Make the copies if they are missing. The first holds the whole repository."""
        real_top = repository_top(origin) or origin
        # Tools such as compilers and Compose take the project's name from its folder.
        self.places = DraftPlaces(top=folder / "clone" / real_top.name, real_top=real_top)
        self.root = self.places.top / origin.relative_to(real_top)
        self.real_git = git_folders(origin)
        self._originals = folder / "originals"
        ready_marker = folder / "cloned"
        if not ready_marker.exists():
            cloning.clone_tree(real_top, self.places.top, without=state_folder)
            if self.real_git:
                cloning.clone_repository(self.real_git, self.places.top)
            selection = Selection(self.root, origin, state_folder)
            cloning.clone_selected(self.root, self._originals, selection)
            ready_marker.touch()
        self._began_at_ns = (folder / "clone").stat().st_mtime_ns
        self._ready_at_ns = ready_marker.stat().st_mtime_ns

    def written(self, should_enter: FolderTest) -> Iterator[str]:
        return self._differing(self.root, should_enter, changed_after_ns=self._ready_at_ns)

    def has_changed_inside(self, folder: str, should_enter: FolderTest) -> bool:
        if not os.path.lexists(self.root / folder):
            return True
        pending = [folder]
        while pending:
            parent = pending.pop()
            for last, status in _listing(self.root / parent).items():
                name = f"{parent}/{last}"
                if not stat.S_ISDIR(status.st_mode):
                    if max(status.st_ctime_ns, status.st_mtime_ns) > self._ready_at_ns:
                        return True
                elif should_enter(name):
                    pending.append(name)
        return False

    def original(self, name: str) -> Content | None:
        kept = disk.read_raw(self._originals / name)
        return kept or self._users_file_if_unchanged(name, since_ns=self._began_at_ns)

    def left_behind(self, should_enter: FolderTest) -> Iterator[str]:
        return self._differing(self.real_root, should_enter, changed_after_ns=self._began_at_ns)

    def refresh(self, note_originals: Callable[[], object]) -> None:
        """A clone follows the user's files only between turns, through `left_behind`."""

    def forget_cached_names(self) -> None:
        """A clone is an ordinary folder, with no cache of its own."""

    def _differing(
        self, root: Path, should_enter: FolderTest, *, changed_after_ns: int
    ) -> Iterator[str]:
        """Yield the names at which `root` may differ from the originals."""
        # Each side lists a name only if it is a folder there, so nothing is read through a link.
        pending = [("", True, True)]
        while pending:
            folder, was_folder, is_folder_now = pending.pop()
            if is_folder_now and root == self.root:
                make_readable(root / folder)
            old = _listing(self._originals / folder) if was_folder else {}
            new = _listing(root / folder) if is_folder_now else {}
            for last in old.keys() | new.keys():
                name = f"{folder}/{last}" if folder else last
                sides = [side[last] for side in (old, new) if last in side]
                is_folder = any(map(_is_folder, sides))
                if is_folder and not should_enter(name):
                    yield name
                    continue
                if is_folder:
                    pending.append((name, _is_folder(old.get(last)), _is_folder(new.get(last))))
                if len(sides) == 1 or _differ(*sides, changed_after_ns=changed_after_ns):
                    yield name


def _is_folder(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def _differ(old: os.stat_result, new: os.stat_result, *, changed_after_ns: int) -> bool:
    if old.st_mode != new.st_mode:
        return True
    if stat.S_ISDIR(new.st_mode):
        return False
    is_same = (old.st_size, old.st_mtime_ns) == (new.st_size, new.st_mtime_ns)
    return not is_same or new.st_ctime_ns > changed_after_ns


def _listing(folder: Path) -> dict[str, os.stat_result]:
    """List a folder. A file, a link or a missing path holds nothing."""
    try:
        if folder.is_symlink():
            return {}
        with os.scandir(folder) as entries:
            return {entry.name: entry.stat(follow_symlinks=False) for entry in entries}
    except OSError:
        return {}
