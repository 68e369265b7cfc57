"""Handles the editor's requests to show, keep, undo and redo a turn's changes."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types as lsp

from creor.agent.drafting.session_drafts import SessionDrafts
from creor.agent.history import undoing
from creor.agent.state.project import Project
from creor.lsp.client.window import Window
from creor.lsp.handlers.chats import Chats
from creor.lsp.rpc import wire
from creor.protocol.base import CreorError
from creor.protocol.changes import Content, RewindPreview, TurnChanges, UndoReport
from creor.util.tasks import run_uninterrupted
from creor.util.text import plural
from creor.workspace.changes.diffs import hunks_text
from creor.workspace.journal.store import JournalTurn

_SKIP_CONFLICTS = "Skip those files"
_MAX_CONFLICTS_SHOWN = 5
_MAX_HUNKS_SHOWN = 3


class UndoRequests:
    def __init__(
        self, window: Window, project: Project, chats: Chats, *, on_change: Callable[[], None]
    ) -> None:
        self._chats = chats
        self._on_change = on_change
        self._window = window
        self._connection = window.connection
        self._project = project
        self._offer: asyncio.Future[None] | None = None

    def withdraw_offer(self) -> None:
        """Withdraw the prompt that offers to skip an undo's conflicts, if one is showing."""
        if self._offer:
            self._offer.cancel()

    async def changes(self, params: wire.TurnParams) -> TurnChanges:
        for turn in await undoing.recorded_turns(self._project):
            if turn.id == params.turn:
                return await asyncio.to_thread(self._project.changed_files.of_turn, turn)
        return TurnChanges(turn=params.turn, undone=False, files=[], file_count=0)

    async def changed_file(self, params: wire.TurnFileParams) -> wire.Texts:
        turn = await undoing.find_turn(self._project, params.turn)
        return await self._texts([turn], params.path)

    async def chat_changes(self, params: wire.SessionParams) -> wire.ChatChanges:
        turns = await self._turns_of(params.session_id)
        files = await asyncio.to_thread(self._project.changed_files.of_turns, turns)
        return wire.ChatChanges(files=files)

    async def chat_file(self, params: wire.ChatFileParams) -> wire.Texts:
        return await self._texts(await self._turns_of(params.session_id), params.path)

    async def keep(self, params: wire.KeepParams) -> TurnChanges:
        turn = await undoing.find_turn(self._project, params.turn)
        path = self._path(params.path) if params.path else None
        await asyncio.to_thread(self._project.changed_files.keep, turn, path, params.hunk_id)
        self._on_change()
        return await self.changes(params)

    async def take_back(self, params: wire.TurnFileParams) -> TurnChanges:
        path = self._path(params.path)
        notes = await undoing.take_back(self._project, params.turn, path, params.hunk_id)
        self._warn(notes)
        self._on_change()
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
        """A chat's draft goes back with it. It comes first, while the log still has the turn."""
        in_draft = None
        if params.files and (drafts := await self._drafts_of(params.session_id)):
            async with drafts.changing_own() as draft:
                in_draft = await draft.rewind(
                    params.session_id, params.turn, skip_conflicts=params.skip_conflicts
                )
            if not in_draft.done:
                return in_draft
        log = await asyncio.to_thread(self._project.sessions.open, params.session_id)
        report = await undoing.rewind(
            self._project,
            log,
            params.turn,
            files=params.files,
            conversation=params.conversation,
            skip_conflicts=params.skip_conflicts,
        )
        if not (in_draft and in_draft.files):
            return report
        note = (
            f"In the draft, {plural(len(in_draft.files), 'file')} went back. /redo restores that."
        )
        return report.model_copy(update={"notes": [*report.notes, note]})

    async def preview_rewind(self, params: wire.RewindPreviewParams) -> RewindPreview:
        log = await asyncio.to_thread(self._project.sessions.open, params.session_id)
        preview = await undoing.preview_rewind(self._project, log, params.turn)
        drafts = await self._drafts_of(params.session_id)
        if drafts is None:
            return preview
        in_draft = await (await drafts.turns.process()).preview_rewind(log.id, params.turn)
        files = [diff.model_copy(update={"note": "in the draft"}) for diff in in_draft.files]
        both = {"files": preview.files + files, "conflicts": preview.conflicts + in_draft.conflicts}
        return preview.model_copy(update=both)

    async def unrewind(self, params: wire.UnrewindParams) -> UndoReport:
        log = await asyncio.to_thread(self._project.sessions.open, params.session_id)
        return await undoing.unrewind(
            self._project, log, params.turns, skip_conflicts=params.skip_conflicts
        )

    async def replay_latest(self, *, undo: bool) -> UndoReport:
        """Run `creor.undo` or `creor.redo`. No plugin shows their result, so tell the user."""
        report = await undoing.replay(self._project, None, undo=undo)
        self.withdraw_offer()
        if report.done:
            self._say_outcome(report)
        else:
            self._offer = self._connection.spawn(self._offer_to_skip(report, undo=undo))
        return report

    async def _offer_to_skip(self, report: UndoReport, *, undo: bool) -> None:
        """Show the conflicts, and offer to go on without those files."""
        lines = [f"{self._window.prompt_prefix(self._project.root)}: {report.message}"]
        for conflict in report.conflicts[:_MAX_CONFLICTS_SHOWN]:
            lines.append(f"{conflict.path}: {conflict.reason}")
            lines.append(hunks_text(conflict.hunks[:_MAX_HUNKS_SHOWN]))
        titles = [_SKIP_CONFLICTS, "Cancel"]
        chosen = await self._window.prompts.choose("\n".join(lines), titles, gives_way=True)
        if chosen != _SKIP_CONFLICTS:
            return
        try:
            latest = await undoing.next_turns(self._project, undo=undo)
            if [turn.id for turn in latest] != report.turns:
                raise CreorError("That turn is no longer the last one. Nothing was changed.")
            work = undoing.replay(self._project, None, undo=undo, skip_conflicts=True)
            self._say_outcome(await run_uninterrupted(work))
        except CreorError as error:
            self._connection.show_message(str(error), lsp.MessageType.Error)

    async def _drafts_of(self, session_id: str) -> SessionDrafts | None:
        """Return None if the session has no draft."""
        if await asyncio.to_thread(self._project.drafts.of_session, session_id):
            return (await self._chats.load_session(session_id)).drafts
        return None

    async def _turns_of(self, session_id: str) -> list[JournalTurn]:
        if not self._project.sessions.has(session_id):  # A chat is stored from its first message.
            return []
        log = await asyncio.to_thread(self._project.sessions.open, session_id)
        return await undoing.turns_of(self._project, log)

    async def _texts(self, turns: list[JournalTurn], name: str) -> wire.Texts:
        live_change = self._project.changed_files.live_change
        change = await asyncio.to_thread(live_change, turns, self._path(name))
        return wire.Texts(left=_text_of(change.before), right=_text_of(change.after))

    def _say_outcome(self, report: UndoReport) -> None:
        self._on_change()
        self._connection.show_message("\n".join([report.message, *report.notes]))

    def _warn(self, notes: list[str]) -> None:
        for note in notes:
            self._connection.show_message(note, lsp.MessageType.Warning)

    def _path(self, name: str) -> Path:
        return self._project.root / name


def _text_of(content: Content | None) -> str:
    """Return "" for a file that is missing or is not text."""
    if content is None or content.text is None:
        return ""
    return content.text
