"""Keeps each draft in a folder of Creor's state, until it is applied or discarded."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from creor.config.home import Home
from creor.config.versioned_file import Versioned, VersionedJsonFile
from creor.protocol.base import ConfigError, CreorError, Model
from creor.protocol.drafts import DraftKind, DraftSummary
from creor.sandbox.private_view import mount_points
from creor.sandbox.scratch import remove_tree
from creor.util.ids import new_id

_RECORD_NAME = "draft.json"
_USER_MARKER = "user-"
_SHELL_MARKER = "user-shell-"
_KEEP_EMPTY_SECONDS = 24 * 3600
_CREATION_SECONDS = 300  # A folder this young may be about to get its first user.


class RecordedCommand(Model):
    command: str
    exit_code: int | None
    may_hide_failure: bool
    digests: dict[str, str]  # This says what each written file held when the command ended.


class DraftRecord(Versioned):
    """The content of `draft.json`. Times are in seconds since 1970."""

    kind: DraftKind = "overlay"
    session: str = ""
    title: str = ""
    created_at: float = 0
    updated_at: float = 0
    git_start: tuple[str, str] | None = None  # The draft began from this branch and commit.
    commands: list[RecordedCommand] = []
    was_applied_last: bool = False  # Some of it has been applied since its last turn.
    summary: DraftSummary | None = None  # This is None if files may have changed since.


class StoredDraft:
    """One draft's folder. The draft exists for as long as its record does. The methods block."""

    def __init__(self, folder: Path) -> None:
        self.id = folder.name
        self.folder = folder
        self._record = VersionedJsonFile(folder / _RECORD_NAME, DraftRecord)

    def exists(self) -> bool:
        return (self.folder / _RECORD_NAME).exists()

    def load(self) -> DraftRecord:
        try:
            return self._record.load()
        except ConfigError as error:
            if error.__cause__ is None:  # The record is whole, but is of a newer Creor.
                raise
            raise ConfigError(self.describe_damage(f"{_RECORD_NAME} is damaged")) from error

    def describe_damage(self, cause: str) -> str:
        clone = self.folder / "clone"
        return (
            f"The draft {self.id} cannot be used: {cause}. Its files are in "
            f"{clone if clone.exists() else self.folder / 'upper'}. Copy out what you need "
            f"before you run `creor drafts discard {self.id}`."
        )

    def create(self, record: DraftRecord) -> None:
        self._record.update(lambda _: record)

    def update(self, **changes: Any) -> None:
        if self.exists():  # Another window may have discarded the draft.
            self._record.update(lambda record: record.model_copy(update=changes))

    @contextmanager
    def in_use(self, *, by_shell: bool = False) -> Iterator[None]:
        """Keep other processes from removing the folder. The system ends this after a crash."""
        marker = self.folder / f"{_SHELL_MARKER if by_shell else _USER_MARKER}{new_id()}"
        with FileLock(marker, thread_local=False):
            yield
        with suppress(OSError):
            marker.unlink()

    def is_in_use(self) -> bool:
        return self._has_held_marker(_USER_MARKER)

    def has_open_shell(self) -> bool:
        """The user may yet write in that shell, so the draft is not over even if it is empty."""
        return self._has_held_marker(_SHELL_MARKER)

    def discard(self) -> None:
        """End the draft. If a process still works in it, its files are removed later."""
        (self.folder / _RECORD_NAME).unlink(missing_ok=True)
        if not self.is_in_use():
            remove_tree(self.folder)

    def size_in_bytes(self) -> int:
        total = 0
        for parent, _, names in os.walk(self.folder):
            for name in names:
                with suppress(OSError):
                    total += os.lstat(os.path.join(parent, name)).st_size
        return total

    def _has_held_marker(self, prefix: str) -> bool:
        for marker in self.folder.glob(f"{prefix}*"):
            try:
                FileLock(marker, timeout=0).acquire().lock.release()
            except Timeout:
                return True
        return False


class DraftStore:
    """Finds and makes the drafts of one workspace. Its methods block."""

    def __init__(self, home: Home, root: Path) -> None:
        self._home = home
        self._root = root
        self._folder = home.place_of("drafts", root)

    def listed(self) -> list[StoredDraft]:
        """Return the drafts, the one that was worked on last first."""
        drafts = [draft for draft in self._all_folders() if draft.exists()]
        return sorted(drafts, key=_last_worked_on, reverse=True)

    def find(self, draft_id: str | None) -> StoredDraft:
        """Return the draft whose id begins so. With no id, return the latest."""
        self._refuse_inside_a_draft()
        drafts = self.listed()
        if draft_id:
            drafts = [draft for draft in drafts if draft.id.startswith(draft_id.lower())]
        if draft_id and len(drafts) > 1:
            raise ConfigError(f"Several drafts begin with {draft_id}. Give more of the id.")
        if drafts:
            return drafts[0]
        if draft_id:
            raise ConfigError(f"There is no draft {draft_id} in {self._root}.")
        raise CreorError(f"There are no drafts in {self._root}.")

    def of_session(self, session_id: str) -> StoredDraft | None:
        for draft in self.listed():
            with suppress(ConfigError):  # One damaged draft must not stop every chat.
                if draft.load().session == session_id:
                    return draft
        return None

    def reserve(self) -> StoredDraft:
        """Return the empty folder of a draft that does not exist yet."""
        self._refuse_inside_a_draft()
        folder = self._home.folder_for("drafts", self._root) / new_id()
        folder.mkdir(mode=0o700)
        return StoredDraft(folder)

    def remove_leftovers(self) -> None:
        """Remove the files of discarded drafts, and old drafts that hold no work."""
        for draft in self._all_folders():
            with suppress(ConfigError, OSError):
                if _is_leftover(draft) and not draft.is_in_use():
                    draft.discard()

    def _all_folders(self) -> list[StoredDraft]:
        return [StoredDraft(folder) for folder in self._folder.glob("*/")]

    def _refuse_inside_a_draft(self) -> None:
        """There the workspace's path leads to the draft, so nothing could really be applied."""
        if any(point.is_relative_to(self._folder) for point in mount_points()):
            raise ConfigError("This terminal is inside a draft. Leave it with `exit` first.")


def _last_worked_on(draft: StoredDraft) -> float:
    with suppress(ConfigError):
        return draft.load().updated_at
    return 0


def _is_leftover(draft: StoredDraft) -> bool:
    if not draft.exists():
        return time.time() - draft.folder.stat().st_mtime > _CREATION_SECONDS
    record = draft.load()
    is_old = time.time() - record.updated_at > _KEEP_EMPTY_SECONDS
    return is_old and record.summary is not None and record.summary.is_empty
