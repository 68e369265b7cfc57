"""The sessions that an editor has open in one folder."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from creor.agent.context.user_message import Excerpt, UserMessage, pasted_image
from creor.agent.session import Answered, Session, Steered
from creor.agent.slash.grants import remaining_grants
from creor.agent.slash.registry import available_commands, built_in_commands
from creor.agent.state.permissions import Permissions, Trust
from creor.agent.state.project import Project
from creor.agent.state.session_options import SessionOptions, resumed_settings
from creor.lsp.approvals.manager import ApprovalManager
from creor.lsp.approvals.restored_reviews import RestoredReviews
from creor.lsp.approvals.session_asker import SessionAsker
from creor.lsp.client.notifications import notify
from creor.lsp.client.window import Window
from creor.lsp.handlers.idle_chats import IdleChats
from creor.lsp.plain.turn_view import PlainView
from creor.lsp.rpc import wire
from creor.protocol.base import ConfigError, CreorError
from creor.protocol.events import Event, Notification
from creor.protocol.host import EditorDiagnostics, Host
from creor.protocol.settings import DEFAULT_SANDBOX, MEANINGS
from creor.providers.selection import ModelChoice
from creor.sessions.log import SessionLog
from creor.util.memory import give_back_memory
from creor.workspace.files.positions import path_of

ChatResult = dict[str, object]
_LET_GO_SECONDS = 0.1


@dataclass(frozen=True)
class _OpenChat:
    session: Session
    view: PlainView  # Only an editor with no chat of its own uses this.
    asker: SessionAsker
    restored_reviews: RestoredReviews

    async def close(self) -> None:
        """A review that waits stays stored, and comes back when the chat is opened again."""
        self.asker.keep_reviews()
        await asyncio.gather(self.restored_reviews.close(), self.session.close())


class Chats:
    def __init__(
        self, *, window: Window, project: Project, approvals: ApprovalManager, folder_uri: str
    ) -> None:
        # An editor with no chat of its own shows the events that go to this.
        self.on_plain_event: Callable[[Event], None] = lambda event: None
        self._window = window
        self._project = project
        self._approvals = approvals
        self._folder_uri = folder_uri
        self._connection = window.connection
        self._client = window.client
        self._open: dict[str, _OpenChat] = {}  # The keys are session IDs.
        self._idle = IdleChats(self._connection)

    @property
    def is_running(self) -> bool:
        return any(chat.session.is_running for chat in self._open.values())

    def is_open(self, session_id: str) -> bool:
        return session_id in self._open

    def permissions_of(self, session_id: str | None) -> Permissions | None:
        chat = self._open.get(session_id or "")
        return chat.session.permissions if chat else None

    def view_of(self, session_id: str) -> PlainView:
        return self._open[session_id].view

    def submit(self, arguments: wire.ChatArguments) -> ChatResult | Awaitable[ChatResult]:
        """Send the user's message to its session, and return the result of `creor.chat`.

        This is not a coroutine, so that the editor has the session's ID before its first event.
        Only a slash command that takes time gives an awaitable.
        """
        session = self.open_session(arguments.session_id)
        session_id = session.log.id
        view = self.view_of(session_id)

        def with_reply(reply: str) -> ChatResult:
            if reply and not self._client.events:
                view.show_message(reply)
            return {"sessionId": session_id, "reply": reply}

        async def with_awaited_reply(answered: Answered) -> ChatResult:
            return with_reply(await answered.text())

        message = self._user_message(arguments, session.log)
        check = partial(self._approvals.check_message_may_be_sent, session_id)
        submitted = session.submit(message, before_steering=check)
        if isinstance(submitted, Answered):
            if isinstance(submitted.answer, str):
                return with_reply(submitted.answer)
            return with_awaited_reply(submitted)
        if isinstance(submitted, Steered):
            self._approvals.set_aside(session_id, message.text)
            return {"sessionId": session_id, "steered": True}
        self._adopt_default_effort(session)
        self._connection.spawn(submitted.turn)
        return {"sessionId": session_id}

    def open_session(self, session_id: str | None) -> Session:
        """Return the session, opening it if need be. With no ID, begin a new one."""
        if not session_id:
            return self._add_session(self._project.sessions.create())
        if session_id in self._open:
            self._idle.note_use(self._open[session_id].session)
            return self._open[session_id].session
        return self._add_session(self._project.sessions.open(session_id))

    async def load_session(self, session_id: str | None) -> Session:
        """Do what `open_session` does, but read the log in a thread, since it may be long."""
        if session_id and session_id not in self._open:
            log = await asyncio.to_thread(self._project.sessions.open, session_id)
            await asyncio.to_thread(lambda: log.conversation)  # The log caches this.
            if session_id not in self._open:  # Another request may have opened it meanwhile.
                return self._add_session(log)
        return self.open_session(session_id)

    async def fork(self, session_id: str, *, before_turn: str | None) -> str:
        """Open a copy of the session, and return its ID."""
        original = await self.load_session(session_id)
        log = await asyncio.to_thread(
            self._project.sessions.fork, session_id, before_turn=before_turn
        )
        fork = self._add_session(log)
        if not log.records:
            fork.permissions.change(resumed_settings(original.log))
        return log.id

    async def withdraw(self, params: wire.WithdrawParams) -> None:
        await (await self.load_session(params.session_id)).withdraw(params.id)

    def offer_stored_reviews(self, session: Session) -> None:
        if chat := self._open.get(session.log.id):
            chat.restored_reviews.offer()

    def cancel(self, session_id: str | None) -> None:
        """Stop the turn of one session, or of every session if the ID is None."""
        for open_id, chat in self._open.items():
            if session_id is None or session_id == open_id:
                chat.session.cancel()

    def cancel_progress(self, token: int | str) -> None:
        for chat in self._open.values():
            if chat.view.progress and chat.view.progress.token == token:
                chat.session.cancel()

    async def settings(self, params: wire.SettingsParams) -> wire.SessionSettings:
        session = await self.load_session(params.session_id)
        self.offer_stored_reviews(session)
        if params.settings:
            session.permissions.change(params.settings)
        support = await self._project.sandbox_support()
        settings = session.permissions.settings
        effort = settings.effort or session.model_choice().effort
        configured_sandbox = DEFAULT_SANDBOX
        commands = built_in_commands()
        drafts_by_default = False
        with suppress(ConfigError):  # The next turn reports a broken creor.json.
            config = self._project.config()
            configured_sandbox = config.sandbox_mode
            effort = effort or config.effort
            drafts_by_default = config.draft
            commands = await available_commands(self._project)
        in_draft = session.drafts.is_chosen(by_default=drafts_by_default)
        if in_draft:
            session.drafts.turns.prepare()
        return wire.SessionSettings(
            session_id=session.log.id,
            folder=self._folder_uri,
            settings=settings,
            sandbox=settings.sandbox_in_force(configured_sandbox),
            sandbox_problem=support.problem,
            model=await self._next_model(session),
            config_problem=self._project.live_config.problem,
            effort=effort,
            in_draft=in_draft,
            meanings=MEANINGS,
            commands=commands,
        )

    async def grants(self, params: wire.GrantsParams) -> wire.Grants:
        """Revoke the grants that `params` names, and list the remaining ones."""
        permissions = self.permissions_of(params.session_id)
        # Revoking waits for a lock that other processes share.
        grants = await asyncio.to_thread(
            remaining_grants, self._project, permissions, params.revoke
        )
        listed = [
            wire.ListedGrant(id=grant.id, scope=scope, tool=grant.tool, text=grant.describe())
            for scope, grant in grants
        ]
        return wire.Grants(grants=listed)

    async def close(self, params: wire.SessionParams) -> None:
        if chat := self._open.pop(params.session_id, None):
            self._idle.forget(chat.session)
            await chat.close()
            # By then, this function no longer refers to the chat.
            asyncio.get_running_loop().call_later(_LET_GO_SECONDS, give_back_memory)

    async def close_all(self) -> None:
        chats = list(self._open.values())
        self._open.clear()
        self._idle.close()
        await asyncio.gather(*(chat.close() for chat in chats))

    def _add_session(self, log: SessionLog) -> Session:
        view = PlainView(self._connection)

        def show(event: Event) -> None:
            if type(event) is Notification:
                notify(self._connection, event)
            if self._client.events:
                params = wire.EventParams(session_id=log.id, event=event)
                self._connection.send_notification("creor/event", params)
            else:
                view.show(event)
                self.on_plain_event(event)

        asker = SessionAsker(
            log.id,
            connection=self._connection,
            approvals=self._approvals,
            stored=self._project.sessions.reviews(log.id),
        )
        host = Host(show, asker, can_mask=self._client.cards)
        options = SessionOptions(
            settings=resumed_settings(log),
            trust=Trust(by_editor=self._folder_uri in self._window.trusted_folders),
            model=partial(self._model_choice, log),
            reviews_drafts=True,
        )
        session = Session(self._project, log, host=host, options=options)
        restored_reviews = RestoredReviews(
            session, connection=self._connection, approvals=self._approvals, show=show
        )
        self._open[log.id] = _OpenChat(
            session=session, view=view, asker=asker, restored_reviews=restored_reviews
        )
        self._idle.note_use(session)
        return session

    def _model_choice(self, log: SessionLog) -> ModelChoice:
        """The window's model and effort are for new chats. A chat that has begun keeps its own."""
        choice = self._window.model_choice
        if choice.model and log.last_model:
            choice = replace(choice, model=log.last_model, default_model=choice.model)
        if log.all_prompts:
            choice = replace(choice, effort=None)
        return choice

    def _adopt_default_effort(self, session: Session) -> None:
        """Call this as a turn begins. The first one makes the window's effort the chat's own."""
        settings = session.permissions.settings
        effort = session.model_choice().effort
        if effort and not settings.effort:
            session.permissions.change(settings.model_copy(update={"effort": effort}))

    async def _next_model(self, session: Session) -> str | None:
        with suppress(CreorError):  # The next turn says what is wrong.
            selector = self._project.selector(session.model_choice())
            return (await selector.choose(session.permissions.settings.model_in_force)).name
        return None

    def _user_message(self, arguments: wire.ChatArguments, log: SessionLog) -> UserMessage:
        focus = None
        if arguments.uri:
            focus = self._window.documents.focus(arguments.uri, arguments.range)
        return UserMessage(
            text=arguments.prompt,
            focus=focus,
            images=[pasted_image(image) for image in arguments.images],
            resends=log.all_prompts.get(arguments.resends or ""),
            problems=_problems_by_path(arguments.problems),
            terminal=arguments.terminal,
            excerpts=[Excerpt(each.name, each.text, path=None) for each in arguments.texts],
            attachments=[path for path in map(path_of, arguments.files) if path],
            edits_in_place=arguments.in_place,
        )


def _problems_by_path(
    by_uri: dict[str, list[wire.EditorProblem]] | None,
) -> EditorDiagnostics | None:
    if by_uri is None:
        return None
    by_path = {}
    for uri, problems in by_uri.items():
        if path := path_of(uri):
            by_path[path] = [problem.model_dump() for problem in problems]
    return by_path
