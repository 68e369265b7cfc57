"""A session is one append-only file of JSON lines."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from filelock import FileLock, Timeout
from pydantic import Field, TypeAdapter, ValidationError

from creor.config.home import Home
from creor.protocol.base import ConfigError, CreorError, Model, new_id
from creor.protocol.events import Diagnostics, Notice, SettingsChange, ToolStart, TurnEnd
from creor.protocol.messages import Note, Prompt, Reply, ToolResult

FORMAT = 1


class Header(Model):
    type: Literal["header"] = "header"
    format: int = FORMAT
    root: str
    created: str


class Instructions(Model):
    """The system prompt. It is stored so that a resumed session sends the same bytes."""

    type: Literal["instructions"] = "instructions"
    text: str


class Rewind(Model):
    """From here on, this turn and those after it are no part of the conversation."""

    type: Literal["rewind"] = "rewind"
    turn: str


Record = (
    Header
    | Instructions
    | Prompt
    | Note
    | Reply
    | ToolStart
    | ToolResult
    | Notice
    | Diagnostics
    | SettingsChange
    | TurnEnd
    | Rewind
)


@cache
def _reader() -> TypeAdapter[Record]:
    return TypeAdapter(Annotated[Record, Field(discriminator="type")])


class SessionLog:
    def __init__(self, path: Path, root: Path) -> None:
        self.id = path.stem
        self.records: list[Record] = []  # without what was rewound
        self._path, self._root = path, root
        self._size = 0
        self._ends_cleanly = True

    def refresh(self) -> None:
        """Takes in what another process has appended. A line torn by a crash is skipped."""
        if not self._path.exists() or self._path.stat().st_size == self._size:
            return
        self.records, self._size = [], 0
        with self._path.open("rb") as file:
            for line in file:
                if not self._size:
                    self._check_format(line)
                self._size += len(line)
                self._ends_cleanly = line.endswith(b"\n")
                with suppress(ValidationError):
                    self._take(_reader().validate_json(line))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One writer at a time, across windows and terminals."""
        lock = FileLock(self._path.with_suffix(".lock"), timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise CreorError(
                "A turn of this session is running. Wait for it, or stop it."
            ) from None
        try:
            self.refresh()
            yield
        finally:
            lock.release()

    def append(self, record: Record) -> None:
        if not self._size and not isinstance(record, Header):
            self.append(Header(root=str(self._root), created=datetime.now(UTC).isoformat()))
        line = b"\n" * (not self._ends_cleanly) + record.model_dump_json().encode() + b"\n"
        self._ends_cleanly = False
        with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(line)
        self._size += len(line)
        self._ends_cleanly = True
        self._take(record)

    def prompts(self) -> list[Prompt]:
        return [record for record in self.records if isinstance(record, Prompt)]

    def _take(self, record: Record) -> None:
        if not isinstance(record, Rewind):
            self.records.append(record)
            return
        for index, earlier in enumerate(self.records):
            if isinstance(earlier, Prompt) and earlier.turn == record.turn:
                del self.records[index:]
                return

    def _check_format(self, first_line: bytes) -> None:
        with suppress(ValueError, TypeError, KeyError):
            if json.loads(first_line)["format"] > FORMAT:
                raise CreorError(f"{self._path} was written by a newer Creor. Upgrade Creor.")


class Sessions:
    """The sessions of one workspace."""

    def __init__(self, home: Home, root: Path) -> None:
        self._folder, self._root = home.folder_for("sessions", root), root

    def create(self) -> SessionLog:
        return SessionLog(self._folder / f"{new_id()}.jsonl", self._root)

    def open(self, session_id: str) -> SessionLog:
        path = self._folder / f"{session_id}.jsonl"
        if not re.fullmatch(r"\w{1,64}", session_id) or not path.exists():
            raise ConfigError(f"There is no session {session_id} in {self._root}.")
        log = SessionLog(path, self._root)
        log.refresh()
        return log

    def latest(self) -> SessionLog:
        paths = sorted(self._folder.glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
        if not paths:
            raise ConfigError(f"There is no session yet in {self._root}.")
        return self.open(paths[-1].stem)
