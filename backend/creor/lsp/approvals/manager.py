"""Holds the approvals that wait in one folder, and takes the user's answers to them.

An approval is shown as a card where the client has cards, and otherwise as a prompt.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.approvals.pending_approval import PendingApproval
from creor.lsp.approvals.plain_approvals import PlainApprovals
from creor.lsp.client.window import Window
from creor.lsp.rpc import wire
from creor.protocol.approvals import Approval, Decision
from creor.protocol.base import CreorError
from creor.protocol.checks import WAIT_SECONDS, Check
from creor.util.text import without_surrogates
from creor.workspace.changes.diffs import shortened
from creor.workspace.changes.review import FileReview, Review
from creor.workspace.changes.review_conflicts import find_conflicts, reopen_conflicts
from creor.workspace.files.workspace import Workspace


class ApprovalManager:
    def __init__(self, window: Window, workspace: Workspace) -> None:
        self.waiting: dict[str, PendingApproval] = {}  # The keys are approval IDs.
        self.on_review_change: Callable[[], None] = lambda: None
        self._workspace = workspace
        self._plain = PlainApprovals(
            window,
            workspace,
            answer=self.answer,
            after_decision=self._after_decision,
            on_review_change=lambda: self.on_review_change(),
        )
        self._connection = window.connection
        self._has_cards = window.client.cards

    async def wait(self, waiting: PendingApproval) -> Decision:
        """Show the approval, and return the user's decision."""
        approval_id = waiting.approval.id
        self.waiting[approval_id] = waiting
        self.announce(waiting)
        self._check_again(waiting)
        if not self._has_cards:
            self._plain.ask(waiting)
        try:
            return await waiting.answer
        finally:
            del self.waiting[approval_id]
            if waiting.check_task:
                waiting.check_task.cancel()
            if waiting.prompt_task:
                waiting.prompt_task.cancel()
            if self._has_cards:
                self._connection.send_notification(
                    "creor/approvalEnd", wire.ApprovalId(approval_id=approval_id)
                )
            if waiting.review:
                self.on_review_change()

    def has_hidden_approval(self, current_file: Path | None) -> bool:
        """Return whether something waits that a user who is in `current_file` does not see."""
        return any(
            self._plain.is_out_of_sight(waiting, current_file) for waiting in self.waiting.values()
        )

    def warn_unless_on_card(self, text: str) -> None:
        """Without a card, nothing else says why a review has not ended."""
        if not self._has_cards:
            self._connection.show_message(text, lsp.MessageType.Warning)

    def reopen(self) -> None:
        """Bring back each approval that was dismissed, or that waits in another file."""
        for waiting in self.waiting.values():
            self._plain.reopen(waiting)

    async def answer(self, params: wire.AnswerParams) -> None:
        waiting = self._find(params.approval_id)
        decision = waiting.approval.with_problems_as_feedback(params.decision)
        for question, answer in zip(waiting.approval.questions, decision.answers, strict=False):
            if fault := question.fault(answer):
                raise CreorError(fault)
        if waiting.review:
            await self._answer_review(waiting, waiting.review, decision)
        else:
            waiting.answer.set_result(decision)

    def check_message_may_be_sent(self, session_id: str) -> None:
        """Raise if setting the session's card aside for a message could do harm."""
        for waiting in self._waiting_in(session_id):
            if waiting.approval.kind == "credential":  # The message could be the secret.
                raise CreorError(
                    "A message goes to the model. Answer the card for the secret first."
                )
            if waiting.is_amended:
                raise CreorError(
                    "A message would drop your changes to the proposal. Accept or reject it first."
                )

    def set_aside(self, session_id: str, message: str) -> None:
        """End the session's card unanswered, so that the model gets to the user's message.

        The hunks that the user has already accepted still land.
        """
        for waiting in self._waiting_in(session_id):
            decision = Decision(choice="deny", feedback=message, keep_accepted=True, set_aside=True)
            if waiting.review:
                self._connection.spawn(self._answer_review(waiting, waiting.review, decision))
            else:
                waiting.answer.set_result(decision)

    def _waiting_in(self, session_id: str) -> list[PendingApproval]:
        return [
            waiting
            for waiting in self.waiting.values()
            if waiting.session_id == session_id and not waiting.answer.done()
        ]

    async def decide(self, params: wire.DecideParams) -> None:
        waiting = self._find(params.approval_id)
        if params.path:
            file = self._file(params.approval_id, params.path)
            rejects_whole_file = not (params.accept or params.hunk_id or params.keep_accepted)
            if rejects_whole_file:
                file.reject()
            else:
                file.decide(params.accept, params.hunk_id)
        elif waiting.review:
            _decide_all(waiting.review, accept=params.accept, keep_accepted=params.keep_accepted)
            self._tell_of_conflicts(waiting.review)
        if not params.accept:
            self._check_again(waiting)
        await self._after_decision(waiting)

    async def undecide(self, params: wire.UndecideParams) -> None:
        waiting = self._find(params.approval_id)
        if params.path:
            self._file(params.approval_id, params.path).undecide(params.hunk_id)
        elif waiting.review:
            waiting.review.undecide_all()
        self._check_again(waiting)
        await self._after_decision(waiting)
        if waiting.review and not self._has_cards:
            self._plain.ask(waiting)

    async def proposal(self, params: wire.ProposalParams) -> wire.Texts:
        file = self._file(params.approval_id, params.path)
        return wire.Texts(left=file.left, right=file.right)

    async def amend(self, params: wire.AmendParams) -> None:
        self._file(params.approval_id, params.path).amend(params.text)
        waiting = self._find(params.approval_id)
        waiting.is_amended = True
        self._check_again(waiting)
        self._record_change(waiting)

    def _find(self, approval_id: str) -> PendingApproval:
        waiting = self.waiting.get(approval_id)
        if waiting is None or waiting.answer.done():
            raise CreorError("That approval no longer waits.")
        return waiting

    def _file(self, approval_id: str, name: str) -> FileReview:
        review = self._find(approval_id).review
        files = review.files if review else {}
        for path, file in files.items():
            if without_surrogates(self._workspace.display(path)) == name:
                return file
        raise CreorError(f"{name} is not in that review.")

    async def _answer_review(
        self, waiting: PendingApproval, review: Review, decision: Decision
    ) -> None:
        _decide_all(review, accept=decision.allowed, keep_accepted=decision.keep_accepted)
        if decision.choice == "always":
            waiting.is_always = True
        if decision.feedback:
            waiting.feedback = decision.feedback
        waiting.is_set_aside = decision.set_aside
        await self._after_decision(waiting)

    async def _after_decision(self, waiting: PendingApproval) -> None:
        """Show a decision. After the last one, end the review or reopen its conflicts."""
        waiting.decisions += 1
        review = waiting.review
        if not review or review.pending:
            self._record_change(waiting)
            return
        waiting.revision += 1
        revision = waiting.revision
        conflicts = await asyncio.to_thread(find_conflicts, review.accepted(), self._workspace)
        if waiting.answer.done() or waiting.revision != revision:
            return  # The user has changed the review meanwhile.
        if not conflicts:
            waiting.answer.set_result(_final_decision(waiting, review))
            return
        reopen_conflicts(review, conflicts)
        waiting.decisions += 1
        self._check_again(waiting)
        self._record_change(waiting)
        self._tell_of_conflicts(review)
        if not self._has_cards:
            self._plain.ask(waiting)

    def _tell_of_conflicts(self, review: Review) -> None:
        reasons = [file.conflict_reason for file in review.files.values() if file.conflicts]
        if reasons:
            advice = "Nothing has changed yet. Accept or reject each conflicting hunk."
            self.warn_unless_on_card(" ".join([*reasons, advice]))

    def _record_change(self, waiting: PendingApproval) -> None:
        waiting.revision += 1
        waiting.on_change()
        self.announce(waiting)

    def _check_again(self, waiting: PendingApproval) -> None:
        """Check the proposal anew, since what is left of it can break where the whole did not."""
        if waiting.check_task:
            waiting.check_task.cancel()
            waiting.approval = waiting.approval.model_copy(update={"check": Check.pending()})
        if waiting.approval.check:
            waiting.check_task = self._connection.spawn(self._fill_in_check(waiting))

    async def _fill_in_check(self, waiting: PendingApproval) -> None:
        assert waiting.check and waiting.review

        def show(check: Check | None) -> None:
            if not waiting.answer.done():
                waiting.approval = waiting.approval.model_copy(update={"check": check})
                self.announce(waiting)

        overdue = asyncio.get_running_loop().call_later(WAIT_SECONDS, show, Check.overdue())
        try:
            show(await waiting.check(waiting.review.proposed()))
        finally:
            overdue.cancel()

    def announce(self, waiting: PendingApproval) -> None:
        """Show the approval's current state on its card and in the marks."""
        if self._has_cards:
            approval = waiting.approval
            if waiting.review:
                approval = _with_files(approval, waiting.review, self._workspace.root)
            params = wire.ApprovalParams(
                session_id=waiting.session_id, approval=approval, decisions=waiting.decisions
            )
            self._connection.send_notification("creor/approval", params)
        if waiting.review:
            self.on_review_change()


def _decide_all(review: Review, *, accept: bool, keep_accepted: bool) -> None:
    if accept:
        review.accept_rest()
    elif keep_accepted:
        review.reject_rest()
    else:
        review.reject_all()


def _final_decision(waiting: PendingApproval, review: Review) -> Decision:
    if not review.has_accepted:
        return Decision(choice="deny", feedback=waiting.feedback, set_aside=waiting.is_set_aside)
    return Decision(choice="always" if waiting.is_always else "allow", feedback=waiting.feedback)


def _with_files(approval: Approval, review: Review, root: Path) -> Approval:
    """Return the approval with the diffs that its card shows."""
    undecided = []
    overviews = []
    for file in review.files.values():
        if file.pending:
            undecided.append(shortened(file.diff(root)))
        overview = file.overview(root)
        overviews.append(overview.model_copy(update={"diff": shortened(overview.diff)}))
    return approval.model_copy(update={"files": undecided, "review": overviews})
