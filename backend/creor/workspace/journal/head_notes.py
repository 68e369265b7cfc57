"""Tells the user how git's HEAD moved during a turn, and which git command goes back."""

import json
import shlex
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from creor.workspace.files.paths import display
from creor.workspace.journal.repositories import HeadPosition, Move, Repositories, Repository

_SHORT_DIGITS = 10


class HeadMoves(NamedTuple):
    """How one repository's HEAD moved while one command ran."""

    command: int
    top: Path
    start: HeadPosition
    end: HeadPosition
    moves: list[Move]
    took_files_along: bool = False

    def to_json(self) -> str:
        return json.dumps(self, default=str)

    @staticmethod
    def from_json(text: str) -> "HeadMoves":
        command, top, start, end, moves, took_files_along = json.loads(text)
        parsed = [Move(*move) for move in moves]
        return HeadMoves(
            command, Path(top), HeadPosition(*start), HeadPosition(*end), parsed, took_files_along
        )

    def by_their_effect(self) -> list[Move]:
        """Return the moves with a hard reset as an update, since its way back is an update's."""
        if not self.took_files_along:
            return self.moves
        return [
            move._replace(kind="update") if move.kind == "reset" else move for move in self.moves
        ]


def describe_moves(recorded: list[HeadMoves], repositories: Repositories, root: Path) -> list[str]:
    """Return one note for each repository whose HEAD moved."""
    notes = []
    for top, group in groupby(sorted(recorded, key=_by_top_and_time), key=lambda each: each.top):
        parts = list(group)
        start = parts[0].start
        end = parts[-1].end
        moves = [move for part in parts for move in part.by_their_effect()]
        if _same_place(start, end) and all(move.kind != "commit" for move in moves):
            continue
        if moves[0].kind == "clone":
            name = display(top, root)
            notes.append(f"{name} is a new git clone, and stays. Delete the folder to remove it.")
        else:
            notes.append(_describe(repositories.at(top), start, end, moves, root))
    return notes


def describe_later_move(repository: Repository, then: HeadPosition, root: Path) -> list[str]:
    """Return a note if HEAD is no longer where the turn left it."""
    now = repository.position()
    if _same_place(then, now):
        return []
    note = f"Since that turn, git's HEAD has moved from {_name(then)} to {_name(now)}."
    if then.commit:
        note += f" To go back there, run: {_git(repository, root)} {_switch_to(then, now)}"
    return [note]


def describe_unfinished_operation(repository: Repository, root: Path) -> list[str]:
    operation = repository.unfinished_operation()
    if operation is None:
        return []
    command = f"{_git(repository, root)} {operation} --abort"
    return [f"git is in the middle of a {operation}. To leave it, run: {command}"]


def _describe(
    repository: Repository, start: HeadPosition, end: HeadPosition, moves: list[Move], root: Path
) -> str:
    place = "" if root.is_relative_to(repository.top) else f" in {display(repository.top, root)}"
    note = f"git's HEAD{place} moved from {_name(start)} to {_name(end)}."
    if all(move.kind == "commit" for move in moves):
        note += " Undo takes back no commit."
    else:
        note += " Undo leaves HEAD there, and with it the files that only followed HEAD."
    git = _git(repository, root)
    now = repository.position()
    if _same_place(now, start):
        return f"{note} It is back already."
    if repository.unfinished_operation():
        return note
    if _same_place(now, end):
        commands = " && ".join(f"{git} {command}" for command in _way_back(start, end, moves))
        return f"{note} To go back, run: {commands}"
    # The usual way back would now discard the user's later commits too.
    note += f" It has moved on to {_name(now)} since."
    if start.commit:
        note += f" To see the old state, run: {git} switch --detach {_short(start.commit)}"
    return note


def _way_back(start: HeadPosition, end: HeadPosition, moves: list[Move]) -> list[str]:
    """Return git commands that reverse the moves. None of them overwrites uncommitted work."""
    has_switch = any(move.kind == "switch" for move in moves)
    if start.branch and start.branch != end.branch and not has_switch:
        return [f"switch {shlex.quote(start.branch)}"]
    commands = []
    for kind, group in groupby(moves, key=lambda move: move.kind):
        first = next(group)
        if not first.old:
            commands.append("update-ref -d HEAD")
        elif kind == "switch" and first.old_name == first.old:
            commands.append(f"switch --detach {_short(first.old)}")
        elif kind == "switch":
            commands.append(f"switch {shlex.quote(first.old_name)}")
        elif kind in ("commit", "reset"):
            commands.append(f"reset {_short(first.old)}")
        else:
            commands.append(f"reset --keep {_short(first.old)}")
    return commands[::-1]


def _switch_to(position: HeadPosition, now: HeadPosition) -> str:
    if position.branch and position.branch != now.branch:
        return f"switch {shlex.quote(position.branch)}"
    return f"switch --detach {_short(position.commit)}"


def _git(repository: Repository, root: Path) -> str:
    if root.is_relative_to(repository.top):
        return "git"
    return f"git -C {shlex.quote(str(repository.top))}"


def _name(position: HeadPosition) -> str:
    if not position.commit:
        return "no commit"
    if not position.branch:
        return _short(position.commit)
    return f"{position.branch} at {_short(position.commit)}"


def _short(commit: str) -> str:
    return commit[:_SHORT_DIGITS]


def _same_place(one: HeadPosition, other: HeadPosition) -> bool:
    return one.branch == other.branch and one.commit == other.commit


def _by_top_and_time(moves: HeadMoves) -> tuple[Path, int]:
    return moves.top, moves.command
