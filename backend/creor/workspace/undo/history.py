"""Undoes and redoes whole turns."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from textwrap import shorten

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Rename, UndoReport
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace
from creor.workspace.journal.recorder import Recorder
from creor.workspace.journal.running_commands import running_commands
from creor.workspace.journal.saved_versions import save_versions
from creor.workspace.journal.store import Journal, JournalTurn, Step
from creor.workspace.landing.lander import Lander
from creor.workspace.undo.planning import Planner, UndoPlan
from creor.workspace.undo.replaying import as_rename
from creor.workspace.undo.reporting import RECOVER_HINT, TurnNotes, listing


def title_of(turn: JournalTurn) -> str:
    if not turn.prompt:
        return "a turn"
    return f"“{shorten(turn.prompt, 60)}”"


class History:
    def __init__(
        self, workspace: Workspace, journal: Journal, lander: Lander, recorder: Recorder
    ) -> None:
        self._workspace = workspace
        self._journal = journal
        self._lander = lander
        self._recorder = recorder
        self._repositories = recorder.snapshot.repositories

    def next_to_undo(self) -> JournalTurn | None:
        """Return the latest turn that has something left to undo. This blocks.

        A turn that was undone in part counts again once its conflicts are resolved.
        """
        self._recorder.settle_interrupted()
        for turn in reversed(self._journal.turns()):
            if not turn.undone_at:
                return turn
            if any(change.is_reviewable for change in self.planner([turn]).plan(undo=True).changes):
                return turn
        return None

    def next_to_redo(self) -> list[JournalTurn]:
        """Return the turns of the latest undo, unless the agent has changed something since."""
        turns = self._journal.turns()
        moment = max((turn.undone_at or 0 for turn in turns), default=0)
        if any(turn.changed_at > moment for turn in turns):
            return []
        return [turn for turn in turns if turn.undone_at == moment]

    def can_replay(self, turn: JournalTurn, *, undo: bool) -> bool:
        """Tell whether the turn, or a part of it, is still to be undone or redone. This blocks."""
        is_undone = bool(turn.undone_at)
        return is_undone != undo or bool(self._journal.steps(turn.id, undone=not undo))

    def planner(self, turns: list[JournalTurn]) -> Planner:
        return Planner(
            workspace=self._workspace,
            journal=self._journal,
            lander=self._lander,
            repositories=self._repositories,
            turns=turns,
        )

    def notes(self, turns: list[JournalTurn]) -> TurnNotes:
        return TurnNotes(self._workspace.root, self._journal, self._repositories, turns)

    async def replay(
        self, turns: list[JournalTurn], *, undo: bool, skip_conflicts: bool
    ) -> UndoReport:
        """Undo or redo turns as one change set. A conflict stops it, unless it is skipped."""
        await self._lander.recover()
        turn_ids = [turn.id for turn in turns]
        for command in await asyncio.to_thread(running_commands, self._journal):
            if command.turn_id in turn_ids:
                raise CreorError(
                    "A command of that turn is still running. Wait for it, or stop it."
                )
        plan = await asyncio.to_thread(self.planner(turns).plan, undo=undo)
        if plan.conflicts and not skip_conflicts:
            count = plural(len(plan.conflicts), "file")
            return UndoReport(
                done=False,
                turns=turn_ids,
                files=[],
                conflicts=plan.conflicts,
                left_out=await asyncio.to_thread(lambda: self.notes(turns).left_out()),
                message=f"Nothing was changed: {count} would lose later work.",
            )

        def mark_as_replayed(_: list[Step]) -> None:
            self._journal.set_undone(turn_ids, plan.steps, undone=undo)
            if undo:
                cause = f"before the agent changed it in {_name_of(turns)}"
                save_versions(self._journal, plan.versions_not_restored, cause)

        action = f"the {'undo' if undo else 'redo'} of {_name_of(turns)}"
        landed = await self.land(plan.changes, action, mark_as_replayed)
        return await asyncio.to_thread(self._report, turns, plan, landed, undo)

    async def land(
        self, changes: ChangeSet, action: str, record: Callable[[list[Step]], None]
    ) -> ChangeSet:
        """Land changes, and save every version that they delete or overwrite."""

        def save_and_record(steps: list[Step]) -> None:
            replaced = [(step.moved_from or step.path, step.before) for step in steps]
            save_versions(self._journal, replaced, f"before {action}")
            record(steps)

        return await self._lander.land(changes, save_and_record)

    def notes_on_unsaved(self, landed: ChangeSet) -> list[str]:
        """A change that reached only the editor must not pass for one on the disk. This blocks."""
        unsaved = set(self._lander.unsaved_edits()) & {change.path for change in landed}
        if not unsaved:
            return []
        names = listing(map(self._workspace.display, unsaved))
        return [f"Only the editor has the result for {names}. Save it to change the file on disk."]

    def _report(
        self, turns: list[JournalTurn], plan: UndoPlan, landed: ChangeSet, undo: bool
    ) -> UndoReport:
        name = self._workspace.display
        files = {change.path for change in landed if change.is_reviewable}
        renames = _renames(plan, files)
        turn_notes = self.notes(turns)
        notes = self.notes_on_unsaved(landed)
        left_out = set(turn_notes.left_out())
        for reason, paths in plan.spared.items():
            notes.append(f"{reason}: {listing(map(name, paths))}.")
            left_out.update(map(name, paths))
        if undo and plan.versions_not_restored:
            notes.append(f"{RECOVER_HINT} what the files that stay held before the turn.")
        if undo:
            notes += turn_notes.about_an_undo(landed)
        count = plural(len(files) - len(renames), "file")
        return UndoReport(
            done=True,
            turns=[turn.id for turn in turns],
            files=sorted(map(name, files)),
            renames=[Rename(old=name(old), new=name(new)) for old, new in renames],
            conflicts=plan.conflicts,
            left_out=sorted(left_out),
            notes=notes,
            message=f"{'Undid' if undo else 'Redid'} {_name_of(turns)}: {count} changed.",
        )


def _name_of(turns: list[JournalTurn]) -> str:
    return title_of(turns[0]) if len(turns) == 1 else plural(len(turns), "turn")


def _renames(plan: UndoPlan, landed: set[Path]) -> list[tuple[Path, Path]]:
    renames = filter(None, map(as_rename, plan.replayed.values()))
    return [
        (rename.moved_from, rename.path)
        for rename in renames
        if rename.moved_from in landed and rename.moved_from and rename.path in landed
    ]
