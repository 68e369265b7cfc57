"""Puts into words what undo could not or did not restore, and what the user can do about it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet
from creor.workspace.files.paths import display
from creor.workspace.journal.coverage import EXPLANATIONS, Gap
from creor.workspace.journal.following_head import still_staged
from creor.workspace.journal.head_notes import (
    HeadMoves,
    describe_later_move,
    describe_moves,
    describe_unfinished_operation,
)
from creor.workspace.journal.omissions import Omission, omissions_of
from creor.workspace.journal.repositories import Repositories, Repository
from creor.workspace.journal.store import Journal, JournalTurn, Mark
from creor.workspace.undo.planning import last_git_position

_LISTED_NAMES = 50
RECOVER_HINT = "`creor recover` lists"


def listing(names: Iterable[str], limit: int = _LISTED_NAMES) -> str:
    ordered = sorted(set(names))
    text = ", ".join(ordered[:limit])
    if len(ordered) > limit:
        text += f" and {len(ordered) - limit:,} more"
    return text


def name_of(omission: Omission, root: Path) -> str:
    name = display(root / omission.path, root)
    return f"{name}/" if omission.is_folder else name


def explain(omissions: list[Omission], root: Path, limit: int = _LISTED_NAMES) -> str:
    """Return the names by their reason, such as "a.mp4, b.mp4 (larger than 8 MiB)"."""
    by_gap: defaultdict[Gap, list[str]] = defaultdict(list)
    for omission in omissions:
        by_gap[omission.gap].append(name_of(omission, root))
    return "; ".join(
        f"{listing(names, limit)} ({EXPLANATIONS[gap]})" for gap, names in sorted(by_gap.items())
    )


class TurnNotes:
    """What is to be said of some turns, whichever files are undone. Its methods block."""

    def __init__(
        self, root: Path, journal: Journal, repositories: Repositories, turns: list[JournalTurn]
    ) -> None:
        self._root = root
        self._journal = journal
        self._repositories = repositories
        self._turns = turns
        self._omissions = [each for turn in turns for each in omissions_of(journal, turn.id)]

    def left_out(self) -> list[str]:
        return sorted({name_of(omission, self._root) for omission in self._omissions})

    def beyond_undo(self) -> list[str]:
        """Return a note for each kind of change that undo does not take back."""
        notes = []
        if self._omissions:
            notes.append(f"Undo cannot restore {explain(self._omissions, self._root)}.")
        if any(omission.gap is Gap.AFTER_CRASH for omission in self._omissions):
            notes.append(f"{RECOVER_HINT} those files as they were before Creor was killed.")
        for reason in self._marks("uncovered"):
            notes.append(f"A command ran without undo, and its changes stay. {reason}")
        moves = [HeadMoves.from_json(text) for text in self._marks("head")]
        return notes + describe_moves(moves, self._repositories, self._root) + self._marks("refs")

    def about_an_undo(self, landed: ChangeSet) -> list[str]:
        """Return the notes for the report of an undo."""
        notes = self.beyond_undo()
        if saved := self._named("saved"):
            notes.append(
                f"You saved {saved} while a command ran. Undo goes back no further than your "
                f"save, and {RECOVER_HINT} what was there before it."
            )
        if shared := self._named("shared"):
            notes.append(f"A command of another turn ran too, and may have changed {shared}.")
        if latest := last_git_position(self._turns, self._repositories):
            repository, position = latest
            if not self._marks("head"):
                notes += describe_later_move(repository, position, self._root)
            unfinished = describe_unfinished_operation(repository, self._root)
            notes += unfinished or self._describe_staged(repository, landed)
        return notes

    def _describe_staged(self, repository: Repository, landed: ChangeSet) -> list[str]:
        try:
            staged = still_staged(repository, landed) if landed else []
        except (CreorError, OSError):
            return []
        if not staged:
            return []
        names = listing(display(path, self._root) for path in staged)
        return [
            f"git still has the undone changes staged for {names}. "
            "To unstage a file, run `git restore --staged` with its name."
        ]

    def _named(self, kind: Mark) -> str:
        return listing(display(Path(path), self._root) for path in self._marks(kind))

    def _marks(self, kind: Mark) -> list[str]:
        return [value for turn in self._turns for value in self._journal.marks(turn.id, kind)]
