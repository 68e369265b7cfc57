"""The one view of a workspace's tree, which undo and the inventory share, with its one watcher.

Each folder is listed once, when a reader first asks for it. After that, only the names that the
kernel reports are looked at again.
"""

import os
import stat
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from weakref import WeakSet

from creor.workspace.index.feed import ChangeFeed

# Some file systems stamp times this coarsely, so a younger file can change under the same stamp.
_COARSE_CLOCK_NANOSECONDS = 2 * 10**9
_FINE_CLOCK_NANOSECONDS = 20_000_000
_MAX_SECONDS_BEFORE_A_WALK = 1


def settling_nanoseconds(status: os.stat_result) -> int:
    """Return how long after a change the same file can change again under the same time stamp."""
    has_fine_clock = status.st_mtime_ns % 10**7 != 0
    return _FINE_CLOCK_NANOSECONDS if has_fine_clock else _COARSE_CLOCK_NANOSECONDS


def file_signature(status: os.stat_result) -> str:
    """Return a text that changes with the file. The part before the `@` survives a rename."""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}@{status.st_ctime_ns}"


def signature_at(path: str | os.PathLike[str]) -> str | None:
    """Return the signature of the file that a path leads to, or None if there is none."""
    try:
        return file_signature(os.stat(path))
    except OSError:
        return None


def folder_identity(folder: str | os.PathLike[str]) -> tuple[int, int] | None:
    """Return a value that changes when another folder takes this one's path."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def inode_of(signature: str) -> int:
    return int(signature.partition(":")[0])


@dataclass(frozen=True)
class FolderListing:
    """One folder's entries, by their names from the root. It does not change once it is shared."""

    files: dict[str, str] = field(default_factory=dict)  # Each regular file has its signature.
    folders: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)  # These are links, sockets and pipes.
    hard_linked: set[str] = field(default_factory=set)  # These files can change with no event.

    def add(self, name: str, status: os.stat_result) -> None:
        if stat.S_ISREG(status.st_mode):
            self.files[name] = file_signature(status)
            if status.st_nlink > 1:
                self.hard_linked.add(name)
        elif stat.S_ISDIR(status.st_mode):
            self.folders.add(name)
        else:
            self.others.add(name)

    def without(self, names: set[str]) -> "FolderListing":
        files = dict(self.files)
        for name in names:
            files.pop(name, None)
        return FolderListing(
            files, self.folders - names, self.others - names, self.hard_linked - names
        )


class IndexReader:
    """One reader's place in the stream of changes."""

    def __init__(self) -> None:
        self.changed: set[str] | None = None  # None means that anything may have changed.


class TreeIndex:
    """Names are relative to the root, with `/`. Its methods block, and threads may share it.

    Where the system has no inotify, or no watch left, nothing is kept: each listing is read anew,
    and each reader is told that anything may have changed.
    """

    _MAX_PENDING_NAMES = 50_000  # A reader that has fallen this far behind scans again instead.

    def __init__(self, root: str) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._walk_lock = threading.Lock()
        self._feed: ChangeFeed | None = None
        self._root_identity: tuple[int, int] | None = None
        self._listings: dict[str, FolderListing] = {}
        self._stale_names: defaultdict[str, set[str]] = defaultdict(set)  # The keys are folders.
        self._readers: WeakSet[IndexReader] = WeakSet()

    @property
    def is_watching(self) -> bool:
        return self._feed is not None and self._feed.is_open

    def new_reader(self) -> IndexReader:
        reader = IndexReader()
        with self._lock:
            self._readers.add(reader)
        return reader

    @contextmanager
    def walking_alone(self) -> Iterator[None]:
        """Wait for another walk of the whole tree to end, for a short while at most.

        Two threads that make many short system calls keep passing the interpreter's lock back and
        forth. One after the other they take less time, and the second reuses the listings.
        """
        has_turn = self._walk_lock.acquire(timeout=_MAX_SECONDS_BEFORE_A_WALK)
        try:
            yield
        finally:
            if has_turn:
                self._walk_lock.release()

    def changes(self, reader: IndexReader) -> set[str] | None:
        """Return the names that have changed since the reader last asked, up to this moment.

        None means that the reader has to scan the tree. Either way, listings are now up to date.
        """
        with self._lock:
            self._take_events()
            changed = reader.changed
            reader.changed = set()
            return changed

    def listing(self, folder: str) -> FolderListing:
        """Return a folder's entries as of the latest `changes`, and watch it from now on."""
        with self._lock:
            listing = self._listings.get(folder) if self.is_watching else None
            stale_names = self._stale_names.pop(folder, None)
            if listing is None:
                self._open_feed().watch(folder)  # This comes first, so that no change is missed.
                listing = self._read(folder)
            elif stale_names:
                listing = listing.without(stale_names)
                for name in stale_names:
                    with suppress(OSError):
                        listing.add(name, os.lstat(os.path.join(self.root, name)))
            if self.is_watching:
                self._listings[folder] = listing
            return listing

    def may_exist(self, name: str) -> bool:
        """Return False only if a listing, as of the latest `changes`, shows that it is missing."""
        with self._lock:
            folder = name.rpartition("/")[0]
            listing = self._listings.get(folder) if self.is_watching else None
            if listing is None or name in self._stale_names.get(folder, ()):
                return True
            return name in listing.files or name in listing.folders or name in listing.others

    def is_listed(self, folder: str) -> bool:
        """Tell whether the changes in a folder are being reported."""
        return folder in self._listings and self.is_watching

    def watch(self, folder: str) -> None:
        """Report the changes in a folder that nobody lists."""
        with self._lock:
            self._open_feed().watch(folder)

    def forget(self) -> None:
        """Have everything read again. Some changes send no event, as on a network drive."""
        with self._lock:
            self._forget()

    def close(self) -> None:
        with self._lock:
            self._open_feed().close()
            self._forget()

    def _open_feed(self) -> ChangeFeed:
        if self._feed is None:
            self._feed = ChangeFeed(self.root)
        return self._feed

    def _forget(self) -> None:
        self._listings.clear()
        self._stale_names.clear()
        for reader in self._readers:
            reader.changed = None

    def _take_events(self) -> None:
        names = self._open_feed().drain()
        if self._was_root_replaced() or names is None:
            self._forget()
            return
        for name in names:
            parent = name.rpartition("/")[0]
            if parent in self._listings:
                self._stale_names[parent].add(name)
            self._forget_folder(name)
        for reader in self._readers:
            if reader.changed is not None:
                reader.changed |= names
                if len(reader.changed) > self._MAX_PENDING_NAMES:
                    reader.changed = None

    def _was_root_replaced(self) -> bool:
        """The workspace may have been moved away, and cloned again at its path."""
        identity = folder_identity(self.root)
        was_replaced = self._root_identity != identity and bool(self._listings)
        self._root_identity = identity
        return was_replaced

    def _forget_folder(self, top: str) -> None:
        """An event about a folder itself says that another one may have taken its name."""
        pending = [top]
        while pending:
            folder = pending.pop()
            self._stale_names.pop(folder, None)
            if listing := self._listings.pop(folder, None):
                pending += listing.folders
                pending += [name for name in self._listings if name.startswith(f"{folder}/")]

    def _read(self, folder: str) -> FolderListing:
        listing = FolderListing()
        prefix = f"{folder}/" if folder else ""
        with suppress(OSError), os.scandir(os.path.join(self.root, folder)) as entries:
            for entry in entries:
                try:
                    # On Windows, a listing's own status has no inode and no count of links.
                    is_windows = os.name == "nt"
                    status = os.lstat(entry) if is_windows else entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                listing.add(prefix + entry.name, status)
        return listing
