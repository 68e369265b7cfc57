"""Stores the index on disk: chunks in SQLite's FTS5, and their vectors.

The database is only a cache, so it can be deleted at any time.
"""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from creor.intel.search.chunks import Chunk, words

FILE_NAME = "index-1.sqlite"  # A change of the schema needs a new file name.
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB, first_line INT, last_line INT, name TEXT);
CREATE INDEX IF NOT EXISTS chunks_by_path ON chunks (path);
CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, vector BLOB);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5 (name, path, body, tokenize = porter);
"""
_COLUMN_WEIGHTS = "4.0, 2.0, 1.0"  # These weigh a match in the name, the path and the body.
_MAX_SCORED_ROWS = 12_000  # Ranking takes time for each row that holds one of the words.
_IDS_IN_FOLDER = "SELECT id FROM chunks WHERE path >= ? AND path < ?"


class Hit(NamedTuple):
    """A chunk that a search has found."""

    path: str
    first_line: int
    last_line: int
    name: str


class IndexStore:
    """The index's database.

    Each thread has its own connection, so a query never waits for the builder.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._thread_state = threading.local()
        self._connections: list[sqlite3.Connection] = []
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.OperationalError:
            raise  # The file may be sound: it is locked, for example, or the disk is full.
        except sqlite3.DatabaseError:
            self.delete()
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()
        self._thread_state = threading.local()

    def delete(self) -> None:
        """Close the database and delete its files."""
        self.close()
        for path in self._path.parent.glob(f"{FILE_NAME}*"):
            path.unlink(missing_ok=True)

    def stamps(self) -> dict[str, str]:
        """Return each file's stamp, which identifies the version of it that was indexed."""
        rows = self._db.execute("SELECT path, stamp FROM files")
        return {os.fsdecode(path): stamp for path, stamp in rows}

    def put_files(self, files: Iterable[tuple[str, str | None, Sequence[Chunk]]]) -> None:
        """Replace the stamp and chunks of each named file. A file without a stamp is removed."""
        with self._transaction() as db:
            for name, stamp, chunks in files:
                path = os.fsencode(name)
                _delete_file(db, path)
                if stamp:
                    db.execute("INSERT INTO files VALUES (?, ?)", [path, stamp])
                for chunk in chunks:
                    _insert_chunk(db, name, chunk)

    def ranked(self, terms: Iterable[str], folder: str, limit: int) -> list[int]:
        """Return the ids of the best chunks by BM25. An empty `folder` means anywhere."""
        folder_filter = f"AND +rowid IN ({_IDS_IN_FOLDER})" if folder else ""
        scored = f"""SELECT rowid AS id, bm25(terms, {_COLUMN_WEIGHTS}) AS score FROM terms
            WHERE terms MATCH ? {folder_filter} LIMIT {_MAX_SCORED_ROWS}"""
        query = f"SELECT id FROM ({scored}) ORDER BY score LIMIT ?"
        for expression in self._match_expressions(terms):
            rows = self._db.execute(query, [expression, *_path_range(folder), limit]).fetchall()
            if rows:
                return [chunk_id for (chunk_id,) in rows]
        return []

    def ids_in(self, folder: str) -> list[int]:
        return [chunk_id for (chunk_id,) in self._db.execute(_IDS_IN_FOLDER, _path_range(folder))]

    def hit(self, chunk_id: int) -> Hit | None:
        query = "SELECT path, first_line, last_line, name FROM chunks WHERE id = ?"
        row = self._db.execute(query, [chunk_id]).fetchone()
        if not row:
            return None
        path, first_line, last_line, name = row
        return Hit(path=os.fsdecode(path), first_line=first_line, last_line=last_line, name=name)

    def unembedded(self, limit: int) -> list[tuple[int, str]]:
        """Return the id and text of the next chunks that have no vector.

        Ids only grow and vectors are made in their order, so these come after the last vector.
        """
        query = """SELECT rowid, name || '. ' || body FROM terms
            WHERE rowid > (SELECT coalesce(max(id), 0) FROM vectors) ORDER BY rowid LIMIT ?"""
        return self._db.execute(query, [limit]).fetchall()

    def count_unembedded(self) -> int:
        query = "SELECT count(*) FROM chunks WHERE id > (SELECT coalesce(max(id), 0) FROM vectors)"
        return int(self._db.execute(query).fetchone()[0])

    def put_vectors(self, vectors: Iterable[tuple[int, bytes]]) -> None:
        with self._transaction() as db:
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors)

    def vectors_after(self, chunk_id: int, limit: int) -> list[tuple[int, bytes]]:
        query = "SELECT id, vector FROM vectors WHERE id > ? ORDER BY id LIMIT ?"
        return self._db.execute(query, [chunk_id, limit]).fetchall()

    def vectors(self, chunk_ids: Sequence[int]) -> list[tuple[int, bytes]]:
        placeholders = ",".join("?" for _ in chunk_ids)
        query = f"SELECT id, vector FROM vectors WHERE id IN ({placeholders})"
        return self._db.execute(query, chunk_ids).fetchall()

    def _match_expressions(self, terms: Iterable[str]) -> list[str]:
        """Return the FTS5 expressions to try, in order, until one of them finds something.

        In a large index the commonest words are left out: they cost the most and tell the least.
        """
        query = "SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)"
        row_counts: dict[str, int] = {}
        for term in terms:
            phrase = f'"{term}"'
            (count,) = self._db.execute(query, [phrase, _MAX_SCORED_ROWS]).fetchone()
            if count:
                row_counts[phrase] = count
        if not row_counts:
            return []

        rarest_first = sorted(row_counts, key=lambda phrase: row_counts[phrase])
        affordable = []
        total_rows = 0
        for phrase in rarest_first:
            total_rows += row_counts[phrase]
            if total_rows < _MAX_SCORED_ROWS:
                affordable.append(phrase)
        if affordable:
            return [" OR ".join(affordable)]
        # Every word is common. Look for all of them together, and failing that for one alone.
        return [" AND ".join(rarest_first), rarest_first[0]]

    @property
    def _db(self) -> sqlite3.Connection:
        """The calling thread's connection."""
        if not hasattr(self._thread_state, "db"):
            db = sqlite3.connect(
                self._path, timeout=10, isolation_level=None, check_same_thread=False
            )
            db.execute("PRAGMA synchronous = NORMAL")
            self._connections.append(db)
            self._thread_state.db = db
        connection: sqlite3.Connection = self._thread_state.db
        return connection

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            yield db


def _delete_file(db: sqlite3.Connection, path: bytes) -> None:
    chunk_ids = db.execute("SELECT id FROM chunks WHERE path = ?", [path]).fetchall()
    for table in ("terms", "vectors", "chunks"):
        db.executemany(f"DELETE FROM {table} WHERE rowid = ?", chunk_ids)
    db.execute("DELETE FROM files WHERE path = ?", [path])


def _insert_chunk(db: sqlite3.Connection, file_name: str, chunk: Chunk) -> None:
    cursor = db.execute(
        "INSERT INTO chunks VALUES (NULL, ?,?,?,?)",
        [os.fsencode(file_name), chunk.first_line, chunk.last_line, chunk.name],
    )
    columns = [" ".join(words(text)) for text in (chunk.name, file_name, chunk.text)]
    db.execute(
        "INSERT INTO terms (rowid, name, path, body) VALUES (?,?,?,?)", [cursor.lastrowid, *columns]
    )


def _path_range(folder: str) -> list[bytes]:
    """Return the bounds between which a folder's paths sort. `0` is the character after `/`."""
    if not folder:
        return []
    return [os.fsencode(f"{folder}/"), os.fsencode(f"{folder}0")]
