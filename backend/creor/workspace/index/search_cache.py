"""Tells a search of a large workspace which few files it has to open.

ripgrep spends most of its time opening small files. So their text is kept joined in a few large
*segments*, which it searches first. Each file is either in a segment as it is now, or is *loose*.
The real search then opens the loose files, and those whose text matched in a segment. Old text in
a segment can only make it open a file in vain, because every result comes from a real file.
"""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from creor.config.home import Home
from creor.util.bulk_reading import turn_to_read
from creor.workspace.files.paths import display
from creor.workspace.index.inventory import Follower, Inventory
from creor.workspace.index.quiet_folders import reports_every_change
from creor.workspace.index.search import Query, find_ripgrep, matching_offsets
from creor.workspace.index.search_segments import (
    SegmentWriter,
    names_at,
    names_holding,
    remove_if_abandoned,
    remove_segment,
    remove_unused_caches,
    signatures_in,
    size_of,
)
from creor.workspace.index.tree_index import inode_of

MIN_FILES = 1_500  # Fewer files are searched as quickly without the cache.
_MAX_CACHE_BYTES = 2**29
_SEGMENT_BYTES = 2**21
_MAX_BYTES_WITHOUT_RIPGREP = 2**23  # Python searches this much before ripgrep has started.
_MIN_NEW_FILES = 100  # So many files have to be loose before they get a segment.
MAX_CANDIDATES = 5_000  # A search that would open more files simply walks the tree.
_RIPGREP_RULE_FILES = (".ignore", ".rgignore")

# This takes names from the root, and returns those that may be copied.
ReadableFilter = Callable[[list[str]], list[str]]


class SearchCache:
    """Fills itself in the background after a search, and is kept between runs."""

    def __init__(self, root: Path, inventory: Inventory, home: Home) -> None:
        self._root = root
        self._source = inventory.root  # The files are read here. Only a draft searches elsewhere.
        self._inventory = inventory
        self._home = home
        self._folder = home.place_of("index", root) / "search-1"
        self._lock = threading.Lock()
        self._follower: Follower | None = None
        self._segments: dict[Path, int] = {}  # Each has its size in bytes.
        self._loose: set[str] = set()
        self._left_out: set[str] = set()  # The last filling passed over these loose files.
        self._hard_linked: set[str] = set()  # These files can change under another name.
        self._inner_rule_files: set[str] = set()  # These are ripgrep's own, in subfolders.
        self._filling: threading.Thread | None = None
        self._is_closing = False

    async def candidates(self, query: Query, start: Path) -> set[str] | None:
        """Return the files that may match, by their names from the folder `start`.

        None means that every file has to be searched.
        """
        ripgrep = find_ripgrep(self._root)
        if ripgrep is None or not start.is_relative_to(self._root):
            return None
        prefix = "" if start == self._root else f"{display(start, self._root)}/"
        contents = await asyncio.to_thread(self._segments_and_loose_files, prefix)
        if contents is None:
            return None
        segment_sizes, loose = contents
        try:
            matching = await _matching_in(segment_sizes, query, ripgrep)
        except (OSError, ValueError):
            return None
        if matching is None or len(matching) > MAX_CANDIDATES:
            return None
        return {name.removeprefix(prefix) for name in loose | matching if name.startswith(prefix)}

    def fill_in_background(self, readable: ReadableFilter) -> None:
        """Start to copy the loose files into segments, if there are enough of them."""
        is_filling = self._filling is not None and self._filling.is_alive()
        new_file_count = len(self._loose) - len(self._left_out)
        if is_filling or new_file_count < _MIN_NEW_FILES:
            return
        self._filling = threading.Thread(target=self.fill, args=[readable], daemon=True)
        self._filling.start()

    def fill(self, readable: ReadableFilter) -> None:
        """This blocks. If a segment cannot be written, its files stay loose."""
        with self._lock:
            self._load()  # Another process may have done the work already.
            self._left_out = set(self._loose)
            names = sorted(self._loose - self._hard_linked)
        with suppress(OSError):
            self._home.folder_for("index", self._root)
            self._write_segments(deque(readable(names)))
        with self._lock:
            if not self._is_closing:
                self._load()

    def forget_listing(self) -> None:
        """Have a listing that is not the project's own read again. Only a subclass has one."""

    def close(self) -> None:
        """This blocks until the filling has stopped. What it has written is kept."""
        self._is_closing = True
        if self._filling:
            self._filling.join()

    def _write_segments(self, names: deque[str]) -> None:
        room = _MAX_CACHE_BYTES - sum(self._segments.values())
        while names and room > 0 and not self._is_closing:
            segment = SegmentWriter(self._source)
            with turn_to_read(len(names)):
                while names and segment.size < _SEGMENT_BYTES and not self._is_closing:
                    segment.add(names.popleft())
            segment.write(self._folder)
            room -= segment.size

    def _segments_and_loose_files(self, prefix: str) -> tuple[dict[Path, int], set[str]] | None:
        """Return None if the cache cannot be trusted, or would not make a search quicker."""
        with self._lock:
            if not self._is_usable_for(prefix):
                return None
            self._note_changes()
            if any(size_of(segment) != size for segment, size in self._segments.items()):
                self._load()
            others = self._files_beyond_the_inventory()
            if others is None or not self._segments or self._rules_let_more_in():
                return None
            loose = self._loose | self._hard_linked | others
            return (self._segments, loose) if len(loose) <= MAX_CANDIDATES else None

    def _files_beyond_the_inventory(self) -> set[str] | None:
        """Return what else has to be searched, or None if that is not known."""
        return set()

    def _rules_let_more_in(self) -> bool:
        """With a `!` rule in one of its own files, ripgrep may search what the inventory lacks."""
        folders = (self._root, *self._root.parents)
        files = [folder / name for folder in folders for name in _RIPGREP_RULE_FILES]
        files += [self._root / name for name in self._inner_rule_files]
        return any(map(_has_negated_rule, files))

    def _is_usable_for(self, prefix: str) -> bool:
        if prefix and self._follower is None:
            return False  # A search of one folder should not wait for a listing of all.
        if not reports_every_change(self._source.stat()):
            return False
        total = self._inventory.count()
        if total < MIN_FILES or not self._inventory.is_complete:
            return False
        return not prefix or self._inventory.count(prefix) >= max(MIN_FILES, total // 4)

    def _note_changes(self) -> None:
        if self._follower is None:
            self._follower = self._inventory.follow()
            remove_unused_caches(self._folder)
            self._load()
        changes = self._inventory.changes(self._follower)
        self._left_out -= changes.keys()
        self._loose -= changes.keys()
        existing = [name for name, change in changes.items() if change != "deleted"]
        self._loose.update(existing)
        self._inner_rule_files |= _rule_files_among(existing)
        self._hard_linked -= changes.keys()
        self._note_hard_links(existing)

    def _note_hard_links(self, changed: list[str]) -> None:
        """A new link sends no event for the file's old name, and nor does a write through it."""
        inodes = set()
        for name in changed:
            with suppress(OSError):
                status = os.lstat(self._source / name)
                if status.st_nlink > 1:
                    inodes.add(status.st_ino)
        if inodes:
            for name, signature in self._inventory.files().items():
                if inode_of(signature) in inodes:
                    self._hard_linked.add(name)

    def _load(self) -> None:
        """Take up the segments on the disk, and remove those that are mostly out of date."""
        uncovered = self._inventory.files()
        if not self._inventory.is_complete:  # Good segments would look as if they were outdated.
            return
        self._inner_rule_files = _rule_files_among(uncovered)
        segments = {}
        for segment in sorted(self._folder.glob("*.txt")):
            signatures = signatures_in(segment)
            if signatures is None:
                remove_if_abandoned(segment)
                continue
            current = [name for name, old in signatures.items() if uncovered.get(name) == old]
            if len(current) * 2 < len(signatures):
                remove_segment(segment)
                continue
            for name in current:
                del uncovered[name]
            segments[segment] = size_of(segment)
        self._segments = segments
        self._loose = set(uncovered)
        self._left_out &= self._loose


def _rule_files_among(names: Iterable[str]) -> set[str]:
    endings = tuple(f"/{last}" for last in _RIPGREP_RULE_FILES)
    return {name for name in names if name.endswith(endings)}


def _has_negated_rule(file: Path) -> bool:
    with suppress(OSError):
        if file.is_file():
            return any(line.startswith(b"!") for line in file.read_bytes().splitlines())
    return False


async def _matching_in(sizes: dict[Path, int], query: Query, ripgrep: str) -> set[str] | None:
    """Return the files that match in the segments, or None if that is not worth finding out."""
    segments = list(sizes)
    if sum(sizes.values()) < _MAX_BYTES_WITHOUT_RIPGREP and query.is_plain_text:
        return await asyncio.to_thread(names_holding, query.pattern.encode(), segments)
    offsets = await matching_offsets(ripgrep, query, segments, limit=MAX_CANDIDATES)
    if offsets is None:
        return None
    return await asyncio.to_thread(names_at, offsets)
