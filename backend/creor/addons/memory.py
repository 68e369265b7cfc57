"""Notes that the agent keeps for a workspace, from one session to the next."""

from datetime import date
from pathlib import Path

from creor.config.home import Home
from creor.config.versioned_file import Versioned, VersionedJsonFile
from creor.protocol.base import ConfigError, Model
from creor.util.ids import new_id

MAX_NOTES = 200


class MemoryNote(Model):
    id: str
    text: str
    saved: str  # This is the day, in ISO format.


class _Notes(Versioned):
    notes: list[MemoryNote] = []


class Memory:
    """Stores the notes of one workspace."""

    def __init__(self, home: Home, root: Path) -> None:
        self._ledger = VersionedJsonFile(home.folder_for("memory", root) / "memory.json", _Notes)

    def notes(self) -> list[MemoryNote]:
        """Return the notes, with the oldest first."""
        return self._ledger.load().notes

    def save(self, text: str, replaces: str = "") -> MemoryNote:
        """Add a note. It takes the place of the one with the id `replaces`, and of duplicates."""
        note = MemoryNote(id=replaces or new_id()[:6], text=text, saved=date.today().isoformat())

        def with_note(old: _Notes) -> _Notes:
            others = _without(old.notes, replaces) if replaces else old.notes
            others = [other for other in others if other.text != text]
            if len(others) >= MAX_NOTES:
                raise ConfigError(
                    f"There are {MAX_NOTES} notes, which is the limit. Delete or replace one."
                )
            return _Notes(notes=[*others, note])

        self._ledger.update(with_note)
        return note

    def remove(self, note_id: str) -> None:
        self._ledger.update(lambda old: _Notes(notes=_without(old.notes, note_id)))


def _without(notes: list[MemoryNote], note_id: str) -> list[MemoryNote]:
    if all(note.id != note_id for note in notes):
        raise ConfigError(f"There is no note {note_id}.")
    return [note for note in notes if note.id != note_id]
