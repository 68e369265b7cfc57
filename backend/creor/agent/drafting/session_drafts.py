"""Decides whether a session's message runs in a draft, and sees that draft through its review."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from creor.agent.context.user_message import UserMessage
from creor.agent.drafting import applying
from creor.agent.drafting.draft_turns import DraftTurns
from creor.agent.drafting.process import DraftContents, DraftProcess, opened
from creor.agent.drafting.review import review_draft
from creor.agent.state.background_tasks import log_failure
from creor.agent.state.calls import CallsInFlight
from creor.agent.state.questions import ApprovalQueue, UserDialog
from creor.agent.state.session_options import SessionOptions
from creor.agent.state.session_state import SessionState
from creor.agent.state.transcript import Transcript
from creor.protocol.base import ConfigError, CreorError, PromptError, describe_error
from creor.protocol.changes import ChangeSet
from creor.protocol.drafts import DraftChange, DraftSummary
from creor.protocol.events import Notice, TurnEnd
from creor.protocol.host import Host
from creor.sessions.log import UnsavedLog
from creor.util.tasks import run_uninterrupted
from creor.workspace.drafts.store import StoredDraft

_RESOLVE_PROMPT = (
    "I have changed the same lines as your draft. Both versions now stand between conflict "
    "markers. Merge them so that both changes work, remove the markers, and run the tests again."
)


class SessionDrafts:
    """A session has at most one draft of its own, but it can review and apply any other."""

    def __init__(
        self,
        session: SessionState,
        host: Host,
        options: SessionOptions,
        *,
        start_turn: Callable[[UserMessage], object],
    ) -> None:
        self.turns = DraftTurns(session, host, options)
        self._session = session
        self._project = session.project
        self._host = host
        self._options = options
        self._start_turn = start_turn
        self._review: asyncio.Task[None] | None = None
        self._is_review_due = False  # The last turn has left changes in the draft.
        self._busy = asyncio.Lock()  # A turn does not begin in the middle of an apply.

    @property
    def is_reviewing(self) -> bool:
        return self._review is not None and not self._review.done()

    async def should_run(self, message: UserMessage, *, command_name: str) -> bool:
        """Tell whether a message goes to drafts. `command_name` is its slash command, if any."""
        if self._project.draft or message.edits_in_place or not self._options.may_use_drafts:
            return False
        if command_name in ("draft", "drafts", "try"):
            return True
        gate = await self._session.permissions.refresh()
        return self.is_chosen(by_default=gate.config.draft)

    def is_chosen(self, *, by_default: bool) -> bool:
        """Tell whether the next message works in a draft."""
        chosen = self._session.permissions.settings.draft
        if chosen is None:
            return by_default or self.turns.stored() is not None
        return chosen

    def choose(self, *, in_draft: bool) -> None:
        permissions = self._session.permissions
        permissions.change(permissions.settings.model_copy(update={"draft": in_draft}))

    def current(self) -> DraftChange | None:
        """Return the state of the session's draft, as it was last looked at."""
        stored = self.turns.stored()
        if stored is None:
            return None
        if self.turns.is_running:
            return DraftChange(id=stored.id, state="working")
        return DraftChange(id=stored.id, state="ready", summary=stored.load().summary)

    def holds_latest_work(self) -> bool:
        """Tell whether an undo is about the draft, and not about the user's own files."""
        stored = self.turns.stored()
        if stored is None or not self.is_chosen(by_default=True):
            return False
        return not stored.load().was_applied_last

    def refuse_if_it_holds_work(self) -> None:
        """Attempts start from the user's files, which the conversation would then not match."""
        stored = self.turns.stored()
        summary = stored.load().summary if stored else None
        if stored and not (summary and summary.is_empty):
            raise PromptError("This chat's draft holds work. Apply or discard it before /try.")

    async def run_turn(
        self, message: UserMessage, early_messages: list[UserMessage], *, command_name: str
    ) -> TurnEnd:
        """Run a turn in the session's draft. `command_name` is the slash command that began it."""
        if command_name in ("draft", "drafts"):
            self.choose(in_draft=True)
        # Only `/drafts resolve` starts a turn. Its task is to merge the user's conflicting changes.
        resolves = command_name == "drafts"
        async with self._busy:
            if resolves:
                message = await self._request_to_resolve(message)
            try:
                return await self.turns.run(message, early_messages, marks_conflicts=resolves)
            finally:
                await run_uninterrupted(self._look_after_a_turn())

    def offer_review(self, end: TurnEnd) -> None:
        """Call this when a turn has ended. One that was cut short leaves the review for later."""
        is_due = self._is_review_due and end.reason == "done"
        self._is_review_due = False
        if is_due and self._can_review:
            self._review = asyncio.create_task(self._run_review(None))

    async def show_review(self, draft_id: str | None) -> None:
        """Put a draft before the user. This returns at once."""
        stored = self.find(draft_id)
        applying.refuse_while_working(self._project, stored)
        if not self._can_review:
            raise ConfigError(f"A review needs an editor. Run `creor drafts diff {stored.id}`.")
        await self.put_review_aside()
        self._review = asyncio.create_task(self._run_review(stored))

    def cancel_review(self) -> None:
        """End a review that waits. All of its draft stays."""
        if self._review and not self._review.cancelling():
            self._review.cancel()

    async def put_review_aside(self) -> None:
        self.cancel_review()
        await self.wait_for_review()

    async def wait_for_review(self) -> None:
        if self._review:
            await asyncio.wait([self._review])

    def find(self, draft_id: str | None) -> StoredDraft:
        """With no id, return the session's own draft."""
        stored = self._project.drafts.find(draft_id) if draft_id else self.turns.stored()
        if stored is None:
            raise ConfigError("This chat has no draft. Name one by its id, which /drafts lists.")
        return stored

    async def apply(self, draft_id: str | None) -> str:
        async with self._working_on(draft_id) as draft:
            contents = await draft.contents()
            if not contents.reviewable:
                raise CreorError("The draft has no changed files to apply.")
            return await run_uninterrupted(self._apply(draft, contents, contents.reviewable))

    async def discard(self, draft_id: str | None) -> str:
        stored = self.find(draft_id)
        applying.refuse_while_working(self._project, stored)
        await self.put_review_aside()
        async with self._busy:
            is_own = self._is_own(stored)
            if is_own:
                await self.turns.close()
            await applying.discard(self._project, stored)
        if is_own:
            self._host.show(DraftChange(id=stored.id, state="discarded"))
        return f"The draft {stored.id} is discarded. Your files are as they were."

    async def make_branch(self, draft_id: str | None) -> str:
        was_reviewing = self.is_reviewing
        async with self._working_on(draft_id) as draft:
            text = await applying.make_branch(self._project, draft)
            await self._show_state(draft, (await draft.contents()).summary)
        if was_reviewing and self.turns.stored():
            await self.show_review(None)
        return text

    @asynccontextmanager
    async def changing_own(self) -> AsyncIterator[DraftProcess]:
        """Yield the session's draft for an undo, and then show what it has come to hold."""
        async with self._working_on(None) as draft:
            yield draft
            await self._show_state(draft, (await draft.contents()).summary)

    async def close(self) -> None:
        """An editor's chat that only asked questions leaves no empty draft behind."""
        await self.put_review_aside()
        had_process = self.turns.live_process() is not None
        await self.turns.close()
        stored = self.turns.stored() if had_process and self._options.reviews_drafts else None
        summary = stored.load().summary if stored else None
        if stored and summary and summary.is_empty and not stored.is_in_use():
            await asyncio.to_thread(stored.discard)

    @property
    def _can_review(self) -> bool:
        return self._options.reviews_drafts and self._host.asker is not None

    def _is_own(self, stored: StoredDraft) -> bool:
        return applying.session_of(stored) == self._session.log.id

    @asynccontextmanager
    async def _working_on(self, draft_id: str | None) -> AsyncIterator[DraftProcess]:
        stored = self.find(draft_id)
        applying.refuse_while_working(self._project, stored)
        await self.put_review_aside()
        async with self._busy, self._opened(stored) as draft:
            yield draft

    @asynccontextmanager
    async def _opened(self, stored: StoredDraft | None) -> AsyncIterator[DraftProcess]:
        if stored is None or self._is_own(stored):
            yield await self.turns.process()
        else:
            async with opened(self._project, stored) as draft:
                yield draft

    async def _request_to_resolve(self, message: UserMessage) -> UserMessage:
        contents = await (await self.turns.process()).contents()
        if not contents.summary.conflicts:
            raise ConfigError("The draft has no conflict with your files.")
        return replace(message, text=_RESOLVE_PROMPT)

    async def _look_after_a_turn(self) -> None:
        draft = self.turns.live_process()
        if draft is None:
            if change := self.current():
                self._host.show(change)
            return
        summary = None
        try:
            summary = (await draft.contents()).summary
            self._is_review_due = summary.file_count > 0
        except CreorError as error:
            self._host.show(Notice(text=str(error)))
        self._host.show(DraftChange(id=draft.stored.id, state="ready", summary=summary))
        await asyncio.to_thread(self._project.drafts.remove_leftovers)

    async def _run_review(self, stored: StoredDraft | None) -> None:
        """Review a draft, or else the session's own, and carry out the user's answer."""
        feedback = ""
        try:
            async with self._opened(stored) as draft:
                feedback = await self._review_and_apply(draft)
                if feedback and not self._is_own(draft.stored):
                    raise CreorError(f"To go on in that draft, send this in its chat: {feedback}")
        except Exception as error:
            log_failure("The review of a draft", error)
            self._host.show(Notice(text=describe_error(error)))
            return
        if feedback and not self._session.is_running:
            self._review = None
            self._start_turn(UserMessage(feedback))

    async def _review_and_apply(self, draft: DraftProcess) -> str:
        """Return what the user has asked the agent to do next, if anything."""
        contents = await draft.contents()
        await self._show_state(draft, contents.summary)
        if not contents.reviewable:
            raise CreorError(" ".join(["The draft has no changed files.", *contents.summary.notes]))
        assert isinstance(self._host.asker, ApprovalQueue)
        unlogged = Transcript(UnsavedLog(self._session.log), self._host.show)
        user = UserDialog(self._host.asker, unlogged, CallsInFlight())
        permissions = self._session.permissions
        title = "Apply the draft?"
        if not self._is_own(draft.stored):
            title = f"Apply the draft “{draft.stored.load().title}”?"
        answer = await review_draft(
            draft, contents, title=title, permissions=permissions, user=user
        )
        if answer.accepted:
            async with self._busy:
                await run_uninterrupted(self._apply_and_tell(draft, contents, answer.accepted))
        return answer.decision.feedback

    async def _apply_and_tell(
        self, draft: DraftProcess, contents: DraftContents, accepted: ChangeSet
    ) -> None:
        notice = Notice(level="info", text=await self._apply(draft, contents, accepted))
        await applying.add_to_log(self._project, self._session.log.id, notice)
        self._host.show(notice)

    async def _apply(
        self, draft: DraftProcess, contents: DraftContents, accepted: ChangeSet
    ) -> str:
        application = await applying.apply(self._project, draft, contents, accepted)
        await self._show_state(draft, application.remaining, applied_as=application.turn)
        return application.describe()

    async def _show_state(
        self,
        draft: DraftProcess,
        summary: DraftSummary,
        *,
        applied_as: str | None = None,
    ) -> None:
        """Show the state of the session's own draft. Remove a draft that has done its job."""
        stored = draft.stored
        is_own = self._is_own(stored)
        has_done_its_job = summary.is_empty and stored.load().was_applied_last
        is_still_used = stored.has_open_shell() or (is_own and self._has_running_jobs())
        is_over = has_done_its_job and not is_still_used
        if is_over:
            await asyncio.to_thread(stored.discard)
        if is_over and is_own:
            await self.turns.close()
            if self._can_review:
                self.turns.prepare()
        if is_own:
            change = DraftChange(
                id=stored.id,
                state="applied" if is_over else "ready",
                summary=summary,
                applied_as=applied_as,
            )
            self._host.show(change)

    def _has_running_jobs(self) -> bool:
        """A dev server in the draft goes on serving it after its changes are applied."""
        jobs = self._session.log.conversation.jobs.jobs
        return any(job.kind == "command" and job.status == "running" for job in jobs)
