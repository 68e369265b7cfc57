"""Runs a session's turns in its draft, and keeps the process that works there."""

import asyncio
import time
from contextlib import suppress

from creor.agent.context.user_message import UserMessage
from creor.agent.drafting.process import DraftProcess
from creor.agent.drafting.relay import SessionRelay
from creor.agent.drafting.requests import SessionSetup, TurnRequest
from creor.agent.state.progress import showing_progress_if_slow
from creor.agent.state.session_options import SessionOptions
from creor.agent.state.session_state import SessionState
from creor.protocol.base import ConfigError, CreorError
from creor.protocol.changes import Content
from creor.protocol.drafts import DraftChange
from creor.protocol.events import TurnEnd
from creor.protocol.host import Host
from creor.util.tasks import run_uninterrupted
from creor.workspace.drafts.store import DraftRecord, StoredDraft
from creor.workspace.files.workspace import Workspace

_TITLE_CHARS = 80


class DraftTurns:
    def __init__(self, session: SessionState, host: Host, options: SessionOptions) -> None:
        self.is_running = False  # The draft's process has a turn, and takes messages for it.
        self._session = session
        self._project = session.project
        self._host = host
        self._options = options
        self._relay: SessionRelay | None = None
        self._opening = asyncio.Lock()

    def stored(self) -> StoredDraft | None:
        """Return the session's draft. Another window or a terminal may have ended it."""
        return self._project.drafts.of_session(self._session.log.id)

    def live_process(self) -> DraftProcess | None:
        if self._relay and self._relay.process.works_in(self.stored()):
            return self._relay.process
        return None

    def prepare(self) -> None:
        """Start a process now, so that the first message need not wait for that."""
        if self._relay is None:
            self._relay = SessionRelay(self._session, self._host)

    async def process(self, *, title: str | None = None) -> DraftProcess:
        """Return the process in the session's draft. With a title, make a draft if need be."""
        async with self._opening:
            if process := self.live_process():
                return process
            if self._relay and not self._relay.process.is_unused:
                await self.close()
            stored = self.stored()
            if stored is None and title is None:
                raise CreorError("This chat has no draft.")
            self.prepare()
            assert self._relay
            await self._open(self._relay.process, stored, title or "")
            return self._relay.process

    async def run(
        self, message: UserMessage, early_messages: list[UserMessage], *, marks_conflicts: bool
    ) -> TurnEnd:
        """Run one turn to its end. A cancel is passed on, and shows in the result."""
        if self._session.log.conversation.worktree.name:
            raise ConfigError(
                "This chat works in a git worktree, which a draft cannot cover. "
                "Send /draft off, or start a new chat."
            )
        process = await self.process(title=message.text)
        relay = self._relay
        assert relay
        relay.log_failure = None
        self._host.show(DraftChange(id=process.stored.id, state="working"))
        request = TurnRequest(
            message=message,
            setup=self._setup(),
            unsaved=await asyncio.to_thread(_unsaved_files, self._project.workspace),
            consent=self._session.permissions.consent(),
            model=self._options.model(),
            editor_servers=self._project.mcp.from_editor,
            secrets=self._session.secrets.granted,
            marks_conflicts=marks_conflicts,
        )
        ending = process.run_turn(request)
        self.is_running = True
        try:
            while early_messages:
                process.steer(early_messages.pop(0))
            end = await asyncio.shield(ending)
        except asyncio.CancelledError:
            process.cancel_turn()
            await asyncio.wait([ending])
            end = ending.result()
        finally:
            self.is_running = False
        if relay.log_failure:
            raise relay.log_failure
        return end

    def steer(self, message: UserMessage) -> None:
        assert self._relay
        self._relay.process.steer(message)

    def pass_on_consent(self) -> None:
        """Tell the draft's process of a changed setting or a revoked grant."""
        if process := self.live_process():
            process.update_consent(self._session.permissions.consent())

    async def close(self) -> None:
        if relay := self._relay:
            self._relay = None
            await run_uninterrupted(relay.process.close())

    async def _open(self, process: DraftProcess, stored: StoredDraft | None, title: str) -> None:
        with showing_progress_if_slow(self._host.show, lambda: "Preparing the draft…"):
            if stored:
                await process.open(stored)
                return
            now = time.time()
            record = DraftRecord(
                session=self._session.log.id,
                title=" ".join(title.split())[:_TITLE_CHARS],
                created_at=now,
                updated_at=now,
            )
            await process.open(await asyncio.to_thread(self._project.drafts.reserve), new=record)

    def _setup(self) -> SessionSetup:
        return SessionSetup(
            log_path=self._session.log.path,
            tools=self._options.tools,
            max_requests=self._options.max_requests,
            draft_sets_policy=self._options.draft_sets_policy,
            can_ask=self._host.asker is not None,
            can_mask=self._host.can_mask,
        )


def _unsaved_files(workspace: Workspace) -> dict[str, Content]:
    files = {}
    for path in workspace.buffers.unsaved():
        with suppress(CreorError, OSError):
            content = workspace.read(path)
            if content and path.is_relative_to(workspace.root):
                files[workspace.display(path)] = content
    return files
