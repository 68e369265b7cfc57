"""The commands that run in a workspace right now, in any Creor process."""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from creor.util.ids import new_id
from creor.workspace.journal.store import Journal, JournalTurn, stored_path

HEARTBEAT_SECONDS = 0.05
_HEARTBEAT_MARGIN_NANOSECONDS = 100_000_000
_BETWEEN_WORDS = re.compile(r"""[\s/'"`;&|<>()=]+""")


class Lease:
    """Shows other processes that a command is still being watched, or until when it was.

    The system releases the lock when its process dies. The heartbeat file then tells when that was.
    """

    def __init__(self, journal: Journal, name: str | None = None) -> None:
        self.name = name or new_id()
        self._heartbeat = journal.folder / f"{self.name}.heartbeat"
        self._lock_file = journal.folder / f"{self.name}.lock"
        self._lock = FileLock(self._lock_file, timeout=0, thread_local=False)

    def acquire(self) -> bool:
        """Return False if a living process holds the lease."""
        try:
            self._lock.acquire()
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._lock.release()

    def beat(self) -> None:
        with suppress(OSError):
            self._heartbeat.touch()

    def last_sign_of_life(self) -> int:
        try:
            return self._heartbeat.stat().st_mtime_ns + _HEARTBEAT_MARGIN_NANOSECONDS
        except OSError:
            return 0

    def remove(self) -> None:
        self.release()
        for file in (self._heartbeat, self._lock_file):
            with suppress(OSError):
                file.unlink()


@dataclass(frozen=True)
class RunningCommand:
    number: int
    turn_id: str
    root: Path
    text: str
    lease: str
    started_at: int | None = None  # This is None while the snapshot is being brought up to date.
    git_positions: str | None = None

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_BETWEEN_WORDS.split(self.text))


def running_commands(journal: Journal) -> list[RunningCommand]:
    """Return them oldest first. One whose process was killed is listed until it is settled."""
    with journal.transaction(write=False) as db:
        rows = db.execute("SELECT * FROM commands ORDER BY number").fetchall()
    return [
        RunningCommand(number, turn_id, stored_path(root), os.fsdecode(text), *rest)
        for number, turn_id, root, text, *rest in rows
    ]


def add_command(journal: Journal, turn: JournalTurn, *, root: Path, text: str, lease: Lease) -> int:
    """Announce a command that is about to start, and return its number."""
    with journal.transaction() as db:
        journal.add_turn(turn)
        cursor = db.execute(
            "INSERT INTO commands (turn, root, text, lease) VALUES (?, ?, ?, ?)",
            [turn.id, os.fsencode(root), text.encode(errors="replace"), lease.name],
        )
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def start_command(journal: Journal, number: int, git_positions: str) -> None:
    """From now on, a change that nobody claims counts as this command's."""
    with journal.transaction() as db:
        db.execute(
            "UPDATE commands SET started_at = ?, git_positions = ? WHERE number = ?",
            [time.time_ns(), git_positions, number],
        )


def remove_command(journal: Journal, command: RunningCommand) -> None:
    with journal.transaction() as db:
        db.execute("DELETE FROM commands WHERE number = ?", [command.number])
        journal.drop_turn_if_empty(command.turn_id)
