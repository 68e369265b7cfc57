"""The changes of a turn that undo cannot take back."""

import os
from pathlib import Path
from typing import NamedTuple

from creor.workspace.journal.coverage import Gap
from creor.workspace.journal.store import Journal, stored_path

_FOLDER_GAPS = (Gap.BUILD_FOLDER, Gap.LARGE_FOLDER)


class Omission(NamedTuple):
    """A path that a command changed, and of which the journal lacks a version."""

    command: int
    path: Path
    gap: Gap
    is_loss: bool = False  # The path held something before, which may now be gone for good.
    identity: str = ""  # This shows whether a lost file turned up again under another name.

    @property
    def is_folder(self) -> bool:
        return self.gap in _FOLDER_GAPS


def add_omission(journal: Journal, turn_id: str, omission: Omission) -> None:
    """The first omission of a path in a command counts, since it tells what was there before."""
    command, path, *rest = omission
    with journal.transaction() as db:
        db.execute(
            "INSERT OR IGNORE INTO omissions VALUES (?, ?, ?, ?, ?, ?)",
            [turn_id, command, os.fsencode(path), *rest],
        )


def omissions_of(journal: Journal, turn_id: str, command: int | None = None) -> list[Omission]:
    query = "SELECT command, path, gap, is_loss, identity FROM omissions WHERE turn = ?"
    values: list[object] = [turn_id]
    if command is not None:
        query += " AND command = ?"
        values.append(command)
    with journal.transaction(write=False) as db:
        rows = db.execute(query, values).fetchall()
    return [
        Omission(number, stored_path(path), Gap(gap), bool(is_loss), identity)
        for number, path, gap, is_loss, identity in rows
    ]


def excuse_renames(journal: Journal, turn_id: str, command: int) -> None:
    """A file that the command only renamed is still there, so it is no loss."""
    with journal.transaction() as db:
        db.execute(
            """UPDATE omissions SET is_loss = 0
            WHERE turn = :turn AND command = :command AND is_loss AND identity IN (
                SELECT identity FROM omissions
                WHERE turn = :turn AND command = :command AND NOT is_loss AND identity != ''
            )""",
            {"turn": turn_id, "command": command},
        )
