"""Walks the part of a workspace that undo follows, and watches its folders."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from creor.workspace.files.paths import display
from creor.workspace.index.tree_index import TreeIndex
from creor.workspace.journal.coverage import Coverage, Gap, Priority, is_cache_name
from creor.workspace.journal.entries import KnownEntries
from creor.workspace.journal.listings import Listings
from creor.workspace.journal.repositories import Repositories

# A skipped folder is watched near its top, so that a change there can at least be named.
_WATCHES_IN_ONE_SKIPPED_FOLDER = 200
_WATCHES_IN_ALL_SKIPPED_FOLDERS = 2_000


class Found(NamedTuple):
    """A path that the walk met."""

    name: str
    status: os.stat_result
    in_ignored_folder: bool  # For a folder, this is also true if it is ignored itself.
    folder_gap: Gap | None = None


class Scanner:
    """Serves one reading of the ignore rules."""

    def __init__(
        self, root: Path, coverage: Coverage, repositories: Repositories, index: TreeIndex
    ) -> None:
        self.coverage = coverage
        self.listings = Listings()  # This is filled only if the feed cannot report changes.
        self._root = root
        self._repositories = repositories
        self._index = index
        self.entry_count = 0  # The latest walk has met this many.
        self._watched_skipped_folders: set[tuple[str, int]] = set()
        self._watches_left = _WATCHES_IN_ALL_SKIPPED_FOLDERS

    def walk(
        self, top: str, *, in_ignored_folder: bool, known: KnownEntries, is_frozen: bool
    ) -> Iterator[Found]:
        """Yield `top` and all below it, but of a skipped folder's files only the tracked ones.

        Files that are `known` as they are may be left out. While a command runs, the walk is
        frozen: each folder stays covered or skipped as it was. Otherwise a change of the ignore
        rules would pass for a change of files.
        """
        self.entry_count = 0
        pending = [(top, in_ignored_folder)] if top else self._children("", False, known)
        while pending:
            name, is_ignored = pending.pop()
            status = self.status_of(name)
            if status is None:
                continue
            if not stat.S_ISDIR(status.st_mode):
                yield Found(name, status, is_ignored)
                continue
            frozen = known.others.get(name) if is_frozen else None
            if frozen and frozen.is_folder and frozen.signature:
                gap = frozen.gap
                is_ignored = frozen.priority is Priority.IGNORED_FOLDER
            else:
                gap, is_ignored = self.coverage.classify_folder(name, in_ignored_folder=is_ignored)
            yield Found(name, status, is_ignored, gap)
            if gap is None:
                pending += self._children(name, is_ignored, known)
            elif gap is not Gap.REPOSITORY:
                self._watch_near_the_top(name, status, gap)
                if not is_frozen:
                    yield from self._tracked_inside(name)

    def count_entries(self) -> Iterator[int]:
        """Yield a growing count of what a whole walk would meet. This needs no file's status."""
        count = 0
        pending = [("", False)]
        while pending:
            folder, in_ignored_folder = pending.pop()
            prefix = f"{folder}/" if folder else ""
            with suppress(OSError), os.scandir(f"{self._root}/{folder}") as entries:
                for entry in entries:
                    count += 1
                    if not entry.is_dir(follow_symlinks=False):
                        continue
                    name = prefix + entry.name
                    gap, is_ignored = self.coverage.classify_folder(
                        name, in_ignored_folder=in_ignored_folder
                    )
                    if gap is None:
                        pending.append((name, is_ignored))
            yield count

    def find_again(self, name: str) -> Found | None:
        """Look for a known path that the walk did not meet, such as a tracked one in `build`."""
        parent = os.path.dirname(os.path.join(self._root, name))
        if os.path.realpath(parent) != parent:
            return None
        status = self.status_of(name)
        if status is None:
            return None
        if stat.S_ISDIR(status.st_mode):
            self._index.watch(name)
        return Found(name, status, False)

    def is_gone(self, name: str) -> bool:
        """A path in a folder that may no longer be entered cannot be seen, but is not gone."""
        try:
            os.lstat(os.path.join(self._root, name))
        except PermissionError:
            return False
        except OSError:
            return True
        return self.find_again(name) is None

    def status_of(self, name: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self._root}/{name}")
        except OSError:
            return None

    def is_tracked(self, name: str) -> bool:
        return self._repositories.is_tracked(self._root / name)

    def _children(
        self, folder: str, is_ignored: bool, known: KnownEntries
    ) -> list[tuple[str, bool]]:
        """Return a folder's entries, less the files that have not changed."""
        listing = self._index.listing(folder)
        self.entry_count += len(listing.files) + len(listing.folders) + len(listing.others)
        files = listing.files
        if listing.hard_linked:
            files = {name: files[name] for name in files.keys() - listing.hard_linked}
        names = [*known.changed_among(files), *listing.hard_linked, *listing.others]
        return [(name, is_ignored) for name in (*listing.folders, *names)]

    def _tracked_inside(self, folder: str) -> Iterator[Found]:
        names: set[str] = set()
        for path in self._repositories.tracked_inside(self._root / folder):
            name = display(path, self._root)
            while name != folder and name not in names:
                names.add(name)
                name = name.rpartition("/")[0]
        if names:
            self._index.watch(folder)
        for name in sorted(names):
            if found := self.find_again(name):
                yield found

    def _watch_near_the_top(self, top: str, status: os.stat_result, gap: Gap) -> None:
        if gap is Gap.DISPOSABLE or (top, status.st_ino) in self._watched_skipped_folders:
            return
        self._watched_skipped_folders.add((top, status.st_ino))
        folders = deque([top])
        for _ in range(min(_WATCHES_IN_ONE_SKIPPED_FOLDER, self._watches_left)):
            if not folders:
                return
            folder = folders.popleft()
            self._index.watch(folder)
            self._watches_left -= 1
            with suppress(OSError), os.scandir(os.path.join(self._root, folder)) as listing:
                entries = list(listing)
                if not self._index.is_watching:
                    self.listings.add(folder, entries)
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False) and not is_cache_name(entry.name):
                        folders.append(f"{folder}/{entry.name}")
