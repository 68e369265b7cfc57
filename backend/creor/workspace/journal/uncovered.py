"""Remembers that a command ran without undo, so that undo does not pass over its turn."""

import json
from contextlib import suppress

from creor.protocol.base import CreorError
from creor.workspace.journal.store import Journal, JournalTurn

_SUFFIX = ".uncovered"
_UNKNOWN_REASON = "The undo journal could not be written."


def note_command(store: Journal, turn: JournalTurn, reason: str) -> None:
    """If the journal itself fails, leave a file beside it. Even a full disk takes an empty one."""
    try:
        _mark(store, turn, reason, at=None)
    except CreorError:
        with suppress(OSError):
            note = store.folder / f"{turn.session}.{turn.id}{_SUFFIX}"
            note.write_text(json.dumps([turn.prompt[:200], reason]))


def take_up_notes(store: Journal) -> None:
    """Move into the journal what `note_command` had to leave beside it."""
    for note in store.folder.glob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError):  # Another process may have been quicker.
            session, _, turn_id = note.stem.rpartition(".")
            try:
                prompt, reason = json.loads(note.read_text())
            except ValueError:
                prompt, reason = "", _UNKNOWN_REASON
            _mark(store, JournalTurn(turn_id, session, prompt), reason, at=note.stat().st_mtime_ns)
            note.unlink()


def _mark(store: Journal, turn: JournalTurn, reason: str, at: int | None) -> None:
    with store.transaction():
        store.add_turn(turn)
        store.note_change(turn.id, at=at)
        store.mark(turn.id, "uncovered", [reason])
