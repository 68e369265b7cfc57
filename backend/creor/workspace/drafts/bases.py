"""Stores the base of each file that a draft has written: the version that its change is against."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.workspace.drafts.store import StoredDraft

_SCHEMA = """CREATE TABLE IF NOT EXISTS bases (
    name BLOB PRIMARY KEY,
    kind TEXT,  -- This is NULL if there was no such file.
    mode INTEGER,
    data BLOB
)"""
_LOCK_SECONDS = 30


class Bases:
    """Several processes may use one file. The methods block."""

    def __init__(self, stored: StoredDraft) -> None:
        self._stored = stored
        self._lock = threading.Lock()
        file = stored.folder / "bases.sqlite"
        with self._access():
            self._db = sqlite3.connect(file, timeout=_LOCK_SECONDS, check_same_thread=False)
            self._db.execute("PRAGMA synchronous = OFF")  # Nor are the draft's own files synced.
            self._db.execute("PRAGMA journal_mode = TRUNCATE")
            self._db.execute(_SCHEMA)

    def names(self) -> set[str]:
        with self._access():
            return {os.fsdecode(name) for (name,) in self._db.execute("SELECT name FROM bases")}

    def get(self, name: str) -> Content | None:
        query = "SELECT data, kind, mode FROM bases WHERE name = ? AND kind IS NOT NULL"
        with self._access():
            row = self._db.execute(query, [os.fsencode(name)]).fetchone()
        return Content(*row) if row else None

    def add(self, bases: Mapping[str, Content | None]) -> list[str]:
        """Store the bases of those names that have none yet, and return these names."""
        added = []
        with self._access(), self._db:
            for name, base in bases.items():
                statement = "INSERT OR IGNORE INTO bases VALUES (?, ?, ?, ?)"
                if self._db.execute(statement, _row(name, base)).rowcount:
                    added.append(name)
        return added

    def replace(self, bases: Mapping[str, Content | None]) -> None:
        rows = [_row(name, base) for name, base in bases.items()]
        with self._access(), self._db:
            self._db.executemany("REPLACE INTO bases VALUES (?, ?, ?, ?)", rows)

    def forget(self, names: Iterable[str]) -> None:
        rows = [[os.fsencode(name)] for name in names]
        with self._access(), self._db:
            self._db.executemany("DELETE FROM bases WHERE name = ?", rows)

    def close(self) -> None:
        with self._access():
            self._db.close()

    @contextmanager
    def _access(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            raise CreorError(
                f"The draft's records in {self._stored.folder} cannot be updated ({error}). "
                "If the disk is full, make room and try again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise CreorError(self._stored.describe_damage("bases.sqlite is damaged")) from error


def _row(name: str, base: Content | None) -> tuple[object, ...]:
    if base is None:
        return os.fsencode(name), None, None, None
    return os.fsencode(name), base.kind, base.mode, base.data
