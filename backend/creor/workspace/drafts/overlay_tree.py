"""A draft as an overlay: the workspace at its own path, with every write kept apart."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from creor.config.draft_places import DraftPlaces
from creor.protocol.changes import Content
from creor.sandbox.cache_layers import Overlay
from creor.sandbox.git import DISCOVERY_VARIABLE
from creor.sandbox.overlay import changed_names
from creor.sandbox.private_view import PrivateView
from creor.util.git_folders import GitFolders, git_folders
from creor.workspace.drafts.trees import DraftTree, FolderTest, UnknownOriginal

_CLOCK_TICK_NANOSECONDS = 10_000_000  # A file's time stamp may lag behind the clock by this much.


class OverlayTree(DraftTree):
    shows_users_saves = True

    def __init__(self, folder: Path, root: Path) -> None:
        """Move this process, which must have no other thread, into the draft's view."""
        self.root = root
        self.places = DraftPlaces(top=root, real_top=folder / "real")
        self._upper = folder / "upper"
        # Whatever the draft has written since this file's time, it wrote over the user's files
        # as they were at that time or later.
        self._refresh_marker = folder / "refreshed"

        overlays = [Overlay(root, self._upper)]
        originals = {root: self.places.real_top}
        git = git_folders(root)
        if git and not git.shared.is_relative_to(root):
            overlays.append(Overlay(git.shared, folder / "upper-git"))
            originals[git.shared] = folder / "real-git"
        self.real_git = _moved(git, originals) if git else None

        if not self._refresh_marker.exists():
            self._mark_refreshed(time.time_ns())
        self._view = PrivateView(folder, overlays, originals)
        self._view.enter()
        if git and git.top != root:
            os.environ[DISCOVERY_VARIABLE] = "1"

    def written(self, should_enter: FolderTest) -> Iterator[str]:
        return (name for name, _ in changed_names(self.real_root, self._upper, should_enter))

    def has_changed_inside(self, folder: str, should_enter: FolderTest) -> bool:
        def is_on_the_way_or_inside(name: str) -> bool:
            if f"{folder}/".startswith(f"{name}/"):
                return True
            return name.startswith(f"{folder}/") and should_enter(name)

        return any(
            name.startswith(f"{folder}/") and not os.path.isdir(self.root / name)
            for name in self.written(is_on_the_way_or_inside)
        )

    def original(self, name: str) -> Content | None:
        since_ns = self._refresh_marker.stat().st_mtime_ns
        content = self._users_file_if_unchanged(name, since_ns=since_ns)
        if content and self._may_have_moved_in(name, since_ns=since_ns):
            raise UnknownOriginal
        return content

    def left_behind(self, should_enter: FolderTest) -> Iterator[str]:
        return iter(())

    def refresh(self, note_originals: Callable[[], object]) -> None:
        began_at = time.time_ns()
        self._view.refresh()
        note_originals()
        self._mark_refreshed(began_at)

    def forget_cached_names(self) -> None:
        self._view.refresh()

    def _may_have_moved_in(self, name: str, *, since_ns: int) -> bool:
        """Tell whether the user may have put the name into a folder that the draft had deleted.

        Moving a folder leaves the time stamps of its files as they were, so its own must tell.
        """
        while name and not os.path.lexists(self._upper / name):
            name = name.rpartition("/")[0]
            if name and os.lstat(self.real_root / name).st_ctime_ns >= since_ns:
                return True
        return False

    def _mark_refreshed(self, moment_ns: int) -> None:
        moment_ns -= _CLOCK_TICK_NANOSECONDS
        new_marker = self._refresh_marker.with_suffix(f".{os.getpid()}")
        new_marker.touch()
        os.utime(new_marker, ns=(moment_ns, moment_ns))
        new_marker.replace(self._refresh_marker)


def _moved(git: GitFolders, originals: dict[Path, Path]) -> GitFolders:
    """Return the places at which the repository's real folders can be read inside the view."""

    def move(path: Path) -> Path:
        for covered, readable in originals.items():
            if path.is_relative_to(covered):
                return readable / path.relative_to(covered)
        return path

    return GitFolders(git.top, own=move(git.own), shared=move(git.shared))
