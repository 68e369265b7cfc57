"""The `Asker` of one session in an editor. It stores each review for as long as that waits."""

import asyncio

from creor.lsp.approvals import Approvals
from creor.lsp.connection import Connection
from creor.lsp.review_saver import ReviewSaver
from creor.lsp.waiting import Waiting
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.host import Proposal
from creor.protocol.tasks import to_the_end
from creor.sessions.stored_reviews import StoredReviews
from creor.workspace.review import Review


class SessionAsker:
    def __init__(
        self,
        session_id: str,
        *,
        connection: Connection,
        approvals: Approvals,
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
        return await self._approvals.wait(Waiting(self._session_id, approval))

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        review = await asyncio.to_thread(Review, proposal.changes)
        file = self._stored.file_for(approval.id)
        saver = ReviewSaver(self._connection, file=file, review=review, origin=proposal.origin)
        waiting = Waiting(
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
            await to_the_end(saver.finish(keep=self._is_closing))
        return decision, review.accepted()
