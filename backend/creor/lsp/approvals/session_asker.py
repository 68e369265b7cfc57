"""Implements `Asker` for one session in an editor. It stores each review while that waits."""

import asyncio

from creor.lsp.approvals.manager import ApprovalManager
from creor.lsp.approvals.pending_approval import PendingApproval
from creor.lsp.approvals.review_saver import ReviewSaver
from creor.lsp.rpc.connection import Connection
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.host import Proposal
from creor.sessions.stored_reviews import StoredReviews
from creor.util.tasks import run_uninterrupted
from creor.workspace.changes.review import Review


class SessionAsker:
    def __init__(
        self,
        session_id: str,
        *,
        connection: Connection,
        approvals: ApprovalManager,
        stored: StoredReviews,
    ) -> None:
        self._session_id = session_id
        self._connection = connection
        self._approvals = approvals
        self._stored = stored
        self._is_closing = False

    def keep_reviews(self) -> None:
        """Say that the cancel which follows closes the session, and is not the user's Stop."""
        self._is_closing = True

    async def ask(self, approval: Approval) -> Decision:
        return await self._approvals.wait(PendingApproval(self._session_id, approval))

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        review = await asyncio.to_thread(Review, proposal.changes)
        if approval.draft:  # The draft itself is stored, and can be reviewed again at any time.
            waiting = PendingApproval(self._session_id, approval, review, proposal.check)
            return await self._approvals.wait(waiting), review.accepted()
        file = self._stored.file_for(approval.id)
        saver = ReviewSaver(self._connection, file=file, review=review, origin=proposal.origin)
        waiting = PendingApproval(
            session_id=self._session_id,
            approval=approval,
            review=review,
            check=proposal.check,
            on_change=saver.save_soon,
        )
        saver.save_soon()
        try:
            decision = await self._approvals.wait(waiting)
        finally:
            await run_uninterrupted(saver.finish(keep=self._is_closing))
        return decision, review.accepted()
