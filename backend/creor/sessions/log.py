"""Reads and writes a session's log: one append-only file, with a JSON record on each line."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated

from filelock import FileLock, Timeout
from pydantic import Field, TypeAdapter, ValidationError

from creor.protocol.base import CreorError
from creor.protocol.events import SettingsChange, SteerWithdrawn, Usage
from creor.protocol.messages import Prompt, Reply
from creor.protocol.settings import Settings
from creor.sessions.conversation import Conversation
from creor.sessions.records import (
    FORMAT,
    Compaction,
    Header,
    Record,
    Rewind,
    Spending,
    Steering,
    Unrewind,
)


class LogFailure(CreorError):
    """The log cannot be written. The turn must stop, because nothing may happen unrecorded."""


@cache
def _record_adapter() -> TypeAdapter[Record]:
    """Build the parser on first use, to keep its cost out of start-up."""
    return TypeAdapter(Annotated[Record, Field(discriminator="type")])


def parse(line: bytes) -> Record | None:
    """Return the record on a line, or None if a crash or a full disk left the line incomplete."""
    try:
        return _record_adapter().validate_json(line)
    except ValidationError:
        return None


class SessionLog:
    """Holds a session's records in memory, and keeps them in step with the file."""

    def __init__(self, path: Path, root: Path) -> None:
        self.id = path.stem
        self.path = path
        self._root = root
        self._ends_with_newline = True
        self._reset()

    def _reset(self) -> None:
        # A rewind removes records from this list, though not from the file.
        self.records: list[Record] = []
        # This maps the id of each turn to its prompt, and includes turns that were rewound.
        self.all_prompts: dict[str, Prompt] = {}
        # These are the latest settings. A rewind does not change them.
        self.settings = Settings()
        self.last_model: str | None = None  # This model gave the latest reply.
        self._rewound: list[Record] = []  # The last rewind removed these, and no turn has followed.
        self._known_bytes = 0  # This much of the file has been read or written.
        self._total_usage = Usage()
        self._usage_to_add: list[Usage] = []
        self._reset_conversation()

    def _reset_conversation(self) -> None:
        self._conversation = Conversation()
        self._applied_count = 0

    @property
    def conversation(self) -> Conversation:
        """Return what the model sees, brought up to date with the records."""
        for record in self.records[self._applied_count :]:
            self._conversation.apply(record)
        self._applied_count = len(self.records)
        return self._conversation

    @property
    def spent(self) -> Usage:
        """Return the session's total usage. Rewound turns count, because they were paid for."""
        self._total_usage = Usage.total([self._total_usage, *self._usage_to_add])
        self._usage_to_add = []
        return self._total_usage

    def refresh(self) -> None:
        """Read the records that another process has appended."""
        if not self.path.exists():
            if self._known_bytes:
                raise CreorError("This session was deleted. Start a new one.")
            return
        if self.path.stat().st_size == self._known_bytes:
            return
        if not self._ends_with_newline:
            # The last line may have been half written when it was read, so read the file again.
            self._reset()
        with self.path.open("rb") as file:
            file.seek(self._known_bytes)
            for line in file:
                if self._known_bytes == 0:
                    self._check_format(line)
                self._known_bytes += len(line)
                self._ends_with_newline = line.endswith(b"\n")
                record = parse(line)
                if record:
                    self._add_to_memory(record)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock that allows one writer at a time, across windows and terminals."""
        lock = FileLock(self.path.with_suffix(".lock"), timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise CreorError(
                "A turn of this session is running. Wait for it, or stop it."
            ) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, and first catch up with what other processes have written."""
        with self.locked():
            self.refresh()
            yield

    def append(self, record: Record) -> None:
        if not self.records and not isinstance(record, Header):
            self.append(Header(root=str(self._root), created=datetime.now(UTC).isoformat()))
        line = record.model_dump_json().encode() + b"\n"
        if not self._ends_with_newline:
            line = b"\n" + line
        try:
            with open(self.path, "ab", opener=_open_for_owner_only) as file:
                file.write(line)
        except OSError as error:
            with suppress(OSError):
                os.truncate(self.path, self._known_bytes)  # Remove a partly written line.
            raise LogFailure(
                f"The session cannot be saved in {self.path.parent}: {error.strerror}. "
                "Everything that was shown so far is kept. Fix the problem, and then continue."
            ) from error
        self._known_bytes += len(line)
        self._ends_with_newline = True
        self._add_to_memory(record)

    def prompts(self) -> list[Prompt]:
        """Return the prompts of the turns that have not been rewound."""
        return [record for record in self.records if type(record) is Prompt]

    @property
    def can_unrewind(self) -> bool:
        return bool(self._rewound)

    def _add_to_memory(self, record: Record) -> None:
        # This runs for every line, and `isinstance` is slow on pydantic's classes.
        if type(record) is Rewind:
            self._rewind_to(record.turn)
            return
        if type(record) is Unrewind:
            self.records += self._rewound
            self._rewound = []
            return
        if type(record) is SteerWithdrawn:
            self._withdraw(record.id)
            return
        self.records.append(record)
        if type(record) is Reply:
            self.last_model = record.model
        if type(record) is Prompt:
            self.all_prompts[record.turn] = record
            self._rewound = []
        elif type(record) is SettingsChange:
            self.settings = record.settings
        elif type(record) is Reply or type(record) is Compaction or type(record) is Spending:
            self._usage_to_add.append(record.usage)

    def _rewind_to(self, turn_id: str) -> None:
        for index, record in enumerate(self.records):
            if type(record) is Prompt and record.turn == turn_id:
                self._rewound = self.records[index:]
                del self.records[index:]
                self._reset_conversation()
                return

    def _withdraw(self, message_id: str) -> None:
        for index in reversed(range(len(self.records))):
            record = self.records[index]
            if type(record) is Steering and record.id == message_id:
                del self.records[index]
                self._reset_conversation()
                return

    def _check_format(self, first_line: bytes) -> None:
        with suppress(ValueError, TypeError, KeyError):
            if json.loads(first_line)["format"] > FORMAT:
                raise CreorError(f"{self.path} was written by a newer Creor. Upgrade Creor.")


class UnsavedLog(SessionLog):
    """Keeps the records of a child agent, or of one call in a batch, in memory only.

    What the user sees of that work is saved in the log of the session itself.
    """

    def __init__(self, session: SessionLog) -> None:
        super().__init__(session.path, session.path.parent)
        self.settings = session.settings

    def append(self, record: Record) -> None:
        self._add_to_memory(record)


def _open_for_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
