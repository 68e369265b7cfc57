"""Keeping and taking back a turn's changes from an editor."""

import asyncio
from pathlib import Path

from lsprotocol import types as lsp

from creor.agent.history import undoing
from creor.agent.state.project import Project
from creor.lsp.client.window import Window
from creor.lsp.rpc import wire
from creor.protocol.base import CreorError
from creor.protocol.changes import TurnChanges, UndoReport
from creor.util.tasks import run_uninterrupted
from creor.workspace.changes.diffs import hunks_text


class HistoryRequests:
    def __init__(self, window: Window, project: Project) -> None:
        self._window, self._connection, self._project = window, window.connection, project
        self._offer: asyncio.Future[None] | None = None

    def withdraw_offer(self) -> None:
        if self._offer:
            self._offer.cancel()

    async def changes(self, params: wire.TurnParams) -> TurnChanges:
        for turn in await undoing.recorded_turns(self._project):
            if turn.id == params.turn:
                return await asyncio.to_thread(self._project.changed_files.of_turn, turn)
        return TurnChanges(turn=params.turn, undone=False, files=[], file_count=0)

    async def changed_file(self, params: wire.TurnFileParams) -> wire.Texts:
        turn = await undoing.find_turn(self._project, params.turn)
        live_change = self._project.changed_files.live_change
        change = await asyncio.to_thread(live_change, turn, self._path(params.path))
        left, right = (side.text or "" if side else "" for side in (change.before, change.after))
        return wire.Texts(left=left, right=right)

    async def keep(self, params: wire.KeepParams) -> TurnChanges:
        turn = await undoing.find_turn(self._project, params.turn)
        path = self._path(params.path) if params.path else None
        await asyncio.to_thread(self._project.changed_files.keep, turn, path, params.hunk_id)
        return await self.changes(params)

    async def take_back(self, params: wire.TurnFileParams) -> TurnChanges:
        path = self._path(params.path)
        self._warn(await undoing.take_back(self._project, params.turn, path, params.hunk_id))
        return await self.changes(params)

    async def put_back(self, params: wire.PutBackParams) -> TurnChanges:
        report = await undoing.put_back(self._project, params.turn, params.id)
        self._warn(report.notes)
        return await self.changes(params)

    async def replay(self, params: wire.ReplayParams) -> UndoReport:
        return await undoing.replay(
            self._project, params.turn, undo=params.undo, skip_conflicts=params.skip_conflicts
        )

    async def rewind(self, params: wire.RewindParams) -> UndoReport:
        return await undoing.rewind(
            self._project,
            await asyncio.to_thread(self._project.sessions.open, params.session_id),
            params.turn,
            files=params.files,
            conversation=params.conversation,
            skip_conflicts=params.skip_conflicts,
        )

    async def replay_latest(self, *, undo: bool) -> UndoReport:
        """`creor.undo` and `creor.redo`, which speak to the user themselves."""
        report = await undoing.replay(self._project, None, undo=undo)
        self.withdraw_offer()
        if report.done:
            self._say_outcome(report)
        else:
            self._offer = self._connection.spawn(self._offer_the_rest(report, undo))
        return report

    async def _offer_the_rest(self, report: UndoReport, undo: bool) -> None:
        lines = [f"{c.path}: {c.reason}\n{hunks_text(c.hunks[:3])}" for c in report.conflicts[:5]]
        speaker, go_on = self._window.speaker(self._project.root), "Skip those files"
        text = "\n".join([f"{speaker}: {report.message}", *lines])
        if await self._window.prompts.choose(text, [go_on, "Cancel"], gives_way=True) == go_on:
            try:
                latest = await undoing.next_turns(self._project, undo=undo)
                if [turn.id for turn in latest] != report.turns:
                    raise CreorError("That turn is no longer the last one. Nothing was changed.")
                work = undoing.replay(self._project, None, undo=undo, skip_conflicts=True)
                self._say_outcome(await run_uninterrupted(work))
            except CreorError as error:
                self._connection.say(str(error), lsp.MessageType.Error)

    def _say_outcome(self, report: UndoReport) -> None:
        self._connection.say("\n".join([report.message, *report.notes]))

    def _warn(self, notes: list[str]) -> None:
        for note in notes:
            self._connection.say(note, lsp.MessageType.Warning)

    def _path(self, name: str) -> Path:
        return self._project.root / name
