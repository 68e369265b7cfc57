"""The sessions that an editor has open in one folder."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial

from creor.agent.context.user_message import UserMessage, pasted_image
from creor.agent.session import Answered, Options, Session, Steered, resumed_settings
from creor.agent.slash.grants import remaining_grants
from creor.agent.slash.registry import available_commands, built_in_commands
from creor.agent.state.permissions import Trust
from creor.agent.state.project import Project
from creor.lsp.approvals.pending import Approvals
from creor.lsp.approvals.restored_reviews import RestoredReviews
from creor.lsp.approvals.session_asker import SessionAsker
from creor.lsp.client.notifications import notify
from creor.lsp.client.window import Window
from creor.lsp.plain.turn_view import PlainView
from creor.lsp.rpc import wire
from creor.protocol.base import ConfigError
from creor.protocol.events import Event, Notification
from creor.protocol.host import Host
from creor.protocol.settings import DEFAULT_SANDBOX, MEANINGS
from creor.sessions.log import SessionLog
from creor.workspace.files.positions import path_of


class Chats:
    def __init__(self, window: Window, project: Project, approvals: Approvals, uri: str) -> None:
        self.sessions: dict[str, Session] = {}
        self.views: dict[str, PlainView] = {}
        self._askers: dict[str, SessionAsker] = {}
        self._restored: dict[str, RestoredReviews] = {}
        self._window, self._project, self._approvals, self._uri = window, project, approvals, uri
        self._connection, self._client = window.connection, window.client

    @property
    def is_running(self) -> bool:
        return any(session.is_running for session in self.sessions.values())

    def chat(
        self, arguments: wire.ChatArguments
    ) -> dict[str, object] | Awaitable[dict[str, object]]:
        session = self.session(arguments.session_id)
        answer: dict[str, object] = {"sessionId": session.log.id}

        def replied(reply: str) -> dict[str, object]:
            if not self._client.events:
                self.views[session.log.id].say(reply)
            return answer | {"reply": reply}

        async def later(answered: Answered) -> dict[str, object]:
            return replied(await answered.text())

        message = self._message(arguments, session.log)
        submitted = session.submit(
            message, partial(self._approvals.answer_in_words, session.log.id)
        )
        if isinstance(submitted, Answered):
            is_ready = isinstance(submitted.answer, str)
            return replied(str(submitted.answer)) if is_ready else later(submitted)
        if isinstance(submitted, Steered):
            return answer | {"steered": True}
        self._connection.spawn(submitted.turn)
        return answer

    def session(self, session_id: str | None) -> Session:
        if session_id in self.sessions:
            return self.sessions[session_id]
        stored = self._project.sessions
        return self._adopt(stored.open(session_id) if session_id else stored.create())

    async def opened(self, session_id: str | None) -> Session:
        """As `session`, with a long log read in a thread."""
        if session_id and session_id not in self.sessions:
            log = await asyncio.to_thread(self._project.sessions.open, session_id)
            await asyncio.to_thread(getattr, log, "conversation")
            return self.sessions.get(session_id) or self._adopt(log)
        return self.session(session_id)

    def offer_stored_reviews(self, session: Session) -> None:
        if restored := self._restored.get(session.log.id):
            restored.offer()

    def cancel(self, session_id: str | None) -> None:
        for each_id, session in self.sessions.items():
            if session_id in (None, each_id):
                session.cancel()

    def cancel_progress(self, token: int | str) -> None:
        for session_id, view in self.views.items():
            if view.progress and view.progress.token == token:
                self.cancel(session_id)

    async def settings(self, params: wire.SettingsParams) -> wire.SessionSettings:
        session = await self.opened(params.session_id)
        self.offer_stored_reviews(session)
        if params.settings:
            session.permissions.change(params.settings)
        support = await self._project.sandbox_support()
        settings, configured = session.permissions.settings, DEFAULT_SANDBOX
        effort, commands = (
            settings.effort or self._window.model_choice.effort,
            built_in_commands(),
        )
        with suppress(ConfigError):  # the turn reports that
            config = self._project.config()
            configured, effort = config.sandbox_mode, effort or config.effort
            commands = await available_commands(self._project)
        return wire.SessionSettings(
            session_id=session.log.id,
            folder=self._uri,
            settings=settings,
            sandbox=settings.sandbox_in_force(configured),
            sandbox_problem=support.problem,
            effort=effort,
            meanings=MEANINGS,
            commands=commands,
        )

    async def grants(self, params: wire.GrantsParams) -> wire.Grants:
        session = self.sessions.get(params.session_id or "")
        left = remaining_grants(
            self._project, session.permissions if session else None, params.revoke
        )
        return wire.Grants(
            grants=[
                wire.ListedGrant(id=each.id, scope=scope, tool=each.tool, text=each.describe())
                for scope, each in left
            ]
        )

    async def close(self, params: wire.SessionParams) -> None:
        self.views.pop(params.session_id, None)
        if session := self.sessions.pop(params.session_id, None):
            await self._close(session)

    async def close_all(self) -> None:
        sessions = list(self.sessions.values())
        self.sessions.clear()
        await asyncio.gather(*map(self._close, sessions))

    async def _close(self, session: Session) -> None:
        """A review that waits stays stored, and comes back when the chat is opened again."""
        self._askers.pop(session.log.id).keep_reviews()
        await asyncio.gather(self._restored.pop(session.log.id).close(), session.close())

    def _adopt(self, log: SessionLog) -> Session:
        def send(event: Event) -> None:
            self._connection.tell("creor/event", wire.EventParams(session_id=log.id, event=event))

        def show(event: Event) -> None:
            if type(event) is Notification:
                notify(self._connection, event)
            (send if self._client.events else view.show)(event)

        view = self.views[log.id] = PlainView(self._connection)
        asker = self._askers[log.id] = SessionAsker(
            log.id,
            connection=self._connection,
            approvals=self._approvals,
            stored=self._project.sessions.reviews(log.id),
        )
        host = Host(show, asker, can_mask=self._client.cards)
        options = Options(
            resumed_settings(log),
            Trust(by_editor=self._uri in self._window.trusted_folders),
            model=lambda: self._window.model_choice,
        )
        session = self.sessions[log.id] = Session(self._project, log, host, options)
        self._restored[log.id] = RestoredReviews(
            session, connection=self._connection, approvals=self._approvals, show=show
        )
        return session

    def _message(self, arguments: wire.ChatArguments, log: SessionLog) -> UserMessage:
        problems = None
        if arguments.problems is not None:
            problems = {
                path: [each.model_dump() for each in found]
                for uri, found in arguments.problems.items()
                if (path := path_of(uri))
            }
        return UserMessage(
            arguments.prompt,
            self._window.documents.focus(arguments.uri, arguments.range) if arguments.uri else None,
            [pasted_image(each) for each in arguments.images],
            log.all_prompts.get(arguments.resends or ""),
            problems,
            arguments.terminal,
        )
