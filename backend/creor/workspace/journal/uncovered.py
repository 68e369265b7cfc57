"""Remembers that a command ran without undo, so that undo does not pass over its turn."""

import json
from contextlib import suppress

from creor.protocol.base import CreorError
from creor.workspace.journal.store import Journal, JournalTurn

_SUFFIX = ".uncovered"
_UNKNOWN_REASON = "The undo journal could not be written."


def note_command(journal: Journal, turn: JournalTurn, reason: str) -> None:
    """If the journal itself fails, leave a file beside it. Even a full disk takes an empty one."""
    try:
        _mark(journal, turn, reason, at=None)
    except CreorError:
        with suppress(OSError):
            note = journal.folder / f"{turn.session}.{turn.id}{_SUFFIX}"
            note.write_text(json.dumps([turn.prompt[:200], reason]))


def take_up_notes(journal: Journal) -> None:
    """Move into the journal what `note_command` had to leave beside it."""
    for note in journal.folder.glob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError):  # Another process may have been quicker.
            session, _, turn_id = note.stem.rpartition(".")
            try:
                prompt, reason = json.loads(note.read_text())
            except ValueError:
                prompt = ""
                reason = _UNKNOWN_REASON
            _mark(
                journal, JournalTurn(turn_id, session, prompt), reason, at=note.stat().st_mtime_ns
            )
            note.unlink()


def _mark(journal: Journal, turn: JournalTurn, reason: str, at: int | None) -> None:
    with journal.transaction():
        journal.add_turn(turn)
        journal.note_change(turn.id, at=at)
        journal.mark(turn.id, "uncovered", [reason])
