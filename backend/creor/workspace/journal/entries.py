"""The snapshot's rows: the last known state of each path. All processes share them."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from creor.protocol.changes import Content
from creor.workspace.journal.coverage import Gap, Priority
from creor.workspace.journal.git_copies import MARK, GitCopies, is_borrowed, object_id
from creor.workspace.journal.store import Journal, is_folder

_COLUMNS = "signature, size, version, gap, priority"
_IS_STORED_FILE = "(gap IS NULL AND coalesce(version, '') LIKE 'file:%')"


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
        """Return an entry whose version, if it has one, is stored in the journal itself."""
        entry = self.peek(name)
        if entry and is_borrowed(entry.version):
            self.copy_from_git([name])
            return self.peek(name)
        return entry

    def peek(self, name: str) -> SnapshotEntry | None:
        """Return an entry whose version may only refer to one of git's objects."""
        return self._select("name = ?", [os.fsencode(name)]).get(name)

    def copy_from_git(self, names: Collection[str]) -> None:
        """Store the content of those entries that only refer to git's objects."""
        with self._journal.transaction():
            entries = {name: entry for name in names if (entry := self.peek(name))}
            versions = {
                name: entry.version or ""
                for name, entry in entries.items()
                if is_borrowed(entry.version)
            }
            if not versions:
                return
            contents = GitCopies(self._journal.folder).read(set(map(object_id, versions.values())))
            for name, version in versions.items():
                data = contents.get(object_id(version))
                if data is None:
                    self.set(name, entries[name]._replace(version=None, gap=Gap.UNREADABLE))
                else:
                    content = Content(data, mode=int(version.split(":")[1], 8))
                    stored = self._journal.put(content)
                    self.set(name, entries[name]._replace(version=stored, size=len(data)))

    def borrowed_ids(self) -> set[str]:
        """Return the git objects that any tree of the journal refers to."""
        query = "SELECT version FROM snapshot WHERE instr(version, ?)"
        with self._journal.transaction(write=False) as db:
            return {object_id(version) for (version,) in db.execute(query, [MARK])}

    def is_empty(self) -> bool:
        with self._journal.transaction(write=False) as db:
            query = "SELECT 1 FROM snapshot WHERE tree = ? LIMIT 1"
            return db.execute(query, [self._tree]).fetchone() is None

    def add_missing(self, entries: Mapping[str, SnapshotEntry]) -> None:
        rows = [(self._tree, os.fsencode(name), *entry) for name, entry in entries.items()]
        with self._journal.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO snapshot VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def known_at(self, top: str) -> "KnownEntries":
        """Return the entries at and below a name, in the form that a scan goes through fastest."""
        if top:
            return KnownEntries(self, {}, self.at_and_below(top))
        with self._journal.transaction(write=False):
            # A hash takes a third of the memory, and in 64 bits a change is not missed by chance.
            hashes = {name: hash(signature) for name, signature in self._signatures_of_files()}
            return KnownEntries(self, hashes, self._select(f"NOT {_IS_STORED_FILE}", []))

    def _signatures_of_files(self) -> Iterator[tuple[str, str]]:
        """Yield the name and the signature of each stored file.

        Fetching a row gives up the interpreter's lock, which is slow to get back while another
        thread lists the tree. So SQLite joins many rows into one, with `//`, which no name holds.
        """
        query = f"""
            SELECT max(name), CAST(group_concat(name || '//' || signature, '//') AS BLOB) FROM (
                SELECT name, signature FROM snapshot
                WHERE tree = ? AND name > ? AND {_IS_STORED_FILE} ORDER BY name LIMIT 2000
            )"""
        last_name = b""
        while True:
            with self._journal.transaction(write=False) as db:
                last_name, joined = db.execute(query, [self._tree, last_name]).fetchone()
            if last_name is None:
                return
            fields = os.fsdecode(joined).split("//")
            yield from zip(fields[::2], fields[1::2], strict=True)

    def at_and_below(self, name: str) -> dict[str, SnapshotEntry]:
        """Return the entry of that name and all inside it. The root's name is empty."""
        if not name:
            return self._select("TRUE", [])
        start = os.fsencode(name)
        # "0" follows "/" in ASCII, so this range holds exactly the names inside the folder.
        found = self._select("name > ? AND name < ?", [start + b"/", start + b"0"])
        if own := self.peek(name):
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


class KnownEntries:
    """The entries that one scan has not met yet."""

    def __init__(
        self, table: EntryTable, hashes: dict[str, int], others: dict[str, SnapshotEntry]
    ) -> None:
        self.others = others  # This has every folder.
        self._table = table
        self._hashes = hashes  # Most stored files have only the hash of their signature here.

    def changed_among(self, signatures: Mapping[str, str]) -> list[str]:
        """Tick off the files that surely are as they were, and return the rest."""
        hashes = self._hashes
        changed = []
        for name, signature in signatures.items():
            if hashes.get(name) == hash(signature):
                del hashes[name]
            else:
                changed.append(name)
        return changed

    def pop(self, name: str) -> SnapshotEntry | None:
        if self._hashes.pop(name, None) is not None:
            return self._table.peek(name)
        return self.others.pop(name, None)

    def unmet(self) -> dict[str, SnapshotEntry]:
        loaded = {name: entry for name in self._hashes if (entry := self._table.peek(name))}
        return loaded | self.others
