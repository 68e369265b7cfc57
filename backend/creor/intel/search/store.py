"""The index on disk: SQLite FTS5 over chunks, and their vectors. It is a cache, and no more."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from creor.intel.search.chunks import Chunk, words

FILE_NAME = "index-1.sqlite"  # another layout takes another name
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB, first_line INT, last_line INT, name TEXT);
CREATE INDEX IF NOT EXISTS chunks_by_path ON chunks (path);
CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, vector BLOB);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5 (name, path, body, tokenize = porter);
"""
_WEIGHTS = "4.0, 2.0, 1.0"
_SCORED_ROWS = 12_000  # ranking costs time for each row that holds a word


class Hit(NamedTuple):
    path: str
    first_line: int
    last_line: int
    name: str


class IndexStore:
    """Each thread has its own connection, so a query never waits for the builder."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            self.discard()
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()
        self._local = threading.local()

    def discard(self) -> None:
        self.close()
        for path in self._path.parent.glob(f"{FILE_NAME}*"):
            path.unlink(missing_ok=True)

    def stamps(self) -> dict[str, str]:
        return {os.fsdecode(p): stamp for p, stamp in self._db.execute("SELECT * FROM files")}

    def put(self, files: Iterable[tuple[str, str | None, Sequence[Chunk]]]) -> None:
        """A file with no stamp is gone."""
        with self._transaction() as db:
            for name, stamp, chunks in files:
                path, own = os.fsencode(name), "SELECT id FROM chunks WHERE path = ?"
                old = db.execute(own, [path]).fetchall()
                for table in ("terms", "vectors", "chunks"):
                    db.executemany(f"DELETE FROM {table} WHERE rowid = ?", old)
                db.execute("DELETE FROM files WHERE path = ?", [path])
                if stamp:
                    db.execute("INSERT INTO files VALUES (?, ?)", [path, stamp])
                for chunk in chunks:
                    row = db.execute(
                        "INSERT INTO chunks VALUES (NULL, ?,?,?,?)", [path, *chunk[:3]]
                    )
                    terms = [" ".join(words(text)) for text in (chunk.name, name, chunk.text)]
                    insert = "INSERT INTO terms (rowid, name, path, body) VALUES (?,?,?,?)"
                    db.execute(insert, [row.lastrowid, *terms])

    def ranked(self, terms: Iterable[str], below: str, limit: int) -> list[int]:
        """By BM25. In a large index the commonest words, which tell least, are left out."""
        count = "SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)"
        rows = {
            phrase: self._db.execute(count, [phrase, _SCORED_ROWS]).fetchone()[0]
            for phrase in (f'"{term}"' for term in terms)
        }
        phrases = sorted(filter(rows.__getitem__, rows), key=rows.__getitem__)
        totals = accumulate(rows[phrase] for phrase in phrases)
        rare = [p for p, total in zip(phrases, totals, strict=True) if total < _SCORED_ROWS]
        if not phrases:
            return []
        within = "AND +rowid IN (SELECT id FROM chunks WHERE path >= ? AND path < ?)" * bool(below)
        scored = f"""SELECT rowid AS id, bm25(terms, {_WEIGHTS}) AS score FROM terms
            WHERE terms MATCH ? {within} LIMIT {_SCORED_ROWS}"""
        query = f"SELECT id FROM ({scored}) ORDER BY score LIMIT ?"
        for match in [" OR ".join(rare)] if rare else [" AND ".join(phrases), phrases[0]]:
            if found := self._db.execute(query, [match, *_bounds(below), limit]).fetchall():
                break
        return [number for (number,) in found]

    def ids_below(self, below: str) -> list[int]:
        query = "SELECT id FROM chunks WHERE path >= ? AND path < ?"
        return [number for (number,) in self._db.execute(query, _bounds(below))]

    def hit(self, number: int) -> Hit | None:
        row = self._db.execute("SELECT * FROM chunks WHERE id = ?", [number]).fetchone()
        return Hit(os.fsdecode(row[1]), *row[2:]) if row else None

    def unembedded(self, limit: int) -> list[tuple[int, str]]:
        """Vectors are made in the order of the chunks, whose numbers only grow."""
        query = """SELECT rowid, name || '. ' || body FROM terms
            WHERE rowid > (SELECT coalesce(max(id), 0) FROM vectors) ORDER BY rowid LIMIT ?"""
        return self._db.execute(query, [limit]).fetchall()

    def count_unembedded(self) -> int:
        query = "SELECT count(*) FROM chunks WHERE id > (SELECT coalesce(max(id), 0) FROM vectors)"
        return int(self._db.execute(query).fetchone()[0])

    def put_vectors(self, vectors: Iterable[tuple[int, bytes]]) -> None:
        with self._transaction() as db:
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors)

    def vectors_after(self, number: int, limit: int) -> list[tuple[int, bytes]]:
        query = "SELECT * FROM vectors WHERE id > ? ORDER BY id LIMIT ?"
        return self._db.execute(query, [number, limit]).fetchall()

    def vectors(self, numbers: Sequence[int]) -> list[tuple[int, bytes]]:
        query = f"SELECT * FROM vectors WHERE id IN ({','.join('?' * len(numbers))})"
        return self._db.execute(query, numbers).fetchall()

    @property
    def _db(self) -> sqlite3.Connection:
        if not hasattr(self._local, "db"):
            db = sqlite3.connect(self._path, 10, isolation_level=None, check_same_thread=False)
            db.execute("PRAGMA synchronous = NORMAL")
            self._connections.append(db)
            self._local.db = db
        connection: sqlite3.Connection = self._local.db
        return connection

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            yield db


def _bounds(below: str) -> list[bytes]:
    """Of the paths in a folder: `0` is the character after `/`."""
    return [os.fsencode(f"{below}{end}") for end in "/0"] if below else []
