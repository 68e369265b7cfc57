"""Asks the user the questions that are not permissions, such as whether a plan is good.

Only this module and `dispatch/authorize.py`, which asks for permissions, call an `Asker`.
"""

import asyncio
from dataclasses import dataclass, field

from creor.agent.state.calls import CallsInFlight
from creor.agent.state.transcript import Transcript
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.host import Asker, Proposal

_PERMISSION_KINDS = ("edit", "command", "blocked", "read", "tool", "secret")


async def ask_question(asker: Asker, approval: Approval) -> Decision:
    """Ask a question whose answer the model does not get, such as whether to trust a project."""
    assert approval.kind not in _PERMISSION_KINDS, "A permission must go through authorize()."
    return await asker.ask(approval)


@dataclass(frozen=True)
class ApprovalQueue:
    """An `Asker` that shows one card at a time, however many agents and calls want one."""

    asker: Asker
    agent_name: str = ""  # A child agent's name comes before the title of its cards.
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def ask(self, approval: Approval) -> Decision:
        async with self.lock:
            return await self.asker.ask(self._with_agent_name(approval))

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        async with self.lock:
            return await self.asker.review(self._with_agent_name(approval), proposal)

    def _with_agent_name(self, approval: Approval) -> Approval:
        if not self.agent_name:
            return approval
        return approval.model_copy(update={"title": f"{self.agent_name}: {approval.title}"})


@dataclass(frozen=True)
class UserDialog:
    """Connects one agent to the user, and keeps what the user writes in their answers."""

    asker: ApprovalQueue | None  # This is None in an unattended run.
    transcript: Transcript
    calls: CallsInFlight

    @property
    def can_ask(self) -> bool:
        return self.asker is not None

    @property
    def is_waiting_for_an_answer(self) -> bool:
        """Tell whether any agent of the session has a card open."""
        return self.asker is not None and self.asker.lock.locked()

    async def ask_question(self, approval: Approval) -> Decision:
        """Ask a question about a tool call, and keep the user's words for the model."""
        assert self.asker
        decision = await ask_question(self.asker, approval)
        if not decision.allowed:
            self.take_feedback(decision)
        if any(decision.answers):
            pairs = zip(approval.questions, decision.answers, strict=False)
            lines = [f"{asked.text} {', '.join(answer)}" for asked, answer in pairs if answer]
            self.transcript.keep_user_words("\n".join(lines))
        return decision

    def take_feedback(self, decision: Decision) -> None:
        """If the user said what to do instead, keep it and skip the reply's remaining calls."""
        if decision.feedback:
            self.calls.user_redirected = True
        if decision.feedback and not decision.set_aside:  # A message has a record of its own.
            self.transcript.keep_user_words(decision.feedback)
