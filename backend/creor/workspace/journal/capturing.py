"""Copies one path into the snapshot, or notes why it cannot be copied."""

import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.workspace.files import disk
from creor.workspace.index.tree_index import file_signature, settling_nanoseconds
from creor.workspace.journal.attribution import Attribution
from creor.workspace.journal.coverage import Budget, Gap, Priority, priority_of
from creor.workspace.journal.entries import (
    EntryTable,
    SnapshotEntry,
    folder_signature,
)
from creor.workspace.journal.scanning import Found, Scanner
from creor.workspace.journal.store import Journal


class Outdated(NamedTuple):
    """A path whose entry must be written. Sorting them puts source first, and small files first."""

    priority: Priority
    size: int
    name: str
    folder_gap: Gap | None = None

    @staticmethod
    def of(found: Found, scanner: Scanner) -> "Outdated":
        if stat.S_ISDIR(found.status.st_mode):
            priority = Priority.IGNORED_FOLDER if found.in_ignored_folder else Priority.SOURCE
            return Outdated(priority, 0, found.name, found.folder_gap)
        is_ignored = found.in_ignored_folder and not scanner.is_tracked(found.name)
        size = found.status.st_size
        priority = priority_of(found.name, size, in_ignored_folder=is_ignored)
        return Outdated(priority, size, found.name)


class Capturer:
    """Call its methods inside a transaction, so that two processes cannot overtake each other."""

    def __init__(self, root: Path, journal: Journal, scanner: Scanner, budget: Budget) -> None:
        self._root = root
        self._journal = journal
        self._entries = EntryTable(journal, root)
        self._scanner = scanner
        self._budget = budget

    def capture(self, outdated: Outdated, attribution: Attribution) -> None:
        name = outdated.name
        status = self._scanner.status_of(name)
        if status is None:
            self.forget(name, attribution)
            return
        old = self._old_entry(name, attribution)
        if old:
            self._budget.add(old.priority, -old.size)
        if stat.S_ISDIR(status.st_mode):
            new = self._folder_entry(outdated, status)
        else:
            new = self._file_entry(outdated, status)
        self._budget.add(new.priority, new.size)
        if new != old:
            self._entries.set(name, new)
            attribution.record(name, old, new, status.st_ctime_ns)

    def forget(self, name: str, attribution: Attribution) -> None:
        old = self._old_entry(name, attribution)
        if old is None:
            return
        self._budget.add(old.priority, -old.size)
        self._entries.set(name, None)
        # A path that is still there was not deleted. It has only ceased to be covered.
        if self._scanner.is_gone(name):
            attribution.record(name, old, None, self._latest_time_of_deletion(name))

    def _old_entry(self, name: str, attribution: Attribution) -> SnapshotEntry | None:
        """The old content is needed only if a command may have changed it."""
        return self._entries.get(name) if attribution.has_commands else self._entries.peek(name)

    def _latest_time_of_deletion(self, name: str) -> int:
        """A deletion stamps the folder that it happens in, and so does each later change there."""
        while name:
            name = name.rpartition("/")[0]
            if status := self._scanner.status_of(name):
                return status.st_ctime_ns
        return 0

    def _folder_entry(self, outdated: Outdated, status: os.stat_result) -> SnapshotEntry:
        gap = outdated.folder_gap
        version = None
        if gap is None:
            version = self._journal.put(Content(kind="folder", mode=stat.S_IMODE(status.st_mode)))
        return SnapshotEntry(folder_signature(status, gap), 0, version, gap, outdated.priority)

    def _file_entry(self, outdated: Outdated, status: os.stat_result) -> SnapshotEntry:
        name = outdated.name
        priority = outdated.priority
        signature = file_signature(status)
        gap = self._scanner.coverage.gap_of_file(name, status)
        if gap is Gap.DISPOSABLE and self._scanner.is_tracked(name):
            gap = None
        if gap is None and not self._budget.has_room(priority, status.st_size):
            gap = Gap.NO_SPACE
        if gap:
            return SnapshotEntry(signature, 0, None, gap, priority)
        try:
            content = disk.read_raw(self._root / name)
        except (CreorError, OSError):
            content = None
        if content is None:
            return SnapshotEntry(signature, 0, None, Gap.UNREADABLE, priority)
        if time.time_ns() - status.st_ctime_ns < settling_nanoseconds(status):
            signature += " (read again)"
        return SnapshotEntry(signature, status.st_size, self._journal.put(content), None, priority)
