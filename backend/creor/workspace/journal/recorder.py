"""Records in the journal what the agent's edits and commands do to the workspace."""

import json
import stat
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from creor.protocol.base import CreorError
from creor.workspace.index.tree_index import TreeIndex, settling_nanoseconds
from creor.workspace.journal import uncovered
from creor.workspace.journal.coverage import Gap
from creor.workspace.journal.following_head import without_followed_changes
from creor.workspace.journal.head_notes import HeadMoves, git_command
from creor.workspace.journal.lost_references import describe_lost_references
from creor.workspace.journal.omissions import Omission, add_omission, excuse_renames, omissions_of
from creor.workspace.journal.renames import with_renames
from creor.workspace.journal.repositories import HeadPosition, References, Repository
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

    def __init__(
        self, root: Path, journal: Journal, state_folder: Path, index: TreeIndex | None = None
    ) -> None:
        self.snapshot = Snapshot(root, journal, state_folder, index or TreeIndex(str(root)))
        self._root = root
        self._journal = journal
        self._state_folder = state_folder

    def rescan(self) -> None:
        """Look at every file, as each turn does while the model thinks."""
        self.settle_interrupted()
        self.snapshot.rescan()
        for repository in self._repositories():  # The first edit or command needs these answers.
            repository.position()
            repository.references()

    def bring_up_to_date(self) -> None:
        self.settle_interrupted()
        self.snapshot.update()

    def record_edit(self, turn: JournalTurn, steps: list[Step]) -> None:
        """Record an edit that has landed, as steps of its turn."""
        position = self._git_position()
        with self._journal.transaction():
            self._journal.record(turn, steps)
            self._journal.set_git_position(turn.id, position)

    def begin(self, turn: JournalTurn, text: str) -> Recording:
        """Call this just before a command starts. If it fails, undo does not cover the command."""
        self.settle_interrupted()
        lease = Lease(self._journal)
        try:
            lease.acquire()
            number = add_command(self._journal, turn, root=self._root, text=text, lease=lease)
            self.snapshot.update()
            positions = {
                str(each.top): (each.position(), each.references()) for each in self._repositories()
            }
            lease.beat()
            start_command(self._journal, number, json.dumps(positions))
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
            for command in running_commands(self._journal):
                if command.number == recording.number:
                    changes = self._conclude(command)
        finally:
            self.snapshot.own_commands.discard(recording.number)
            recording.lease.release()
        recording.lease.remove()
        return changes

    def changes_so_far(self, recording: Recording) -> CommandChanges:
        """Return what a command has changed, while its record stays open."""
        self.snapshot.update()
        for command in running_commands(self._journal):
            if command.number == recording.number:
                steps = joined(self._journal.steps_of_command(command.number))
                omissions = omissions_of(self._journal, command.turn_id, command.number)
                return CommandChanges(steps, omissions)
        raise CreorError("Undo has lost its record of the command.")

    def settle_interrupted(self) -> None:
        """Finish the records that a killed process, or a full disk, has left open."""
        uncovered.take_up_notes(self._journal)
        leases = {}
        for command in running_commands(self._journal):
            lease = Lease(self._journal, command.lease)
            if lease.acquire():
                leases[command.number] = lease
        if not leases:
            return
        try:
            # A command may have ended in the usual way just before its lease was taken.
            killed = [each for each in running_commands(self._journal) if each.number in leases]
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
            with closing(Recorder(root, self._journal, self._state_folder)) as other:
                other._settle(root, killed)
            return
        started = [command for command in killed if command.started_at and root.is_dir()]
        try:
            if started:
                self.snapshot.update(killed=started)
        except WorkspaceTooLarge as error:
            for command in started:
                uncovered.note_command(
                    self._journal, JournalTurn(command.turn_id, "", ""), str(error)
                )
        for command in killed:
            if command in started:
                self._conclude(command, was_killed=True)
            else:
                remove_command(self._journal, command)

    def _conclude(self, command: RunningCommand, *, was_killed: bool = False) -> CommandChanges:
        recorded = self._journal.steps_of_command(command.number)
        steps = joined(recorded)
        for_undo = steps
        head_moves = []
        reference_notes = []
        for repository in self._repositories():
            moved, references = _git_since_start(command, repository)
            # After a kill, it is more likely that the user has changed the branches.
            if not was_killed:
                git = git_command(repository, self._root)
                now = repository.references()
                reference_notes += describe_lost_references(references, now, moved.moves, git)
            if moved.moves and moved.end.commit:
                remaining = self._without_followed(command, moved, for_undo)
                head_moves.append(
                    moved._replace(took_files_along=remaining != for_undo, was_killed=was_killed)
                )
                for_undo = remaining
        for_undo = with_renames(self._journal, for_undo)
        # A file whose content was in the workspace before has only been moved within it.
        known = {step.before for step in steps}
        moved_in = [
            step for step in for_undo if step.after not in known and _was_moved_in(step, command)
        ]
        position = self._git_position()
        with self._journal.transaction():
            self._journal.replace_steps(recorded, list(set(for_undo).difference(moved_in)))
            for step in moved_in:
                omission = Omission(command.number, step.path, Gap.MOVED_IN)
                add_omission(self._journal, command.turn_id, omission)
            excuse_renames(self._journal, command.turn_id, command.number)
            if head_moves or reference_notes:
                self._journal.mark(command.turn_id, "head", [each.to_json() for each in head_moves])
                self._journal.mark(command.turn_id, "refs", reference_notes)
                self._journal.note_change(command.turn_id, at=command.started_at)
            self._journal.set_git_position(command.turn_id, position)
            omissions = omissions_of(self._journal, command.turn_id, command.number)
            remove_command(self._journal, command)
        shown = with_renames(self._journal, steps) if head_moves else for_undo
        return CommandChanges(shown, omissions)

    def _without_followed(
        self, command: RunningCommand, moved: HeadMoves, steps: list[Step]
    ) -> list[Step]:
        recorded = sorted(map(HeadMoves.from_json, self._journal.marks(command.turn_id, "head")))
        earlier = [move for each in recorded if each.top == moved.top for move in each.moves]
        repository = self.snapshot.repositories.at(moved.top)
        try:
            return without_followed_changes(
                self._journal, repository, steps, moves=moved.moves, earlier=earlier
            )
        except (CreorError, OSError):
            return steps  # git cannot show the commits, so the files count as the command's own.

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


def _git_since_start(
    command: RunningCommand, repository: Repository
) -> tuple[HeadMoves, References]:
    """Return how HEAD has moved since the command started, and the references at that start."""
    start = HeadPosition()
    references = References({}, [])
    if stored := json.loads(command.git_positions or "{}").get(str(repository.top)):
        start = HeadPosition(*stored[0])
        references = References(*stored[1])
    end = repository.position()
    moves = repository.moves(start, end)
    return HeadMoves(command.number, repository.top, start, end, moves), references


def _was_moved_in(step: Step, command: RunningCommand) -> bool:
    """A new file that is older than the command came from a place that undo does not cover."""
    if step.before is not None or command.started_at is None:
        return False
    try:
        status = step.path.lstat()
    except OSError:
        return False
    margin = settling_nanoseconds(status)
    return stat.S_ISREG(status.st_mode) and status.st_mtime_ns < command.started_at - margin
