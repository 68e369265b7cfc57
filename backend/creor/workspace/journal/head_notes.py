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
    was_killed: bool = False  # Then the user may have made some of these moves afterwards.

    def to_json(self) -> str:
        return json.dumps(self, default=str)

    @staticmethod
    def from_json(text: str) -> "HeadMoves":
        command, top, start, end, moves, *flags = json.loads(text)
        parsed = [Move(*move) for move in moves]
        return HeadMoves(
            command, Path(top), HeadPosition(*start), HeadPosition(*end), parsed, *flags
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
        repository = repositories.at(top)
        is_new = not start.commit and not root.is_relative_to(top)
        if is_new and moves[0].kind != "commit":
            notes.append(_describe_new_checkout(top, root))
        else:
            was_killed = any(part.was_killed for part in parts)
            whole = HeadMoves(0, top, start, end, moves, was_killed=was_killed)
            notes.append(_describe(repository, whole, root))
    return notes


def describe_later_move(repository: Repository, then: HeadPosition, root: Path) -> list[str]:
    """Return a note if HEAD is no longer where the turn left it."""
    now = repository.position()
    if _same_place(then, now):
        return []
    note = f"Since that turn, git's HEAD has moved from {_name(then)} to {_name(now)}."
    if then.commit:
        note += f" To go back there, run: {git_command(repository, root)} {_switch_to(then, now)}"
    return [note]


def describe_unfinished_operation(repository: Repository, root: Path) -> list[str]:
    operation = repository.unfinished_operation()
    if operation is None:
        return []
    command = f"{git_command(repository, root)} {operation} --abort"
    return [f"git is in the middle of a {operation}. To leave it, run: {command}"]


def _describe_new_checkout(top: Path, root: Path) -> str:
    name = display(top, root)
    if (top / ".git").is_dir():
        return f"{name} is a new git clone, and stays. Delete the folder to remove it."
    return (
        f"{name} is a new git worktree or submodule, and stays. "
        "`git worktree remove` or `git submodule deinit` removes it."
    )


def _describe(repository: Repository, moved: HeadMoves, root: Path) -> str:
    start = moved.start
    end = moved.end
    moves = moved.moves
    place = "" if root.is_relative_to(repository.top) else f" in {display(repository.top, root)}"
    note = f"git's HEAD{place} moved from {_name(start)} to {_name(end)}."
    if all(move.kind == "commit" for move in moves):
        note += " Undo takes back no commit."
    else:
        note += " Undo leaves HEAD there, and with it the files that only followed HEAD."
    git = git_command(repository, root)
    now = repository.position()
    if _same_place(now, start):
        return f"{note} It is back already."
    if repository.unfinished_operation() or not start.commit:
        return note
    if _same_place(now, end) and not moved.was_killed:
        way_back = _way_back(moved, repository.references().branches)
        commands = " && ".join(f"{git} {command}" for command in way_back)
        advice = "If git refuses the way back because of uncommitted changes, stash them first."
        return f"{note} {advice} To go back, run: {commands}"
    # The usual way back could now discard the user's own later commits too.
    if moved.was_killed:
        note += " Creor was killed meanwhile, so some of that may be your own work."
    else:
        note += f" It has moved on to {_name(now)} since."
    return f"{note} To see the old state, run: {git} switch --detach {_short(start.commit)}"


def _way_back(moved: HeadMoves, branches: dict[str, str]) -> list[str]:
    """Return git commands that reverse the moves. None of them overwrites uncommitted work."""

    def switch(name: str, commit: str) -> str:
        if name == commit:
            return f"switch --detach {_short(commit)}"
        if name in branches:
            return f"switch {shlex.quote(name)}"
        return f"switch -c {shlex.quote(name)} {_short(commit)}"

    start = moved.start
    has_switch = any(move.kind == "switch" for move in moved.moves)
    if start.branch in branches and start.branch != moved.end.branch and not has_switch:
        return [switch(start.branch, start.commit)]
    commands = []
    for kind, group in groupby(moved.moves, key=lambda move: move.kind):
        first = next(group)
        if not first.old:
            continue
        if kind == "switch":
            commands.append(switch(first.old_name, first.old))
        elif kind in ("commit", "reset"):
            commands.append(f"reset {_short(first.old)}")
        else:
            commands.append(f"reset --keep {_short(first.old)}")
    return commands[::-1] or [switch(start.branch or start.commit, start.commit)]


def _switch_to(position: HeadPosition, now: HeadPosition) -> str:
    if position.branch and position.branch != now.branch:
        return f"switch {shlex.quote(position.branch)}"
    return f"switch --detach {_short(position.commit)}"


def git_command(repository: Repository, root: Path) -> str:
    """Return the words that begin a git command for this repository."""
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
