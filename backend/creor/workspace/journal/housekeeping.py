"""Keeps the undo journal within its quota, and free of worktrees that are gone."""

import json
import os
import sqlite3
from pathlib import Path

from creor.workspace.journal.entries import EntryTable
from creor.workspace.journal.store import Journal

_DROP_UNUSED_BLOBS = """
DELETE FROM blobs WHERE hash NOT IN (
    SELECT substr(version, -64) FROM (
        SELECT version FROM snapshot
        UNION SELECT version FROM saved_versions
        UNION SELECT before FROM steps UNION SELECT after FROM steps
        UNION SELECT before FROM landing UNION SELECT after FROM landing
    ) WHERE version IS NOT NULL
)"""
_OLD_TURNS = """
FROM turns WHERE changed_at < (SELECT max(changed_at) FROM turns)
AND id NOT IN (SELECT turn FROM commands)"""
_OLD_SAVED_VERSIONS = """
FROM saved_versions WHERE saved_at < (SELECT max(saved_at) FROM saved_versions)"""


def enforce_quota(journal: Journal) -> None:
    """Drop the content that nothing refers to, and then the oldest turns and saved versions.

    The newest turn always stays, and so does what the latest undo replaced.
    """
    with journal.transaction(write=False) as db:
        if _used_bytes(db) <= journal.quota_bytes:
            return
    with journal.transaction() as db:
        db.execute(_DROP_UNUSED_BLOBS)
        while _used_bytes(db) > journal.quota_bytes * 3 // 4 and _drop_oldest_quarter(db):
            db.execute(_DROP_UNUSED_BLOBS)
    with journal.transaction(write=False) as db:
        db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")


def forget_worktree(journal: Journal, root: Path) -> None:
    """Drop the snapshot and the steps of a worktree that was removed."""
    prefix = os.fsencode(root) + os.fsencode(os.sep)
    with journal.transaction() as db:
        EntryTable(journal, root).clear()
        for table in ("steps", "omissions"):
            db.execute(f"DELETE FROM {table} WHERE substr(path, 1, ?) = ?", [len(prefix), prefix])
        # The stored positions of HEAD name their repository as a JSON string.
        top = json.dumps(str(root))
        db.execute("DELETE FROM marks WHERE kind = 'head' AND instr(value, ?)", [top.encode()])
        db.execute("UPDATE turns SET git_position = NULL WHERE instr(git_position, ?)", [top])


def _drop_oldest_quarter(db: sqlite3.Connection) -> bool:
    """Return False if there is nothing left that may be dropped."""
    query = f"SELECT changed_at {_OLD_TURNS} UNION SELECT saved_at {_OLD_SAVED_VERSIONS}"
    moments = sorted(moment for (moment,) in db.execute(query))
    if not moments:
        return False
    cutoff = moments[len(moments) // 4]
    db.execute(f"DELETE {_OLD_TURNS} AND changed_at <= ?", [cutoff])
    db.execute(f"DELETE {_OLD_SAVED_VERSIONS} AND saved_at <= ?", [cutoff])
    return True


def _used_bytes(db: sqlite3.Connection) -> int:
    (pages,) = db.execute("PRAGMA page_count").fetchone()
    (free_pages,) = db.execute("PRAGMA freelist_count").fetchone()
    (page_size,) = db.execute("PRAGMA page_size").fetchone()
    return int((pages - free_pages) * page_size)
