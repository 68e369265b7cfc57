"""The core of the undo journal: file versions, turns, and the steps that each turn took."""

import hashlib
import os
import time
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange
from creor.workspace.journal.database import Database

QUOTA_BYTES = 2**30
_PROMPT_CHARS = 200

# A mark is a fact about a turn:
#   kept       the user kept this hunk
#   saved      the user saved this file while one of the turn's commands ran
#   shared     this file changed while a command of another turn ran too
#   head       a command moved git's HEAD in this way
#   refs       a command made a repository, or lost a branch or stash entry, as this note says
#   uncovered  a command ran without undo, for this reason
Mark = Literal["kept", "accepted", "saved", "shared", "head", "refs", "uncovered"]

_HAS_CHANGED_SOMETHING = """(
    EXISTS (SELECT 1 FROM steps WHERE turn = turns.id)
    OR EXISTS (SELECT 1 FROM omissions WHERE turn = turns.id)
    OR EXISTS (SELECT 1 FROM marks WHERE turn = turns.id AND kind IN ('head', 'refs', 'uncovered'))
)"""


class JournalTurn(NamedTuple):
    id: str
    session: str
    prompt: str
    changed_at: int = 0
    undone_at: int | None = None
    git_position: str | None = None  # This is where HEAD stood at the turn's last change.


class Step(NamedTuple):
    """One change of one path, between two stored versions. None stands for no file."""

    path: Path
    before: str | None  # In a rename, this is the version that `moved_from` held.
    after: str | None
    number: int = 0
    moved_from: Path | None = None
    command: int | None = None  # This numbers the command that took the step, if one did.
    take_back: str | None = None  # This names the user's undo of a file or hunk, if it was one.

    @property
    def is_about_a_folder(self) -> bool:
        return all(side is None or is_folder(side) for side in (self.before, self.after))

    def without_rename(self) -> "list[Step]":
        """Return a rename as a deletion and a creation, and any other step as it is."""
        if self.moved_from is None:
            return [self]
        deletion = self._replace(path=self.moved_from, after=None, moved_from=None)
        creation = self._replace(before=None, moved_from=None)
        return [deletion, creation]


def is_folder(version: str | None) -> bool:
    return version is not None and version.startswith("folder:")


def same_bytes(one: str | None, other: str | None) -> bool:
    """Compare two versions, leaving their modes aside."""
    if one is None or other is None:
        return one is other
    return one.split(":")[::2] == other.split(":")[::2]


def joined(steps: list[Step]) -> list[Step]:
    """Join each step with the one before it on its path, unless something came in between."""
    result: dict[int, Step] = {}
    latest: dict[Path, Step] = {}
    for step in steps:
        previous = latest.pop(step.path, None)
        if step.moved_from:
            latest.pop(step.moved_from, None)
            result[step.number] = step
            continue
        if previous and previous.after == step.before:
            del result[previous.number]
            step = step._replace(before=previous.before)
        if step.before != step.after:
            result[step.number] = step
            latest[step.path] = step
    return list(result.values())


def stored_path(value: bytes) -> Path:
    return Path(os.fsdecode(value))


class Journal(Database):
    """Its methods block, so call them from a worker thread."""

    def __init__(self, folder: Path, quota_bytes: int = QUOTA_BYTES) -> None:
        super().__init__(folder)
        self.quota_bytes = quota_bytes

    def put(self, content: Content | None) -> str | None:
        """Store the content, and return its version."""
        if content is None:
            return None
        digest = hashlib.sha256(content.data).hexdigest()
        with self.transaction() as db:
            if not db.execute("SELECT 1 FROM blobs WHERE hash = ?", [digest]).fetchone():
                packed = zlib.compress(content.data, 1)
                db.execute("INSERT INTO blobs VALUES (?, ?)", [digest, packed])
        mode = "" if content.mode is None else format(content.mode, "o")
        return f"{content.kind}:{mode}:{digest}"

    def get(self, version: str | None) -> Content | None:
        if version is None:
            return None
        kind, mode, digest = version.split(":")
        with self.transaction(write=False) as db:
            row = db.execute("SELECT data FROM blobs WHERE hash = ?", [digest]).fetchone()
        if row is None:
            raise CreorError("The earlier version is no longer in the undo journal.")
        kind = cast(Literal["file", "link", "folder"], kind)
        return Content(zlib.decompress(row[0]), kind, int(mode, 8) if mode else None)

    def steps_for(self, changes: ChangeSet) -> list[Step]:
        return [
            Step(
                change.path,
                self.put(change.before),
                self.put(change.after),
                moved_from=change.moved_from,
            )
            for change in changes
        ]

    def change_of(self, step: Step) -> FileChange:
        return FileChange(step.path, self.get(step.before), self.get(step.after), step.moved_from)

    def set_landing(self, steps: list[Step]) -> None:
        """Note the writes that are under way. Rows that outlive their process are rolled back."""
        rows = [
            (os.fsencode(part.path), part.before, part.after)
            for step in steps
            for part in step.without_rename()
        ]
        with self.transaction() as db:
            db.execute("DELETE FROM landing")
            db.executemany("INSERT INTO landing VALUES (?, ?, ?)", rows)

    def landing(self) -> list[Step]:
        with self.transaction(write=False) as db:
            rows = db.execute("SELECT path, before, after FROM landing").fetchall()
        return [Step(stored_path(path), before, after) for path, before, after in rows]

    def add_turn(self, turn: JournalTurn) -> None:
        """Make sure that the turn has a row. `turns` lists it once it has changed something."""
        with self.transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO turns (id, session, prompt, changed_at) VALUES (?, ?, ?, 0)",
                [turn.id, turn.session, turn.prompt[:_PROMPT_CHARS]],
            )

    def note_change(self, turn_id: str, *, at: int | None = None) -> None:
        """Note when the turn last changed something, which decides its place in the history."""
        with self.transaction() as db:
            db.execute(
                "UPDATE turns SET changed_at = max(changed_at, ?), undone_at = NULL WHERE id = ?",
                [at or time.time_ns(), turn_id],
            )

    def set_git_position(self, turn_id: str, position: str | None) -> None:
        with self.transaction() as db:
            db.execute("UPDATE turns SET git_position = ? WHERE id = ?", [position, turn_id])

    def drop_turn_if_empty(self, turn_id: str) -> None:
        with self.transaction() as db:
            db.execute(
                f"""DELETE FROM turns WHERE id = ? AND NOT {_HAS_CHANGED_SOMETHING}
                AND NOT EXISTS (SELECT 1 FROM commands WHERE turn = turns.id)""",
                [turn_id],
            )

    def turns(self) -> list[JournalTurn]:
        """Return the turns that changed something, in the order of their last changes."""
        query = f"SELECT * FROM turns WHERE {_HAS_CHANGED_SOMETHING} ORDER BY changed_at, rowid"
        with self.transaction(write=False) as db:
            return [JournalTurn(*row) for row in db.execute(query)]

    def record(self, turn: JournalTurn, steps: list[Step]) -> None:
        with self.transaction():
            self.add_turn(turn)
            self.note_change(turn.id)
            self.add_steps(turn.id, steps)

    def add_steps(self, turn_id: str, steps: Iterable[Step]) -> None:
        now = time.time_ns()
        rows = [(turn_id, now, *_columns(step), step.command, step.take_back) for step in steps]
        with self.transaction() as db:
            db.executemany(
                """INSERT INTO steps
                (turn, recorded_at, path, before, after, moved_from, command, take_back)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
                rows,
            )

    def replace_steps(self, old: Iterable[Step], new: Sequence[Step]) -> None:
        """Rewrite each old step that has a new one of the same number, and delete the others."""
        dropped = {step.number for step in old} - {step.number for step in new}
        with self.transaction() as db:
            db.executemany("DELETE FROM steps WHERE number = ?", [[number] for number in dropped])
            db.executemany(
                "UPDATE steps SET path = ?, before = ?, after = ?, moved_from = ? WHERE number = ?",
                [(*_columns(step), step.number) for step in new],
            )

    def steps(self, turn_id: str, *, undone: bool = False, after: int = 0) -> list[Step]:
        return self._steps_where("turn = ? AND undone = ? AND number > ?", [turn_id, undone, after])

    def steps_of_command(self, command: int) -> list[Step]:
        return self._steps_where("command = ?", [command])

    def steps_recorded_since(self, moment: int) -> list[Step]:
        return self._steps_where("recorded_at >= ? AND NOT undone", [moment])

    def latest_take_back(self, since: int) -> tuple[str, str] | None:
        """Return the turn and the id of the last undo of a file or hunk since that moment."""
        query = """SELECT turn, take_back FROM steps
            WHERE recorded_at > ? AND take_back IS NOT NULL AND NOT undone
            ORDER BY recorded_at DESC"""
        with self.transaction(write=False) as db:
            rows = db.execute(query, [since]).fetchall()
        return (rows[0][0], rows[0][1]) if rows else None

    def _steps_where(self, condition: str, values: Sequence[object]) -> list[Step]:
        query = f"""SELECT path, before, after, number, moved_from, command, take_back
            FROM steps WHERE {condition}"""
        with self.transaction(write=False) as db:
            rows = db.execute(query, values).fetchall()
        steps = []
        for path, before, after, number, source, *rest in rows:
            moved_from = stored_path(source) if source else None
            steps.append(Step(stored_path(path), before, after, number, moved_from, *rest))
        # With ORDER BY, SQLite would read the whole table in that order and use no index.
        return sorted(steps, key=lambda step: step.number)

    def set_undone(self, turn_ids: Iterable[str], steps: Iterable[Step], *, undone: bool) -> None:
        moment = time.time_ns() if undone else None
        with self.transaction() as db:
            db.executemany(
                "UPDATE turns SET undone_at = ? WHERE id = ?",
                [(moment, turn_id) for turn_id in turn_ids],
            )
            db.executemany(
                "UPDATE steps SET undone = ? WHERE number = ?",
                [(undone, step.number) for step in steps],
            )

    def mark(self, turn_id: str, kind: Mark, values: Iterable[str]) -> None:
        rows = [(turn_id, kind, os.fsencode(value)) for value in values]
        with self.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?, ?)", rows)

    def marks(self, turn_id: str, kind: Mark) -> list[str]:
        query = "SELECT value FROM marks WHERE turn = ? AND kind = ?"
        with self.transaction(write=False) as db:
            return [os.fsdecode(value) for (value,) in db.execute(query, [turn_id, kind])]


def _columns(step: Step) -> tuple[bytes, str | None, str | None, bytes | None]:
    source = os.fsencode(step.moved_from) if step.moved_from else None
    return os.fsencode(step.path), step.before, step.after, source
