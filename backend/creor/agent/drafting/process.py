"""Starts and talks to the process that works inside one draft. `draft_worker.py` is its program.

An overlay exists only for the processes in its namespace. So the whole engine runs there,
unchanged, and this process only relays what the user sees and answers.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from creor.agent.context.user_message import UserMessage
from creor.agent.drafting.channel import Channel, Handlers
from creor.agent.drafting.requests import OpenRequest, TurnRequest
from creor.agent.state.permissions import SessionConsent
from creor.agent.state.project import Project
from creor.protocol.changes import ChangeSet, RewindPreview, UndoReport
from creor.protocol.checks import Check
from creor.protocol.drafts import DraftSummary
from creor.protocol.events import TurnEnd
from creor.sandbox.private_view import ViewLost
from creor.util.start_up import start_draft_worker
from creor.util.tasks import run_uninterrupted
from creor.workspace.changes.review_conflicts import find_conflicts
from creor.workspace.drafts.commits import CommitPack
from creor.workspace.drafts.store import DraftRecord, StoredDraft

_EXIT_SECONDS = 15


@dataclass(frozen=True)
class DraftContents:
    """A draft's changes at one moment, with the paths of the user's workspace."""

    changes: ChangeSet
    summary: DraftSummary

    @property
    def reviewable(self) -> ChangeSet:
        return [change for change in self.changes if change.is_reviewable]


class DraftProcess:
    """The process starts at once, so that it can load while the user still types."""

    def __init__(self, project: Project, handlers: Handlers | None = None) -> None:
        self._project = project
        self._stored: StoredDraft | None = None
        self._process = start_draft_worker()
        assert self._process.stdout and self._process.stdin
        self._channel = Channel(self._process.stdout, self._process.stdin)
        self._channel.start(handlers or {})

    @property
    def stored(self) -> StoredDraft:
        assert self._stored, "No draft has been opened."
        return self._stored

    @property
    def is_unused(self) -> bool:
        return self._stored is None and not self._channel.is_closed

    def works_in(self, draft: StoredDraft | None) -> bool:
        if draft is None or self._stored is None or self._channel.is_closed:
            return False
        return self._stored.id == draft.id

    async def open(self, stored: StoredDraft, *, new: DraftRecord | None = None) -> None:
        project = self._project
        self._stored = stored
        request = OpenRequest(
            home=project.home,
            root=project.root,
            folder=stored.folder,
            new=new,
            has_editor_models=project.editor_models is not None,
        )
        try:
            await self._channel.call("open", request)
        except BaseException:
            self._process.kill()  # It may be in the middle of a long copy.
            await run_uninterrupted(self.close())
            raise

    def run_turn(self, request: TurnRequest) -> "asyncio.Future[TurnEnd]":
        return self._channel.call("run_turn", request)

    def cancel_turn(self) -> None:
        self._channel.notify("cancel")

    def steer(self, message: UserMessage) -> None:
        self._channel.notify("steer", message)

    def withdraw(self, message_id: str) -> Awaitable[None]:
        return self._channel.call("withdraw", message_id)

    def update_consent(self, consent: SessionConsent) -> None:
        self._channel.notify("consent", consent)

    def send_model_text(self, request_id: str, text: str) -> None:
        self._channel.notify("model_text", request_id, text)

    def show_or_stop_jobs(self, words: str) -> Awaitable[str]:
        return self._channel.call("jobs", words)

    def job_logs(self) -> Awaitable[dict[str, str]]:
        return self._channel.call("job_logs")

    def is_idle(self) -> Awaitable[bool]:
        return self._channel.call("is_idle")

    def replay(self, *, undo: bool, skip_conflicts: bool) -> Awaitable[UndoReport]:
        return self._channel.call("replay", undo, skip_conflicts)

    def rewind(self, session: str, turn: str, *, skip_conflicts: bool) -> Awaitable[UndoReport]:
        return self._channel.call("rewind", session, turn, skip_conflicts)

    def preview_rewind(self, session: str, turn: str) -> Awaitable[RewindPreview]:
        return self._channel.call("preview_rewind", session, turn)

    async def contents(self) -> DraftContents:
        """Return the changes, and compare them with the user's files as those are now."""
        try:
            changes, summary = await self._channel.call("contents")
        except ViewLost:
            await run_uninterrupted(self.close())  # The next process gets a new view.
            raise
        workspace = self._project.workspace
        reviewable = DraftContents(changes, summary).reviewable
        conflicts = await asyncio.to_thread(find_conflicts, reviewable, workspace)
        names = [workspace.display(each.path) for each in conflicts if not each.is_blocked]
        return DraftContents(changes, summary.model_copy(update={"conflicts": names}))

    def check(self, changes: ChangeSet) -> Awaitable[Check | None]:
        """Have the draft's own language servers, which see its packages, check all its changes."""
        return self._channel.call("check", changes)

    def note_applied(self, offered: ChangeSet, accepted: ChangeSet) -> Awaitable[None]:
        return self._channel.call("note_applied", offered, accepted)

    def pack_commits(self) -> Awaitable[CommitPack]:
        return self._channel.call("pack_commits")

    async def close(self) -> None:
        """End the process, with its jobs. The draft stays, unless it was discarded meanwhile."""
        if self._stored is None:
            self._process.kill()
        self._channel.notify("close")
        with suppress(TimeoutError):
            await asyncio.wait_for(self._channel.closed(), _EXIT_SECONDS)
        self._channel.hang_up()
        self._process.kill()
        await asyncio.to_thread(self._process.wait)
        if self._stored and not self._stored.exists():
            await asyncio.to_thread(self._stored.discard)


@asynccontextmanager
async def opened(project: Project, stored: StoredDraft) -> AsyncIterator[DraftProcess]:
    """Work in a draft for a while, with no session."""
    process = DraftProcess(project)
    await process.open(stored)
    try:
        yield process
    finally:
        await run_uninterrupted(process.close())
