"""Decides which running command made a change, and records the change in that command's turn.

Every command brings the shared snapshot up to date just before it starts and just after it ends.
So whichever process notices a change, the commands that could have made it are those running now.
"""

import time
from pathlib import Path

from creor.workspace.journal.coverage import Gap
from creor.workspace.journal.entries import SnapshotEntry
from creor.workspace.journal.omissions import Omission, add_omission
from creor.workspace.journal.running_commands import Lease, RunningCommand, running_commands
from creor.workspace.journal.saved_versions import save_versions
from creor.workspace.journal.store import Journal, Step


class Attribution:
    """Serves one transaction, during which no command can start or end."""

    def __init__(self, journal: Journal, root: Path) -> None:
        self._journal = journal
        self._root = root
        self._commands = [
            command
            for command in running_commands(journal)
            if command.root == root and command.started_at is not None
        ]
        self._killed_at: dict[int, int] = {}
        self._noted_turns: set[str] = set()

    @property
    def has_commands(self) -> bool:
        return bool(self._commands)

    def treat_as_killed(self, command: RunningCommand) -> None:
        """Changes from after its last sign of life are then not counted as this command's."""
        self._killed_at[command.number] = Lease(self._journal, command.lease).last_sign_of_life()

    def record(
        self, name: str, old: SnapshotEntry | None, new: SnapshotEntry | None, changed_at: int = 0
    ) -> None:
        """Record that a path went from one entry to another, no later than `changed_at`."""
        if old and old.gap is Gap.DISPOSABLE:
            old = None
        if new and new.gap is Gap.DISPOSABLE:
            new = None
        if not self._commands or _is_unchanged(old, new):
            return
        suspects = [each for each in self._commands if self._was_alive(each, changed_at)]
        if not suspects:
            self._record_after_crash(name, old)
            return
        command = self._choose(suspects, name)
        self._note_change(command)
        path = self._root / name
        if old and old.gap:
            self._omit(command, Omission(command.number, path, old.gap, True, old.identity))
        elif new and new.gap is Gap.REPOSITORY and not old:
            note = f"{name} is new, and stays. Delete it if you do not want that repository."
            self._journal.mark(command.turn_id, "refs", [note])
        elif new and new.gap:
            self._omit(command, Omission(command.number, path, new.gap, False, new.identity))
            if old:
                save_versions(self._journal, [(path, old.version)], "before a command replaced it")
        else:
            before = old.version if old else None
            after = new.version if new else None
            step = Step(path, before, after, command=command.number)
            self._journal.add_steps(command.turn_id, [step])

    def record_change_inside(self, folder: str, gap: Gap, watched: set[int]) -> None:
        """Record a change somewhere in a skipped folder.

        Only an event tells of this, and an event has no time. So it counts only for the commands
        in `watched`, which started when this process had no events waiting.
        """
        suspects = [command for command in self._commands if command.number in watched]
        if suspects:
            command = self._choose(suspects, folder)
            self._note_change(command)
            self._omit(command, Omission(command.number, self._root / folder, gap, True))

    def _was_alive(self, command: RunningCommand, moment: int) -> bool:
        killed_at = self._killed_at.get(command.number)
        return killed_at is None or moment <= killed_at

    def _choose(self, suspects: list[RunningCommand], name: str) -> RunningCommand:
        """Prefer the command that names the file, then its folder, then the latest to start.

        The system does not say which process wrote a file. Where commands of different turns
        are equally likely, the chosen turn is marked so that its undo can say so.
        """
        if len(suspects) == 1:
            return suspects[0]
        *folders, file = name.split("/")
        likeliest = (
            [command for command in suspects if file in command.words]
            or [command for command in suspects if not command.words.isdisjoint(folders)]
            or suspects
        )
        chosen = likeliest[-1]
        if any(command.turn_id != chosen.turn_id for command in likeliest):
            self._journal.mark(chosen.turn_id, "shared", [str(self._root / name)])
        return chosen

    def _record_after_crash(self, name: str, old: SnapshotEntry | None) -> None:
        """The killed command may have changed this file too, before somebody else did."""
        if old is None or old.is_folder:
            return
        command = self._commands[-1]
        path = self._root / name
        self._note_change(command)
        self._omit(command, Omission(command.number, path, Gap.AFTER_CRASH))
        save_versions(self._journal, [(path, old.version)], "before a command that was cut short")

    def _omit(self, command: RunningCommand, omission: Omission) -> None:
        add_omission(self._journal, command.turn_id, omission)

    def _note_change(self, command: RunningCommand) -> None:
        if command.turn_id not in self._noted_turns:
            self._noted_turns.add(command.turn_id)
            moment = self._killed_at.get(command.number) or time.time_ns()
            self._journal.note_change(command.turn_id, at=moment)


def _is_unchanged(old: SnapshotEntry | None, new: SnapshotEntry | None) -> bool:
    if old is None or new is None:
        return old is new
    if old.gap is Gap.REPOSITORY and new.gap is Gap.REPOSITORY:
        return True
    if new.gap is Gap.UNREADABLE and not old.gap:
        return False
    if old.gap or new.gap:
        return old.identity == new.identity
    return old.version == new.version
