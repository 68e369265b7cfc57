"""Lists the saved versions of files, and brings one back."""

import asyncio
from datetime import datetime
from pathlib import Path

from creor.protocol.base import ConfigError, CreorError, Model
from creor.protocol.changes import FileChange
from creor.util.ids import new_id
from creor.workspace.files.workspace import Workspace
from creor.workspace.journal.recorder import Recorder
from creor.workspace.journal.saved_versions import SavedVersion, saved_versions
from creor.workspace.journal.store import Journal, JournalTurn, Step
from creor.workspace.undo.history import History


class RecoverableFile(Model):
    """One line of `creor recover --json`."""

    number: int
    path: str
    saved_at: str  # The time is in ISO 8601.
    cause: str

    def describe(self) -> str:
        moment = datetime.fromisoformat(self.saved_at)
        return f"{self.number:>4}  {moment:%Y-%m-%d %H:%M}  {self.path}, {self.cause}"


class Recovery:
    """Its methods block unless they are async."""

    def __init__(
        self, workspace: Workspace, journal: Journal, history: History, recorder: Recorder
    ) -> None:
        self._workspace = workspace
        self._journal = journal
        self._history = history
        self._recorder = recorder

    def listed(self, below: Path | None = None) -> list[RecoverableFile]:
        """Return the saved versions, newest first, perhaps only those of one file or folder."""
        return [
            RecoverableFile(
                number=saved.number,
                path=self._workspace.display(saved.path),
                saved_at=datetime.fromtimestamp(saved.saved_at // 10**9).astimezone().isoformat(),
                cause=saved.cause,
            )
            for saved in saved_versions(self._journal)
            if below is None or saved.path.is_relative_to(below)
        ]

    def bytes_of(self, number: int) -> bytes:
        content = self._journal.get(self._find(number).version)
        assert content
        return content.data

    async def restore(self, number: int) -> list[str]:
        """Put a saved version in its place, as a turn that can be undone. Return what to say."""
        change = await asyncio.to_thread(self._change_to, number)
        name = self._workspace.display(change.path)
        if not change.alters:
            return [f"{name} already holds that version."]
        turn = JournalTurn(new_id(), "", f"Recover {name}")

        def record(steps: list[Step]) -> None:
            self._recorder.record_edit(turn, steps)

        landed = await self._history.land([change], f"the recovery of version {number}", record)
        notes = await asyncio.to_thread(self._history.notes_on_unsaved, landed)
        return [f"Recovered {name}. An undo takes that back.", *notes]

    def _change_to(self, number: int) -> FileChange:
        saved = self._find(number)
        name = self._workspace.display(saved.path)
        elsewhere = f"To write it elsewhere, use `creor recover {number} --print`."
        try:
            current = self._workspace.read(saved.path)
        except CreorError as error:
            raise CreorError(f"{error} {elsewhere}") from error
        if current and current.kind == "folder":
            raise CreorError(f"{name} is a folder now. {elsewhere}")
        return FileChange(saved.path, current, self._journal.get(saved.version))

    def _find(self, number: int) -> SavedVersion:
        for saved in saved_versions(self._journal):
            if saved.number == number:
                return saved
        raise ConfigError(f"There is no saved version {number}. `creor recover` lists them.")
