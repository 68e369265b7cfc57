"""One workspace folder in an editor: its project, chats, approvals and schedules."""

import asyncio
from functools import partial
from pathlib import Path

from creor.agent.scheduling.scheduler import Scheduler
from creor.agent.state.project import Project
from creor.lsp.approvals.manager import ApprovalManager
from creor.lsp.approvals.marks import ReviewMarks
from creor.lsp.client.notifications import notify
from creor.lsp.client.progress import IndexProgress
from creor.lsp.client.window import Window
from creor.lsp.handlers.chats import Chats
from creor.lsp.handlers.config_watch import ConfigWatch
from creor.lsp.handlers.mentions import MentionRequests
from creor.lsp.handlers.models import ModelRequests
from creor.lsp.handlers.overview import OverviewRequests
from creor.lsp.handlers.plain_chats import PlainChats
from creor.lsp.handlers.stored_sessions import StoredSessionRequests
from creor.lsp.handlers.undo import UndoRequests
from creor.lsp.plain.landed_marks import LandedMarks


class Folder:
    """Wires a project to the editor. Its public attributes handle the editor's requests."""

    def __init__(self, window: Window, root: Path, uri: str) -> None:
        connection = window.connection
        project = Project(
            root,
            window.home,
            buffers=window.documents.buffers,
            editor=window.documents,
            editor_intel=window.intel,
            editor_models=window.editor_models,
        )
        project.intelligence.index.on_progress = IndexProgress(connection).report
        self.project = project
        self.approvals = ApprovalManager(window, project.workspace)
        self.marks = ReviewMarks(window, self.approvals, root)
        self.approvals.on_review_change = self.marks.update
        self.models = ModelRequests(window, project)
        self.landed = LandedMarks(connection, project)
        self.chats = Chats(window=window, project=project, approvals=self.approvals, folder_uri=uri)
        self.chats.on_plain_event = self.landed.follow
        self.plain_chats = PlainChats(window, project.sessions, self.chats)
        self.undo = UndoRequests(window, project, self.chats, on_change=self.landed.update_soon)
        self.overview = OverviewRequests(project, self.chats)
        self.stored = StoredSessionRequests(project, self.chats)
        self.mentions = MentionRequests(project)
        self._connection = connection
        self._config_watch = ConfigWatch(window, project.live_config, uri)
        scheduler = Scheduler(project, lambda: window.model_choice, partial(notify, connection))
        self._scheduling = connection.spawn(scheduler.run())

    def has_session(self, session_id: str) -> bool:
        return self.chats.is_open(session_id) or self.project.sessions.has(session_id)

    async def has_turn(self, turn_id: str) -> bool:
        # A snapshot or another process may hold the journal's lock for seconds.
        turns = await asyncio.to_thread(self.project.journal.turns)
        return any(turn.id == turn_id for turn in turns)

    async def recover(self) -> None:
        """Roll back an edit that a crash left half written, and tell the user."""
        if restored := await self.project.lander.recover():
            names = ", ".join(map(self.project.workspace.display, restored))
            self._connection.show_message(
                f"A crash cut an edit short, so Creor took it back in: {names}."
            )

    async def close(self) -> None:
        self._config_watch.close()
        self._scheduling.cancel()
        self.landed.close()
        self.undo.withdraw_offer()
        await asyncio.gather(self.chats.close_all(), asyncio.wait([self._scheduling]))
        await self.project.close()
