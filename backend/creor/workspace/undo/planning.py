"""Decides which files an undo or a redo changes, and which it leaves as they are."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import ChangeSet, Conflict, FileChange
from creor.workspace.changes.diffs import diff_of
from creor.workspace.changes.merging import MergeConflict
from creor.workspace.files.workspace import Workspace
from creor.workspace.journal.coverage import Coverage
from creor.workspace.journal.following_head import followed_since
from creor.workspace.journal.omissions import omissions_of
from creor.workspace.journal.repositories import HeadPosition, Repositories, Repository
from creor.workspace.journal.store import Journal, JournalTurn, Step, joined
from creor.workspace.landing.lander import Lander
from creor.workspace.undo.replaying import FileHistory, file_histories, readable, replay

POSSIBLE_COPY = "These may be copies of what undo cannot restore, so they stay"
FOLLOWED_HEAD = "These have followed git's HEAD since the turn, so they stay as they are"
IGNORED_AND_CHANGED = "These ignored files have changed again since, so they stay as they are"


@dataclass
class UndoPlan:
    replayed: dict[FileHistory, ChangeSet] = field(default_factory=dict)
    left: list[FileHistory] = field(default_factory=list)  # These are in conflict, or spared.
    conflicts: list[Conflict] = field(default_factory=list)
    # These files are left alone without stopping the rest. Each key is a reason.
    spared: defaultdict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))

    @property
    def changes(self) -> ChangeSet:
        return [change for changes in self.replayed.values() for change in changes if change.alters]

    @property
    def steps(self) -> list[Step]:
        return [step for history in self.replayed for step in history.steps]

    @property
    def versions_not_restored(self) -> list[tuple[Path, str]]:
        """Return what the left files held before the agent changed them."""
        steps = [step for history in self.left for step in joined(history.steps)]
        return [(step.moved_from or step.path, step.before) for step in steps if step.before]


class Planner:
    """Plans one undo or redo. Its methods block, so call them from a worker thread."""

    def __init__(
        self,
        *,
        workspace: Workspace,
        store: Journal,
        lander: Lander,
        repositories: Repositories,
        turns: list[JournalTurn],
    ) -> None:
        self._workspace = workspace
        self._store = store
        self._lander = lander
        self._repositories = repositories
        self._turns = turns

    def plan(self, *, undo: bool) -> UndoPlan:
        steps = [
            step for turn in self._turns for step in self._store.steps(turn.id, undone=not undo)
        ]
        histories = file_histories(steps)
        followed = self._followed_head(histories) if undo else set()
        plan = UndoPlan()
        for history in histories:
            if not followed.isdisjoint(history.paths):
                plan.spared[FOLLOWED_HEAD].append(history.path)
            else:
                self._add(plan, history, undo=undo)
        plan.left = [history for history in histories if history not in plan.replayed]
        _keep_folders_of_left_files(plan)
        return plan

    def would_delete_a_possible_copy(self, history: FileHistory, changes: ChangeSet) -> bool:
        """A file made by a command that destroyed something, or before one, may be its backup."""
        if not any(change.before and not change.after for change in changes):
            return False
        return not self._creations_up_to_a_loss.isdisjoint(history.steps)

    def _add(self, plan: UndoPlan, history: FileHistory, *, undo: bool) -> None:
        name = self._workspace.display(history.path)
        try:
            changes = replay(self._workspace, self._store, history, undo=undo)
            for change in changes:
                self._lander.refuse_to_remove_unsaved_work(change)
        except MergeConflict:
            if self._is_a_commands_ignored_file(history):
                plan.spared[IGNORED_AND_CHANGED].append(history.path)
            else:
                plan.conflicts.append(self._describe_conflict(history, undo=undo))
        except (CreorError, OSError) as error:
            plan.conflicts.append(Conflict(path=name, reason=describe_error(error)))
        else:
            if undo and self.would_delete_a_possible_copy(history, changes):
                plan.spared[POSSIBLE_COPY].append(history.path)
            else:
                plan.replayed[history] = changes

    def _is_a_commands_ignored_file(self, history: FileHistory) -> bool:
        """A log or a database changes whenever the program runs. That should not stop an undo."""
        root = self._workspace.root
        if not history.path.is_relative_to(root) or not all(s.command for s in history.steps):
            return False
        if self._repositories.is_tracked(history.path):
            return False
        return self._coverage.is_ignored(self._workspace.display(history.path))

    def _describe_conflict(self, history: FileHistory, *, undo: bool) -> Conflict:
        step = history.steps[-1] if undo else history.steps[0]
        path = step.path if undo else step.moved_from or step.path
        name = self._workspace.display(path)
        current = self._workspace.read(path)
        if current is None:
            return Conflict(path=name, reason="It was deleted since.")
        destination = step.moved_from if undo else step.path
        if step.moved_from and destination and self._workspace.read(destination):
            reason = f"Its other name, {self._workspace.display(destination)}, is in use again."
            return Conflict(path=name, reason=reason)
        expected = self._store.get(step.after if undo else step.before)
        since = diff_of(readable(FileChange(path, expected, current)), self._workspace.root)
        reason = "It was changed since, in the same lines."
        return Conflict(path=name, reason=reason, hunks=since.hunks)

    def _followed_head(self, histories: list[FileHistory]) -> set[Path]:
        latest = last_git_position(self._turns, self._repositories)
        if latest is None:
            return set()
        repository, position = latest
        if repository.position() == position:
            return set()
        current = {}
        for history in histories:
            with suppress(CreorError, OSError):
                current[history.path] = self._workspace.read(history.path)
        try:
            return followed_since(repository, position, current)
        except (CreorError, OSError):
            return set()  # The report still says that HEAD has moved.

    @cached_property
    def _creations_up_to_a_loss(self) -> set[Step]:
        creations = set()
        for turn in self._turns:
            losses = [each for each in omissions_of(self._store, turn.id) if each.is_loss]
            if not losses:
                continue
            last_command = max(loss.command for loss in losses)
            for step in self._store.steps(turn.id):
                makes_a_file = step.before is None and not step.is_about_a_folder
                if makes_a_file and step.command and step.command <= last_command:
                    creations.add(step)
        return creations

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self._workspace.root, self._store.folder)


def _keep_folders_of_left_files(plan: UndoPlan) -> None:
    """Such a folder cannot go now. It goes when the files in it are undone later."""
    needed = {folder for history in plan.left for folder in history.path.parents}
    for history, changes in list(plan.replayed.items()):
        if history.path in needed and history.is_about_a_folder and not changes[0].after:
            del plan.replayed[history]


def last_git_position(
    turns: list[JournalTurn], repositories: Repositories
) -> tuple[Repository, HeadPosition] | None:
    """Return where HEAD stood when the last of these turns last changed something."""
    for turn in reversed(turns):
        if turn.git_position:
            top, position = json.loads(turn.git_position)
            return repositories.at(Path(top)), HeadPosition(*position)
    return None
