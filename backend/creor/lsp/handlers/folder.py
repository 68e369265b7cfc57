"""One workspace folder in an editor: its project, chats, approvals and schedules."""

import asyncio
from functools import partial
from pathlib import Path

from creor.agent.scheduling.scheduler import Scheduler
from creor.agent.state.project import Project
from creor.lsp.approvals.marks import Marks
from creor.lsp.approvals.pending import Approvals
from creor.lsp.client.notifications import notify
from creor.lsp.client.progress import IndexProgress
from creor.lsp.client.window import Window
from creor.lsp.handlers.chats import Chats
from creor.lsp.handlers.config_watch import ConfigWatch
from creor.lsp.handlers.mentions import MentionRequests
from creor.lsp.handlers.models import ModelRequests
from creor.lsp.handlers.plain_chats import PlainChats
from creor.lsp.handlers.stored_sessions import StoredRequests
from creor.lsp.handlers.undo import HistoryRequests


class Folder:
    def __init__(self, window: Window, root: Path, uri: str) -> None:
        connection, documents = window.connection, window.documents
        self._connection = connection
        self.project = project = Project(
            root, window.home, documents.buffers, documents, window.intel, window.lent_models
        )
        project.intelligence.index.on_progress = IndexProgress(connection).report
        self.approvals = Approvals(window, project.workspace)
        self.marks = Marks(window, self.approvals, root)
        self.approvals.on_review_change = self.marks.update
        self.models = ModelRequests(window, project)
        self.chats = Chats(window, project, self.approvals, uri)
        self.plain = PlainChats(window, project.sessions, self.chats)
        self.history = HistoryRequests(window, project)
        self.stored = StoredRequests(project, self.chats)
        self.mentions = MentionRequests(project)
        self._config_watch = ConfigWatch(connection, project.live_config)
        scheduler = Scheduler(project, lambda: window.model_choice, partial(notify, connection))
        self._scheduling = connection.spawn(scheduler.run())

    def has_session(self, session_id: str) -> bool:
        return session_id in self.chats.sessions or self.project.sessions.has(session_id)

    def has_turn(self, turn_id: str) -> bool:
        return any(turn.id == turn_id for turn in self.project.journal.turns())

    async def recover(self) -> None:
        if restored := await self.project.lander.recover():
            names = ", ".join(map(self.project.workspace.display, restored))
            self._connection.say(f"A crash cut an edit short, so Creor took it back in: {names}.")

    async def close(self) -> None:
        self._config_watch.close()
        self._scheduling.cancel()
        self.history.withdraw_offer()
        await asyncio.gather(self.chats.close_all(), asyncio.wait([self._scheduling]))
        await self.project.close()
