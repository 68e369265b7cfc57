"""Offers again the reviews that were waiting in a session when its last process ended."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress

from lsprotocol import types as lsp

from creor.agent.dispatch.edits import review_title
from creor.agent.dispatch.restored_edits import RestoredEdit
from creor.agent.session import Session
from creor.lsp.approvals.manager import ApprovalManager
from creor.lsp.approvals.pending_approval import PendingApproval
from creor.lsp.approvals.review_saver import ReviewSaver
from creor.lsp.rpc.connection import Connection
from creor.protocol.approvals import Approval, Decision
from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import ChangeSet
from creor.protocol.checks import Check
from creor.protocol.events import Event
from creor.protocol.host import EditOrigin
from creor.sessions.stored_reviews import ReviewFile
from creor.util.tasks import run_uninterrupted
from creor.workspace.changes.review import Review

_CLAIM_RETRY_SECONDS = 1
_REASON = "This edit was still waiting when Creor stopped. Your decisions and retyping are kept."


class RestoredReviews:
    def __init__(
        self,
        session: Session,
        *,
        connection: Connection,
        approvals: ApprovalManager,
        show: Callable[[Event], None],
    ) -> None:
        self._session = session
        self._connection = connection
        self._approvals = approvals
        self._show = show
        self._offers: dict[str, asyncio.Future[None]] = {}  # The keys are approval IDs.
        self._origins: dict[str, EditOrigin] = {}

    def offer(self) -> None:
        """Call this whenever the chat is opened. A review that already waits is sent again."""
        session = self._session
        for file in session.project.sessions.reviews(session.log.id).files():
            waiting = self._approvals.waiting.get(file.approval_id)
            origin = self._origins.get(file.approval_id)
            if origin and self._was_rewound(origin):
                self._offers[file.approval_id].cancel()
            elif origin and waiting:
                self._approvals.announce(waiting)
            elif not waiting and file.approval_id not in self._offers:
                self._offers[file.approval_id] = self._connection.spawn(self._offer(file))

    async def close(self) -> None:
        """Withdraw the reviews, which stay stored."""
        for offer in self._offers.values():
            offer.cancel()
        await asyncio.gather(*self._offers.values(), return_exceptions=True)

    async def _offer(self, file: ReviewFile) -> None:
        try:
            # Another window may be showing it, or the process from before a reload is still ending.
            while file.path.exists() and not file.claim():
                await asyncio.sleep(_CLAIM_RETRY_SECONDS)
            with suppress(FileNotFoundError):  # The other window has finished the review.
                review, origin = await asyncio.to_thread(file.read)
                await self._resume(file, review, origin)
        except (CreorError, OSError) as error:
            text = f"Creor cannot go on with a stored review. {describe_error(error)}"
            self._connection.show_message(text, lsp.MessageType.Warning)
        finally:
            file.release()

    async def _resume(self, file: ReviewFile, review: Review, origin: EditOrigin) -> None:
        if self._was_rewound(origin):
            file.delete()
            return
        if not origin.root.is_dir():
            file.delete()
            raise CreorError(f"Its worktree, {origin.root}, is gone.")
        self._origins[file.approval_id] = origin
        saver = ReviewSaver(self._connection, file=file, review=review, origin=origin)
        async with aclosing(RestoredEdit(self._session, origin)) as edit:
            is_decided = False
            try:
                decision, landed = await self._review_until_landed(file, review, edit, saver)
                is_decided = True
            finally:
                is_over = is_decided or self._was_rewound(origin)
                await run_uninterrupted(saver.finish(keep=not is_over))
            self._show(await run_uninterrupted(edit.report(decision, landed)))

    async def _review_until_landed(
        self, file: ReviewFile, review: Review, edit: RestoredEdit, saver: ReviewSaver
    ) -> tuple[Decision, ChangeSet]:
        """No turn is there to propose the edit again, so a failed landing reopens the review."""
        names = [self._session.project.workspace.display(path) for path in review.files]
        failure = ""
        while True:
            if not review.pending:
                review.undecide_accepted()
            approval = Approval(
                id=file.approval_id,
                kind="edit",
                title=review_title(names),
                reason=_REASON,
                detail=failure,
                check=Check.pending() if await edit.has_code(review.proposed()) else None,
            )
            waiting = PendingApproval(
                session_id=self._session.log.id,
                approval=approval,
                review=review,
                check=edit.check,
                on_change=saver.save_soon,
            )
            decision = await self._approvals.wait(waiting)
            try:
                return decision, await run_uninterrupted(edit.land(review.accepted()))
            except (CreorError, OSError) as error:
                failure = describe_error(error)
                self._approvals.warn_unless_on_card(failure)

    def _was_rewound(self, origin: EditOrigin) -> bool:
        return all(prompt.turn != origin.turn for prompt in self._session.log.prompts())
