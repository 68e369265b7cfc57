"""Creates, finds, searches, renames and deletes the sessions of one workspace."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from creor.config.home import Home
from creor.protocol.base import ConfigError, CreorError, Model
from creor.protocol.events import SettingsChange
from creor.protocol.messages import Prompt
from creor.sessions.artifacts import Artifacts
from creor.sessions.log import SessionLog
from creor.sessions.log_scanning import has_turns, is_unfinished, shown_texts
from creor.sessions.records import Header, Record
from creor.sessions.stored_reviews import StoredReviews
from creor.util.ids import new_id
from creor.util.links import real_path

_MAX_TITLE_CHARS = 100
_EXCERPT_CHARS_BEFORE = 30
_EXCERPT_CHARS_AFTER = 70
_TITLE_OF_AN_EMPTY_CHAT = "An empty chat"


class SessionSummary(Model):
    id: str
    title: str
    updated: str  # This is a time in ISO 8601 format.
    match: str = ""  # After a search, this holds the words around the first hit.
    interrupted: bool = False  # A crash or a reload cut its last turn off.


class SessionStore:
    """Manages the folder that holds a workspace's session logs, and the files that go with them."""

    def __init__(self, home: Home, root: Path) -> None:
        self._folder = home.folder_for("sessions", root)
        self._root = root

    def create(self) -> SessionLog:
        """Return the log of a new session. Its file appears with its first record."""
        return SessionLog(self._log_path(new_id()), self._root)

    def open(self, session_id: str) -> SessionLog:
        log = SessionLog(self._existing_log_path(session_id), self._root)
        log.refresh()
        return log

    def fork(self, session_id: str, *, before_turn: str | None = None) -> SessionLog:
        """Copy a session up to just before one of its turns, or else whole. This blocks."""
        original = self.open(session_id)
        records = _records_before(original, before_turn)
        fork = self.create()
        if not any(type(record) is Prompt for record in records):
            return fork
        with fork.writing():
            for record in records:
                if type(record) is not Header:
                    fork.append(record)
            fork.append(SettingsChange(settings=original.settings))
        self.artifacts(session_id).copy_to(fork.id)
        self.rename(fork.id, f"Fork of {self.title(session_id)}"[:_MAX_TITLE_CHARS])
        return fork

    def has(self, session_id: str) -> bool:
        if not re.fullmatch(r"\w{1,64}", session_id):
            return False
        return self._log_path(session_id).exists()

    def is_running(self, session_id: str) -> bool:
        """Tell whether any process is running a turn of the session."""
        return self.has(session_id) and _is_being_written(self._log_path(session_id))

    def latest(self) -> SessionLog:
        for path in self._logs_newest_first():
            log = self.open(path.stem)
            if log.all_prompts:  # A full disk can leave a log empty.
                return log
        raise ConfigError(f"There is no session yet in {self._root}. Start a new one.")

    def chat_file(self, session_id: str) -> Path:
        """Return the Markdown file in which an editor without a plugin shows the session."""
        return real_path(self._folder) / f"{session_id}.md"

    def artifacts(self, session_id: str) -> Artifacts:
        return Artifacts(self._folder / "artifacts", session_id)

    def reviews(self, session_id: str) -> StoredReviews:
        return StoredReviews(self._folder / "reviews" / session_id)

    def listed(self, query: str = "") -> Iterator[SessionSummary]:
        """Yield the sessions, newest first.

        With a query, yield only those in whose title or messages each of its words occurs.
        """
        for path in self._logs_newest_first():
            with suppress(FileNotFoundError):  # Another window may have deleted the session.
                summary = _summary_if_matching(path, query)
                if summary:
                    yield summary

    def title(self, session_id: str) -> str:
        return _read_title(self._existing_log_path(session_id))

    def rename(self, session_id: str, title: str) -> None:
        """Store the title in a file of its own, so that the log need not be locked or read."""
        title = _one_line(title)
        if not 1 <= len(title) <= _MAX_TITLE_CHARS:
            raise ConfigError(f"A title must have 1 to {_MAX_TITLE_CHARS} characters.")
        path = self._existing_log_path(session_id)
        temporary = path.with_suffix(f".{new_id()}")
        try:
            temporary.write_text(title, encoding="utf-8", errors="replace")
            temporary.replace(path.with_suffix(".title"))
        finally:
            temporary.unlink(missing_ok=True)

    def delete(self, session_id: str) -> None:
        path = self._existing_log_path(session_id)
        with SessionLog(path, self._root).locked():
            path.unlink()
            path.with_suffix(".title").unlink(missing_ok=True)
            self.chat_file(session_id).unlink(missing_ok=True)
            self.artifacts(session_id).clear()
            self.reviews(session_id).clear()
        with suppress(OSError):
            path.with_suffix(".lock").unlink()

    def _log_path(self, session_id: str) -> Path:
        return self._folder / f"{session_id}.jsonl"

    def _existing_log_path(self, session_id: str) -> Path:
        if not self.has(session_id):
            raise ConfigError(
                f"There is no session {session_id} in {self._root}. "
                "Run `creor sessions` there to list them."
            )
        return self._log_path(session_id)

    def _logs_newest_first(self) -> list[Path]:
        modified_at = {}
        for path in self._folder.glob("*.jsonl"):
            with suppress(FileNotFoundError):
                modified_at[path] = path.stat().st_mtime_ns
        return sorted(modified_at, key=lambda path: modified_at[path], reverse=True)


def _summary_if_matching(log_path: Path, query: str) -> SessionSummary | None:
    title = _read_title(log_path)
    if not title:
        return None
    excerpt = _search(query, title, log_path)
    if excerpt is None:
        return None
    updated = datetime.fromtimestamp(int(log_path.stat().st_mtime), UTC)
    return SessionSummary(
        id=log_path.stem,
        title=title,
        updated=updated.isoformat(),
        match=excerpt,
        interrupted=is_unfinished(log_path) and not _is_being_written(log_path),
    )


def _is_being_written(log_path: Path) -> bool:
    with suppress(CreorError), SessionLog(log_path, log_path.parent).locked():
        return False
    return True


def _records_before(log: SessionLog, turn_id: str | None) -> list[Record]:
    if turn_id is None:
        return log.records
    for index, record in enumerate(log.records):
        if type(record) is Prompt and record.turn == turn_id:
            return log.records[:index]
    raise ConfigError(f"Session {log.id} has no turn {turn_id}.")


def _read_title(log_path: Path) -> str:
    """Return the title that the user gave the session, or else the start of its first message."""
    with suppress(FileNotFoundError):
        return log_path.with_suffix(".title").read_text(encoding="utf-8", errors="replace")
    first_message = next(shown_texts(log_path), "")
    if not first_message and has_turns(log_path):
        return _TITLE_OF_AN_EMPTY_CHAT
    title = _one_line(first_message[: _MAX_TITLE_CHARS * 4])
    if len(title) > _MAX_TITLE_CHARS:
        return f"{title[: _MAX_TITLE_CHARS - 1]}…"
    return title


def _search(query: str, title: str, log_path: Path) -> str | None:
    """Return the text around the first hit, or None unless every word of the query occurs.

    The text is empty if the title alone has all the words.
    """
    missing_words = {word for word in query.lower().split() if word not in title.lower()}
    if not missing_words:
        return ""
    excerpt = ""
    for text in shown_texts(log_path):
        lowered = text.lower()
        found_words = {word for word in missing_words if word in lowered}
        if not found_words:
            continue
        if not excerpt:
            first_hit = min(lowered.find(word) for word in found_words)
            start = max(first_hit - _EXCERPT_CHARS_BEFORE, 0)
            excerpt = _one_line(text[start : first_hit + _EXCERPT_CHARS_AFTER])
        missing_words -= found_words
        if not missing_words:
            return excerpt
    return None


def _one_line(text: str) -> str:
    return " ".join(text.split())
