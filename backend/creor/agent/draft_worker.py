"""The program that works inside one draft. It runs the ordinary engine there, for another process.

`util/start_up.py` starts it, and `drafting/process.py` is its client.
"""

import asyncio
import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from creor.agent.context.user_message import UserMessage
from creor.agent.drafting.channel import Channel, Handlers
from creor.agent.drafting.requests import OpenRequest, SessionSetup, TurnRequest
from creor.agent.drafting.stand_ins import RelayedAsker, RelayedLog, RelayedModels
from creor.agent.history import undoing
from creor.agent.session import Session
from creor.agent.slash.jobs import show_or_stop_own
from creor.agent.state.permissions import SessionConsent
from creor.agent.state.project import Project
from creor.agent.state.session_options import SessionOptions
from creor.gate.verdicts import Gate
from creor.intel.checking import check_edits, edits_in
from creor.intel.service import Intel
from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, RewindPreview, UndoReport
from creor.protocol.checks import Check
from creor.protocol.drafts import DraftSummary
from creor.protocol.events import Event, Notice, TurnEnd, TurnStart, Usage
from creor.protocol.host import Host
from creor.protocol.messages import ToolResult
from creor.protocol.settings import Settings
from creor.providers.selection import ModelChoice
from creor.sessions.records import Record
from creor.util.tasks import on_ending_signals, run_uninterrupted
from creor.workspace.drafts.commits import CommitPack
from creor.workspace.drafts.draft import Draft
from creor.workspace.drafts.store import StoredDraft
from creor.workspace.undo.reporting import listing


class DraftWorker:
    def __init__(self, channel: Channel, draft: Draft, request: OpenRequest) -> None:
        self._channel = channel
        self._draft = draft
        self._models = RelayedModels(channel)
        self._project = Project(
            request.root,
            request.home,
            editor_models=self._models if request.has_editor_models else None,
            draft=draft,
        )
        self._should_close = asyncio.Event()
        self._session: Session | None = None
        self._log: RelayedLog | None = None
        self._model = ModelChoice()
        self._known_consent: SessionConsent | None = None  # The other process knows this.
        self._notices: list[Notice] = []  # These are shown once the turn has begun.
        # These came while the draft was being brought up to date for a turn.
        self._early_messages: list[UserMessage] | None = None
        self._is_cancelled = False

    async def serve(self) -> None:
        self._channel.start(self._handlers())
        on_ending_signals(self._should_close.set)
        endings = [self._channel.closed(), self._should_close.wait()]
        await asyncio.wait(map(asyncio.ensure_future, endings), return_when=asyncio.FIRST_COMPLETED)
        try:
            if self._session:
                had_jobs = bool(self._session.jobs.running("command"))
                await self._session.close()
                if had_jobs:  # They may have changed files since the summary was stored.
                    with suppress(CreorError, OSError):
                        await self._contents()
        finally:
            await self._project.close()

    def _handlers(self) -> Handlers:
        return {
            "close": self._should_close.set,
            "run_turn": self._run_turn,
            "cancel": self._cancel,
            "steer": self._steer,
            "withdraw": lambda message_id: self._own_session().withdraw(message_id),
            "consent": self._adopt_consent,
            "model_text": self._models.take_text,
            "jobs": lambda words: show_or_stop_own(self._own_session(), words),
            "job_logs": lambda: self._session.jobs.logs() if self._session else {},
            "is_idle": lambda: self._session.is_idle() if self._session else True,
            "replay": self._replay,
            "rewind": self._rewind,
            "preview_rewind": self._preview_rewind,
            "contents": self._contents,
            "check": self._check,
            "note_applied": self._note_applied,
            "pack_commits": self._pack_commits,
        }

    def _own_session(self) -> Session:
        if self._session is None:
            raise CreorError("Nothing has run in the draft since it was opened.")
        return self._session

    def _run_turn(self, request: TurnRequest) -> "asyncio.Future[TurnEnd]":
        self._model = request.model
        self._project.mcp.from_editor = request.editor_servers
        if self._session is None:
            self._session = self._new_session(request.setup)
        self._adopt_consent(request.consent)
        for name, value in request.secrets.items():
            self._session.secrets.keep(name, value)
        self._early_messages = []
        self._is_cancelled = False
        # If the other process dies, closing the session ends the turn in good order.
        return asyncio.shield(self._prepare_and_run(self._session, request))

    async def _prepare_and_run(self, session: Session, request: TurnRequest) -> TurnEnd:
        try:
            await self._prepare_turn(session, request)
        finally:
            early_messages = self._early_messages or []
            self._early_messages = None
        if self._is_cancelled or self._should_close.is_set() or self._channel.is_closed:
            return TurnEnd(reason="cancelled", usage=Usage())
        turn = session.start(self._at_own_paths(request.message))
        for message in early_messages:
            self._steer(message)
        end = await turn
        self._send_consent()
        for name, value in session.secrets.granted.items():
            self._channel.notify("secret", name, value)
        return end

    async def _prepare_turn(self, session: Session, request: TurnRequest) -> None:
        def prepare() -> list[str]:
            assert self._log
            self._log.reload()
            return self._draft.begin_turn(request.unsaved, marks_conflicts=request.marks_conflicts)

        async with self._project.recording_lock:
            conflicts = await asyncio.to_thread(prepare)
        self._project.tree_index.forget()  # Inside a draft, the user's saves raise no events.
        if conflicts and request.marks_conflicts:
            session.jobs.inbox.append(
                f"The conflicts are in: {listing(conflicts)}. A file without markers is not text, "
                "or was deleted on one side, and the user has to decide about it in the review."
            )
        elif conflicts:
            session.jobs.inbox.append(
                f"The user has changed the same lines as the draft in: {listing(conflicts)}. "
                "You see the draft's version, and the conflict is settled at the review."
            )

    def _new_session(self, setup: SessionSetup) -> Session:
        self._log = RelayedLog(setup.log_path, self._draft.origin, self._send_record)
        asker = RelayedAsker(self._channel, self._draft.root) if setup.can_ask else None
        # A worktree would lie inside the draft, and vanish with it.
        tools = replace(setup.tools, disabled=setup.tools.disabled | {"worktree"})
        options = SessionOptions(
            tools=tools,
            max_requests=setup.max_requests,
            model=lambda: self._model,
            draft_sets_policy=setup.draft_sets_policy,
        )
        session = Session(
            self._project, self._log, Host(self._show, asker, setup.can_mask), options
        )
        if reason := self._draft.why_a_clone:
            self._notices.append(Notice(level="info", text=f"This draft is a copy. {reason}"))
        for warning in self._draft.warnings():
            self._notices.append(Notice(text=warning))
            session.jobs.inbox.append(warning)
        return session

    def _at_own_paths(self, message: UserMessage) -> UserMessage:
        own_path = self._draft.own_path
        focus = message.focus
        problems = message.problems
        return replace(
            message,
            focus=replace(focus, path=own_path(focus.path)) if focus else None,
            problems=problems and {own_path(path): found for path, found in problems.items()},
            attachments=list(map(own_path, message.attachments)),
        )

    def _cancel(self) -> None:
        self._is_cancelled = True
        if self._session:
            self._session.cancel()

    def _steer(self, message: UserMessage) -> None:
        if self._early_messages is not None:
            self._early_messages.append(message)
            return
        try:
            self._own_session().steer(self._at_own_paths(message))
        except CreorError as error:
            self._show(Notice(text=f"This message was not sent: {message.text}\n{error}"))

    def _show(self, event: Event) -> None:
        self._channel.notify("show", event)
        while type(event) is TurnStart and self._notices:
            notice = self._notices.pop(0)
            self._send_record(notice)
            self._channel.notify("show", notice)

    def _send_record(self, record: Record) -> None:
        if type(record) is ToolResult:  # The user may have granted something for this call.
            self._send_consent()
        self._channel.notify("record", record)

    def _send_consent(self) -> None:
        consent = self._own_session().permissions.consent()
        if consent != self._known_consent:
            self._known_consent = consent
            self._channel.notify("consent", consent)

    def _adopt_consent(self, consent: SessionConsent) -> None:
        if self._session:
            self._known_consent = consent
            self._session.permissions.adopt(consent, with_settings=True)

    async def _replay(self, undo: bool, skip_conflicts: bool) -> UndoReport:
        work = undoing.replay(self._project, None, undo=undo, skip_conflicts=skip_conflicts)
        return await run_uninterrupted(work)

    async def _rewind(self, session_id: str, turn_id: str, skip_conflicts: bool) -> UndoReport:
        log = await asyncio.to_thread(self._project.sessions.open, session_id)
        work = undoing.rewind(
            self._project,
            log,
            turn_id,
            files=True,
            conversation=False,
            skip_conflicts=skip_conflicts,
        )
        return await run_uninterrupted(work)

    async def _preview_rewind(self, session_id: str, turn_id: str) -> RewindPreview:
        log = await asyncio.to_thread(self._project.sessions.open, session_id)
        return await undoing.preview_rewind(self._project, log, turn_id)

    async def _contents(self) -> tuple[ChangeSet, DraftSummary]:
        # These rules are not a draft's, so they say what is protected once it is applied.
        paths = Gate(self._project.places(), self._project.live_config.blank(), Settings()).paths

        def is_protected(path: Path) -> bool:
            return paths.is_protected(path.as_posix())

        return await asyncio.to_thread(self._draft.contents, is_protected)

    async def _check(self, changes: ChangeSet) -> Check | None:
        project = self._project
        if self._session:
            gate = await self._session.permissions.refresh()
        else:
            gate = Gate(project.places(), project.placed(project.config()), Settings())
        edits = edits_in(self._draft.at_own_paths(changes))
        return (await check_edits(Intel(project.intelligence, gate), edits, landed=True)).check()

    async def _note_applied(self, offered: ChangeSet, accepted: ChangeSet) -> None:
        await asyncio.to_thread(self._draft.note_applied, offered, accepted)

    async def _pack_commits(self) -> CommitPack:
        return await asyncio.to_thread(self._draft.pack_commits)


def _take_over_pipes() -> Channel:
    """Keep the pipes from child processes, and from anything that prints."""
    reader = os.fdopen(os.dup(0), "rb")
    writer = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    return Channel(reader, writer)


def main() -> None:
    channel = _take_over_pipes()
    opened: list[tuple[Draft, OpenRequest]] = []

    def open_draft(request: OpenRequest) -> None:
        draft = Draft(StoredDraft(request.folder), request.root, request.home, new=request.new)
        opened.append((draft, request))

    if not channel.answer_first_call(open_draft):
        return
    [(draft, request)] = opened

    async def serve() -> None:
        await DraftWorker(channel, draft, request).serve()

    asyncio.run(serve())
    draft.close()
    sys.stderr.flush()
    os._exit(0)  # The thread that reads the pipe would otherwise delay the interpreter's end.
