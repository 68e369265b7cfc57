"""A change to files: exact bytes for the engine, and lines for people."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from creor.protocol.base import CreorError, Model


@dataclass(frozen=True)
class Content:
    """What a path holds. A link's data is its target."""

    data: bytes = b""
    kind: Literal["file", "link", "folder"] = "file"
    mode: int | None = None
    text: str | None = None  # The text has its own line ends and no BOM. Binary data has none.
    encoding: str = "utf-8"
    bom: bytes = b""

    def with_text(self, text: str) -> Self:
        """Return the same file holding other text, in the same encoding."""
        if self.text and self.bom + self.text.encode(self.encoding, "replace") != self.data:
            raise CreorError(
                f"The file does not survive a round trip through {self.encoding}, "
                "so an edit would change bytes outside it."
            )
        try:
            return replace(self, data=self.bom + text.encode(self.encoding), text=text)
        except UnicodeEncodeError as error:
            character = text[error.start]
            raise CreorError(
                f"The file's encoding, {self.encoding}, cannot hold {character!r} "
                f"(U+{ord(character):04X}). Use an escape or another character."
            ) from error


def same_content(one: Content | None, other: Content | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.kind, one.data) == (other.kind, other.data)


@dataclass(frozen=True)
class FileChange:
    """The change of one path, where None stands for no file.

    In a move, `before` is what `moved_from` holds.
    """

    path: Path
    before: Content | None
    after: Content | None
    moved_from: Path | None = None

    @property
    def is_reviewable(self) -> bool:
        """A change of a folder is not reviewed, since a folder comes and goes with its files."""
        return any(side and side.kind != "folder" for side in (self.before, self.after))

    @property
    def alters(self) -> bool:
        """This is false if landing the change would make no difference."""
        before = self.before
        after = self.after
        if self.moved_from or not same_content(before, after):
            return True
        return bool(before and after and before.mode != after.mode)


ChangeSet = list[FileChange]


class Hunk(Model):
    """Lines count from 1 and come without their endings."""

    id: str
    old_start: int
    new_start: int
    above: list[str]
    removed: list[str]
    added: list[str]
    below: list[str]
    lines_cut: int = 0
    added_cut: int = 0  # This many of the lines that were cut are added ones.


class FileDiff(Model):
    path: str
    kind: Literal["modify", "create", "delete", "move"]
    moved_from: str | None = None
    added: int
    removed: int
    hunks: list[Hunk]
    note: str = ""


class TakenBack(Model):
    """A file or hunk that the user has undone by itself, and can redo."""

    id: str
    path: str


class TurnChanges(Model):
    """What a turn changed, as the files stand now, less the hunks that the user has kept."""

    turn: str
    undone: bool  # If it was undone only in part, `files` holds the rest.
    files: list[FileDiff]
    kept_files: list[FileDiff] = []  # The user has kept all the hunks of these.
    # For some of `files`, this gives the IDs of the hunks that the user accepted in a review.
    accepted: dict[str, list[str]] = {}
    # Later work has changed the same lines of these files, so their hunks are as they once were.
    changed_since: list[str] = []
    file_count: int  # This counts all the files that the turn changed.
    restored_count: int = 0  # This counts those that undoing the turn has restored.
    taken_back: list[TakenBack] = []
    notes: list[str] = []  # These sentences say what undo does not take back.


class Rename(Model):
    old: str
    new: str


class Conflict(Model):
    path: str
    reason: str
    hunks: list[Hunk] = []


class UndoReport(Model):
    """With `done` false nothing was changed, and `conflicts` says why."""

    done: bool
    turns: list[str]
    files: list[str]  # A renamed file is here under both its names.
    renames: list[Rename] = []
    conflicts: list[Conflict]
    left_out: list[str]
    notes: list[str] = []  # These sentences say what was left as it is, why, and what to do.
    message: str


class RewindPreview(Model):
    """What a rewind would do, with the files as they are now."""

    files: list[FileDiff]
    conflicts: list[Conflict]
    later_turn_count: int
