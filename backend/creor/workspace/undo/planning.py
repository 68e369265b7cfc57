"""Decides which files an undo or a redo changes, and which it leaves as they are."""

import json
import os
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
from creor.workspace.journal.coverage import Coverage, Gap
from creor.workspace.journal.following_head import followed_since
from creor.workspace.journal.omissions import omissions_of
from creor.workspace.journal.repositories import HeadPosition, Repositories, Repository
from creor.workspace.journal.store import Journal, JournalTurn, Step, joined
from creor.workspace.landing.lander import Lander
from creor.workspace.undo.replaying import FileHistory, file_histories, readable, replay

POSSIBLE_COPY = "These may be copies of what undo cannot restore, so they stay"
FOLLOWED_HEAD = "These have followed git's HEAD since the turn, so they stay as they are"
NOT_THERE = "The turn's changes are not in these files now, perhaps because of a stash"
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
        journal: Journal,
        lander: Lander,
        repositories: Repositories,
        turns: list[JournalTurn],
    ) -> None:
        self._workspace = workspace
        self._journal = journal
        self._lander = lander
        self._repositories = repositories
        self._turns = turns

    def plan(self, *, undo: bool) -> UndoPlan:
        steps = [
            step for turn in self._turns for step in self._journal.steps(turn.id, undone=not undo)
        ]
        histories = file_histories(steps)
        followed = self._followed_head(histories) if undo else set()
        plan = UndoPlan()
        for history in histories:
            if not followed.isdisjoint(history.paths):
                plan.spared[FOLLOWED_HEAD].append(history.path)
            else:
                self._add(plan, history, undo=undo)
        self._move_obstructed_to_conflicts(plan)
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
            changes = replay(self._workspace, self._journal, history, undo=undo)
            for change in changes:
                self._lander.refuse_to_write_beneath_unsaved_text(change)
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
            elif undo and _is_absent(history, changes):
                plan.spared[NOT_THERE].append(history.path)
            else:
                plan.replayed[history] = changes

    def _move_obstructed_to_conflicts(self, plan: UndoPlan) -> None:
        """What cannot be written must be skippable, or it would bar every earlier turn."""
        while True:
            planned = {change.path: change for change in plan.changes}
            obstructed = {
                history: reason
                for history, changes in plan.replayed.items()
                for change in changes
                if change.alters and (reason := _obstacle(change, planned))
            }
            if not obstructed:
                return
            for history, reason in obstructed.items():
                del plan.replayed[history]
                name = self._workspace.display(history.path)
                plan.conflicts.append(Conflict(path=name, reason=reason))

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
        expected = self._journal.get(step.after if undo else step.before)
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
            losses = [each for each in omissions_of(self._journal, turn.id) if each.is_loss]
            if not losses:
                continue
            # A build rewrites its output as a matter of course, so only its own command counts.
            builds = {loss.command for loss in losses if loss.gap is Gap.BUILD_FOLDER}
            others = [loss.command for loss in losses if loss.gap is not Gap.BUILD_FOLDER]
            last_command = max(others, default=0)
            for step in self._journal.steps(turn.id):
                if step.before is not None or step.is_about_a_folder or not step.command:
                    continue
                if step.command <= last_command or step.command in builds:
                    creations.add(step)
        return creations

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self._workspace.root, self._journal.folder)


def _is_absent(history: FileHistory, changes: ChangeSet) -> bool:
    """Such steps stay in the turn, so that they can be undone if the change comes back."""
    if history.is_about_a_folder or any(step.take_back for step in history.steps):
        return False
    steps = joined(history.steps)
    is_round_trip = not steps or steps[0].before == steps[-1].after
    return not is_round_trip and not any(change.alters for change in changes)


def _obstacle(change: FileChange, planned: dict[Path, FileChange]) -> str | None:
    """Return why a change could not be written along with the other planned ones."""
    path = change.path
    before = change.before
    after = change.after
    if before and before.kind == "folder" and after and after.kind != "folder":
        inside = (planned.get(entry) for entry in path.rglob("*"))
        if any(other is None or other.after is not None for other in inside):
            return "It is a folder now, and holds files that would be lost."
    if before and after and before.kind == after.kind:
        is_read_only = before.mode == after.mode and not os.access(path, os.W_OK)
        return "It is read-only." if before.kind == "file" and is_read_only else None
    folder = next(each for each in path.parents if each in planned or os.path.lexists(each))
    if folder in planned:
        return None
    if not folder.is_dir() or folder.is_symlink():
        return "Something that is no folder has taken the place of its folder."
    return None if os.access(folder, os.W_OK) else "Its folder is read-only."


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
