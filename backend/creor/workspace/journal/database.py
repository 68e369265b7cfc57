"""The SQLite file that holds one workspace's undo journal, and its format versions."""

import asyncio
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from creor.protocol.base import CreorError

FILE_NAME = "journal.sqlite"
_BUSY_SECONDS = 30

# A "version" column holds "KIND:MODE:SHA256", or NULL where there is no file.
_FORMAT_1 = """
CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE snapshot (
    name BLOB PRIMARY KEY, signature TEXT NOT NULL, size INTEGER NOT NULL, version TEXT
) WITHOUT ROWID;
CREATE TABLE turns (
    id TEXT PRIMARY KEY, session TEXT NOT NULL, prompt TEXT NOT NULL,
    changed_at INTEGER NOT NULL, undone_at INTEGER
);
CREATE TABLE steps (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    path BLOB NOT NULL, before TEXT, after TEXT, undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX steps_by_turn ON steps (turn);
CREATE TABLE marks (
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE, kind TEXT NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (turn, kind, value)
) WITHOUT ROWID;
CREATE TABLE landing (path BLOB NOT NULL, before TEXT, after TEXT)
"""

# The snapshot is only a copy of the files as they are, so the next scan fills it again.
_FORMAT_2 = """
DROP TABLE snapshot;
CREATE TABLE snapshot (
    tree INTEGER NOT NULL, name BLOB NOT NULL, signature TEXT NOT NULL, size INTEGER NOT NULL,
    version TEXT, gap TEXT, priority INTEGER NOT NULL,
    PRIMARY KEY (tree, name)
) WITHOUT ROWID;
CREATE INDEX snapshot_gaps ON snapshot (tree, gap) WHERE gap IS NOT NULL;
ALTER TABLE turns ADD COLUMN git_position TEXT;
ALTER TABLE steps ADD COLUMN moved_from BLOB;
ALTER TABLE steps ADD COLUMN command INTEGER;
ALTER TABLE steps ADD COLUMN take_back TEXT;
ALTER TABLE steps ADD COLUMN recorded_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX steps_by_time ON steps (recorded_at);
CREATE INDEX steps_by_command ON steps (command) WHERE command IS NOT NULL;
CREATE TABLE commands (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    root BLOB NOT NULL, text BLOB NOT NULL, lease TEXT NOT NULL,
    started_at INTEGER, git_positions TEXT
);
CREATE TABLE omissions (
    turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE, command INTEGER NOT NULL,
    path BLOB NOT NULL, gap TEXT NOT NULL, is_loss INTEGER NOT NULL, identity TEXT NOT NULL,
    PRIMARY KEY (turn, command, path)
) WITHOUT ROWID;
INSERT INTO omissions SELECT turn, 0, value, 'unknown', 0, '' FROM marks WHERE kind = 'left_out';
DELETE FROM marks WHERE kind = 'left_out';
CREATE TABLE saved_versions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL, version TEXT NOT NULL, cause TEXT NOT NULL, saved_at INTEGER NOT NULL,
    UNIQUE (path, version)
)
"""

# A new journal takes every step too, so that it is the same as one that was migrated.
_MIGRATIONS = (_FORMAT_1, _FORMAT_2)
FORMAT = len(_MIGRATIONS)


def _is_on_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


class Database:
    """One connection, which threads may share. Other processes use the same file at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """Commit when the outermost block ends. This may wait for another process."""
        assert not _is_on_event_loop(), "The journal blocks, so use it from a worker thread."
        with self._lock:
            try:
                if self._connection is None:
                    self._connection = self._open()
                db = self._connection
                if db.in_transaction or not write:
                    yield db
                    return
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    yield db
            except sqlite3.Error as error:
                raise CreorError(f"The undo journal in {self.folder} failed: {error}.") from error

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _open(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self.folder / FILE_NAME,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            if self._format_of(db) < FORMAT:
                self._migrate(db)
            db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
        except BaseException:
            db.close()
            raise
        return db

    def _format_of(self, db: sqlite3.Connection) -> int:
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            file = self.folder / FILE_NAME
            raise CreorError(f"{file} was written by a newer Creor. Upgrade Creor.")
        return int(found)

    def _migrate(self, db: sqlite3.Connection) -> None:
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        with db:
            db.execute("BEGIN IMMEDIATE")
            # Another process may have migrated the file while this one waited for the lock.
            for script in _MIGRATIONS[self._format_of(db) :]:
                for statement in script.split(";"):
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {FORMAT}")
