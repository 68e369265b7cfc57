"""The snapshot's rows: the last known state of each path. All processes share them."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from creor.workspace.journal.coverage import Gap, Priority
from creor.workspace.journal.store import Journal, is_folder

_COLUMNS = "signature, size, version, gap, priority"


class SnapshotEntry(NamedTuple):
    """One path. It has either a stored version, or a gap that says why it has none."""

    signature: str  # While the path still has this signature, the entry is up to date.
    size: int
    version: str | None
    gap: Gap | None = None
    priority: Priority = Priority.SOURCE

    @property
    def identity(self) -> str:
        """The part of the signature that stays the same when the file is renamed."""
        return self.signature.partition("@")[0]

    @property
    def is_covered_folder(self) -> bool:
        return is_folder(self.version)

    @property
    def is_folder(self) -> bool:
        return self.signature.startswith("folder:") or self.is_covered_folder


def file_signature(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}@{status.st_ctime_ns}"


def folder_signature(status: os.stat_result, gap: Gap | None) -> str:
    if gap in (Gap.BUILD_FOLDER, Gap.LARGE_FOLDER):
        # Its entries have no rows, so its time stamp is what shows that one came or went.
        return f"folder:{status.st_ino}:{status.st_mtime_ns}"
    return f"folder:{status.st_ino}@{status.st_mode}"


class EntryTable:
    """The rows of one tree, which is the workspace or a worktree. Names are relative to it."""

    def __init__(self, journal: Journal, root: Path) -> None:
        self._journal = journal
        self._tree = int.from_bytes(hashlib.sha256(os.fsencode(root)).digest()[:6])

    def get(self, name: str) -> SnapshotEntry | None:
        return self._select("name = ?", [os.fsencode(name)]).get(name)

    def at_and_below(self, name: str) -> dict[str, SnapshotEntry]:
        """Return the entry of that name and all inside it. The root's name is empty."""
        if not name:
            return self._select("TRUE", [])
        start = os.fsencode(name)
        # "0" follows "/" in ASCII, so this range holds exactly the names inside the folder.
        found = self._select("name > ? AND name < ?", [start + b"/", start + b"0"])
        if own := self.get(name):
            found[name] = own
        return found

    def with_gap(self, gaps: Collection[Gap]) -> dict[str, SnapshotEntry]:
        found: dict[str, SnapshotEntry] = {}
        for gap in gaps:
            found |= self._select("gap = ?", [gap], index="INDEXED BY snapshot_gaps")
        return found

    def set(self, name: str, entry: SnapshotEntry | None) -> None:
        key = [self._tree, os.fsencode(name)]
        with self._journal.transaction() as db:
            if entry is None:
                db.execute("DELETE FROM snapshot WHERE tree = ? AND name = ?", key)
            else:
                db.execute("REPLACE INTO snapshot VALUES (?, ?, ?, ?, ?, ?, ?)", [*key, *entry])

    def stored_bytes(self) -> Counter[Priority]:
        query = "SELECT priority, sum(size) FROM snapshot WHERE tree = ? GROUP BY priority"
        with self._journal.transaction(write=False) as db:
            rows = db.execute(query, [self._tree])
            return Counter({Priority(priority): size for priority, size in rows})

    def clear(self) -> None:
        with self._journal.transaction() as db:
            db.execute("DELETE FROM snapshot WHERE tree = ?", [self._tree])

    def _select(
        self, condition: str, values: list[Any], index: str = ""
    ) -> dict[str, SnapshotEntry]:
        query = f"SELECT name, {_COLUMNS} FROM snapshot {index} WHERE tree = ? AND {condition}"
        priorities = list(Priority)
        with self._journal.transaction(write=False) as db:
            rows = db.execute(query, [self._tree, *values])
            return {
                os.fsdecode(name): SnapshotEntry(
                    signature, size, version, Gap(gap) if gap else None, priorities[priority]
                )
                for name, signature, size, version, gap, priority in rows
            }
