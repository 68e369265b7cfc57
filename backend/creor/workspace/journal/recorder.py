"""Records in the journal what the agent's edits and commands do to the workspace."""

import json
import stat
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from creor.protocol.base import CreorError
from creor.workspace.journal import uncovered
from creor.workspace.journal.capturing import COARSE_CLOCK_NANOSECONDS
from creor.workspace.journal.coverage import Gap
from creor.workspace.journal.following_head import without_followed_changes
from creor.workspace.journal.head_notes import HeadMoves
from creor.workspace.journal.omissions import Omission, add_omission, excuse_renames, omissions_of
from creor.workspace.journal.renames import with_renames
from creor.workspace.journal.repositories import HeadPosition, Repository
from creor.workspace.journal.running_commands import (
    Lease,
    RunningCommand,
    add_command,
    remove_command,
    running_commands,
    start_command,
)
from creor.workspace.journal.snapshot import Snapshot, WorkspaceTooLarge
from creor.workspace.journal.store import Journal, JournalTurn, Step, joined

_FINE_CLOCK_NANOSECONDS = 20_000_000
_GAPS_TO_WARN_OF = (Gap.TOO_LARGE, Gap.NO_SPACE, Gap.UNREADABLE, Gap.LARGE_FOLDER)


@dataclass(frozen=True)
class Recording:
    """A command that is being recorded. Its lease must get a heartbeat while it runs."""

    number: int
    lease: Lease


@dataclass(frozen=True)
class CommandChanges:
    """What a command did, for its tile. The steps include files that only followed HEAD."""

    steps: list[Step] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)


class Recorder:
    """Serves the workspace or one worktree. Its methods block, so call them in a worker thread."""

    def __init__(self, root: Path, store: Journal, state_folder: Path) -> None:
        self.snapshot = Snapshot(root, store, state_folder)
        self._root = root
        self._store = store
        self._state_folder = state_folder

    def rescan(self) -> None:
        """Look at every file, as each turn does while the model thinks."""
        self.settle_interrupted()
        self.snapshot.rescan()

    def bring_up_to_date(self) -> None:
        self.settle_interrupted()
        self.snapshot.update()

    def record_edit(self, turn: JournalTurn, steps: list[Step]) -> None:
        """Record an edit that has landed, as steps of its turn."""
        position = self._git_position()
        with self._store.transaction():
            self._store.record(turn, steps)
            self._store.set_git_position(turn.id, position)

    def begin(self, turn: JournalTurn, text: str) -> Recording:
        """Call this just before a command starts. If it fails, undo does not cover the command."""
        self.settle_interrupted()
        lease = Lease(self._store)
        try:
            lease.acquire()
            number = add_command(self._store, turn, root=self._root, text=text, lease=lease)
            self.snapshot.update()
            positions = {str(each.top): each.position() for each in self._repositories()}
            lease.beat()
            start_command(self._store, number, json.dumps(positions))
        except BaseException:
            lease.remove()
            raise
        self.snapshot.own_commands.add(number)
        return Recording(number, lease)

    def finish(self, recording: Recording) -> CommandChanges:
        """If this fails, the command is settled later, like one whose process was killed."""
        try:
            recording.lease.beat()
            self.snapshot.update()
            changes = CommandChanges()
            for command in running_commands(self._store):
                if command.number == recording.number:
                    changes = self._conclude(command)
        finally:
            self.snapshot.own_commands.discard(recording.number)
            recording.lease.release()
        recording.lease.remove()
        return changes

    def settle_interrupted(self) -> None:
        """Finish the records that a killed process, or a full disk, has left open."""
        uncovered.take_up_notes(self._store)
        leases = {}
        for command in running_commands(self._store):
            lease = Lease(self._store, command.lease)
            if lease.acquire():
                leases[command.number] = lease
        if not leases:
            return
        try:
            # A command may have ended in the usual way just before its lease was taken.
            killed = [each for each in running_commands(self._store) if each.number in leases]
            for root in {command.root for command in killed}:
                self._settle(root, [command for command in killed if command.root == root])
        finally:
            for lease in leases.values():
                lease.release()
        for lease in leases.values():
            lease.remove()

    def gaps(self) -> list[Omission]:
        """Return the files and folders that a command could destroy beyond undo."""
        entries = self.snapshot.entries.with_gap(_GAPS_TO_WARN_OF)
        return [
            Omission(0, self._root / name, entry.gap)
            for name, entry in entries.items()
            if entry.gap
        ]

    def close(self) -> None:
        self.snapshot.close()

    def _settle(self, root: Path, killed: list[RunningCommand]) -> None:
        if root != self._root:
            with closing(Recorder(root, self._store, self._state_folder)) as other:
                other._settle(root, killed)
            return
        started = [command for command in killed if command.started_at and root.is_dir()]
        try:
            if started:
                self.snapshot.update(killed=started)
        except WorkspaceTooLarge as error:
            for command in started:
                uncovered.note_command(
                    self._store, JournalTurn(command.turn_id, "", ""), str(error)
                )
        for command in killed:
            if command in started:
                self._conclude(command)
            else:
                remove_command(self._store, command)

    def _conclude(self, command: RunningCommand) -> CommandChanges:
        recorded = self._store.steps_of_command(command.number)
        steps = joined(recorded)
        for_undo = steps
        head_moves = []
        for moved in self._head_moves(command):
            repository = self.snapshot.repositories.at(moved.top)
            earlier = for_undo
            # If git cannot show the commits, the files count as the command's own changes.
            with suppress(CreorError, OSError):
                for_undo = without_followed_changes(self._store, repository, moved.moves, earlier)
            head_moves.append(moved._replace(took_files_along=for_undo != earlier))
        for_undo = with_renames(self._store, for_undo)
        moved_in = [step for step in for_undo if _was_moved_in(step, command)]
        position = self._git_position()
        with self._store.transaction():
            self._store.replace_steps(recorded, list(set(for_undo).difference(moved_in)))
            for step in moved_in:
                omission = Omission(command.number, step.path, Gap.MOVED_IN)
                add_omission(self._store, command.turn_id, omission)
            excuse_renames(self._store, command.turn_id, command.number)
            if head_moves:
                self._store.mark(command.turn_id, "head", [each.to_json() for each in head_moves])
                self._store.note_change(command.turn_id, at=command.started_at)
            self._store.set_git_position(command.turn_id, position)
            omissions = omissions_of(self._store, command.turn_id, command.number)
            remove_command(self._store, command)
        shown = with_renames(self._store, steps) if head_moves else for_undo
        return CommandChanges(shown, omissions)

    def _head_moves(self, command: RunningCommand) -> list[HeadMoves]:
        starts = json.loads(command.git_positions or "{}")
        found = []
        for repository in self._repositories():
            start = HeadPosition(*starts.get(str(repository.top), ()))
            end = repository.position()
            moves = repository.moves(start, end)
            if moves and end.commit:
                found.append(HeadMoves(command.number, repository.top, start, end, moves))
        return found

    def _git_position(self) -> str | None:
        """Return where HEAD stands in the repository around the root, in its stored form."""
        repository = self.snapshot.repositories.around(self._root)
        if repository is None:
            return None
        return json.dumps([str(repository.top), repository.position()])

    def _repositories(self) -> list[Repository]:
        repositories = self.snapshot.repositories
        found = [repositories.around(self._root)]
        for name in self.snapshot.entries.with_gap([Gap.REPOSITORY]):
            if name.endswith("/.git"):
                found.append(repositories.at((self._root / name).parent))
        return [repository for repository in found if repository]


def _was_moved_in(step: Step, command: RunningCommand) -> bool:
    """A new file that is older than the command came from a place that undo does not cover."""
    if step.before is not None or command.started_at is None:
        return False
    try:
        status = step.path.lstat()
    except OSError:
        return False
    has_fine_clock = status.st_mtime_ns % 10**9 != 0
    margin = _FINE_CLOCK_NANOSECONDS if has_fine_clock else COARSE_CLOCK_NANOSECONDS
    return stat.S_ISREG(status.st_mode) and status.st_mtime_ns < command.started_at - margin
