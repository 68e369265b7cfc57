"""Versions of files that undo replaced or could not restore. `creor recover` brings them back."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from creor.workspace.journal.store import Journal, is_folder, stored_path


class SavedVersion(NamedTuple):
    number: int
    path: Path
    version: str
    cause: str  # These words follow the path in a list, such as "before the undo of “fix it”".
    saved_at: int


def save_versions(
    journal: Journal, versions: Iterable[tuple[Path, str | None]], cause: str
) -> None:
    """Keep these stored versions. A folder, or the absence of a file, has nothing to keep."""
    now = time.time_ns()
    rows = [
        (os.fsencode(path), version, cause, now)
        for path, version in versions
        if version is not None and not is_folder(version)
    ]
    with journal.transaction() as db:
        # A version that is saved again keeps its number, which the user may be about to type.
        db.executemany(
            """INSERT INTO saved_versions (path, version, cause, saved_at) VALUES (?, ?, ?, ?)
            ON CONFLICT (path, version)
            DO UPDATE SET cause = excluded.cause, saved_at = excluded.saved_at""",
            rows,
        )


def saved_versions(journal: Journal) -> list[SavedVersion]:
    """Return them all, the newest first."""
    query = "SELECT * FROM saved_versions ORDER BY saved_at DESC, path"
    with journal.transaction(write=False) as db:
        rows = db.execute(query).fetchall()
    return [SavedVersion(number, stored_path(path), *rest) for number, path, *rest in rows]
