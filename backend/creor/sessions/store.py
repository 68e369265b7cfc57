"""The sessions of one workspace: finding, listing, naming and deleting them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from creor.config.home import Home
from creor.protocol.base import ConfigError, Model
from creor.protocol.messages import Prompt, Reply
from creor.sessions.artifacts import Artifacts
from creor.sessions.log import SessionLog, parse
from creor.sessions.records import Steering
from creor.sessions.stored_reviews import StoredReviews
from creor.util.ids import new_id
from creor.util.links import real

TITLE_CHARS = 100
_SPOKEN = (b'{"type":"turn_start"', b'{"type":"reply"', b'{"type":"steer"')


class SessionSummary(Model):
    id: str
    title: str
    updated: str  # ISO 8601
    match: str = ""  # the words around a search's first hit


class Sessions:
    def __init__(self, home: Home, root: Path) -> None:
        self._folder, self._root = home.folder_for("sessions", root), root

    def create(self) -> SessionLog:
        return SessionLog(self._folder / f"{new_id()}.jsonl", self._root)

    def open(self, session_id: str) -> SessionLog:
        log = SessionLog(self._path(session_id), self._root)
        log.refresh()
        return log

    def has(self, session_id: str) -> bool:
        is_valid = re.fullmatch(r"\w{1,64}", session_id)
        return bool(is_valid) and (self._folder / f"{session_id}.jsonl").exists()

    def latest(self) -> SessionLog:
        for path in self._newest_first():
            if (log := self.open(path.stem)).all_prompts:  # not one that a full disk left empty
                return log
        raise ConfigError(f"There is no session yet in {self._root}.")

    def chat_file(self, session_id: str) -> Path:
        """Where an editor with no plugin shows the session."""
        return real(self._folder) / f"{session_id}.md"

    def artifacts(self, session_id: str) -> Artifacts:
        return Artifacts(self._folder / "artifacts", session_id)

    def reviews(self, session_id: str) -> StoredReviews:
        return StoredReviews(self._folder / "reviews" / session_id)

    def listed(self, query: str = "") -> Iterator[SessionSummary]:
        """Newest first. With a query, those whose title and messages hold each of its words."""
        for path in self._newest_first():
            with suppress(FileNotFoundError):  # another window deleted it
                title = self._title(path)
                if title and (match := _match(query, title, path)) is not None:
                    updated = datetime.fromtimestamp(int(path.stat().st_mtime), UTC).isoformat()
                    yield SessionSummary(id=path.stem, title=title, updated=updated, match=match)

    def title(self, session_id: str) -> str:
        return self._title(self._path(session_id))

    def rename(self, session_id: str, title: str) -> None:
        """The name lies beside the log, so it needs neither the log's lock nor a read of it."""
        if not (title := " ".join(title.split())) or len(title) > TITLE_CHARS:
            raise ConfigError(f"A title has 1 to {TITLE_CHARS} characters.")
        path = self._path(session_id)
        draft = path.with_suffix(f".{new_id()}")
        try:
            draft.write_text(title, "utf-8", "replace")
            draft.replace(path.with_suffix(".title"))
        finally:
            draft.unlink(missing_ok=True)

    def delete(self, session_id: str) -> None:
        path = self._path(session_id)
        with SessionLog(path, self._root).locked():
            path.unlink()
            path.with_suffix(".title").unlink(missing_ok=True)
            self.chat_file(session_id).unlink(missing_ok=True)
            self.artifacts(session_id).clear()
            self.reviews(session_id).clear()
        with suppress(OSError):
            path.with_suffix(".lock").unlink()

    def _path(self, session_id: str) -> Path:
        if not self.has(session_id):
            raise ConfigError(f"There is no session {session_id} in {self._root}.")
        return self._folder / f"{session_id}.jsonl"

    def _newest_first(self) -> list[Path]:
        times = {}
        for path in self._folder.glob("*.jsonl"):
            with suppress(FileNotFoundError):
                times[path] = path.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)

    def _title(self, path: Path) -> str:
        with suppress(FileNotFoundError):
            return path.with_suffix(".title").read_text("utf-8", "replace")
        words = " ".join(next(_spoken(path), "")[: TITLE_CHARS * 4].split())
        return words if len(words) <= TITLE_CHARS else f"{words[: TITLE_CHARS - 1]}…"


def _spoken(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        for line in file:
            match parse(line) if line.startswith(_SPOKEN) else None:
                case Prompt(prompt=text) | Reply(text=text) | Steering(text=text):
                    yield text


def _match(query: str, title: str, path: Path) -> str | None:
    missing, around = {word for word in query.lower().split() if word not in title.lower()}, ""
    for text in _spoken(path) if missing else ():
        lowered = text.lower()
        if found := {word for word in missing if word in lowered}:
            at = min(map(lowered.find, found))
            around = around or " ".join(text[max(at - 30, 0) : at + 70].split())
            if not (missing := missing - found):
                break
    return None if missing else around
