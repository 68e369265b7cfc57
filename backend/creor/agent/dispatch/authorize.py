"""The one place where permission is given: judge, ask, and judge again.

Each kind of permission is a `PermissionRequest`, which says how it is judged and what its card
shows. To find them all, search for that name.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from creor.agent.state.permissions import Permissions
from creor.agent.state.questions import UserDialog
from creor.config.consent import Grant
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.effects import Effect
from creor.protocol.host import Proposal
from creor.tools.result import Result, declined

ASKING_REMEDY = "--ask-for-approval on-request, or an editor"


@dataclass(frozen=True)
class Card:
    """What the user is shown. With a proposal, it is a review of changes to files."""

    approval: Approval
    proposal: Proposal | None = None


@dataclass(frozen=True)
class CardAnswer:
    decision: Decision
    accepted: ChangeSet = field(default_factory=list)  # The user accepted these in a review.


class PermissionRequest(ABC):
    """Something that the agent wants to do. `authorize` calls these methods in this order."""

    @abstractmethod
    async def judge(self, gate: Gate) -> Ruling:
        """Return what the rules say about the request."""

    @abstractmethod
    async def card(self, ruling: Ruling) -> Card | None:
        """Return what to ask the user, or None if there is nothing to ask."""

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        """Take in the user's answer. Return a refusal if the request ends here."""
        return None if answer.decision.allowed else declined(answer.decision)

    async def judge_again(self, gate: Gate) -> Ruling:
        """Return what the present rules say about the request as the user has allowed it."""
        return await self.judge(gate)

    async def remember(self, decision: Decision, permissions: Permissions) -> None:
        """Store what the answer allows for later. By default, it allows nothing more."""
        return

    def refusal(self, ruling: Ruling) -> Result:
        """Explain a denial, or a question that there is nobody to answer."""
        return refused(ruling)


async def authorize(
    request: PermissionRequest, permissions: Permissions, user: UserDialog
) -> Result | None:
    """Return None if the request may go ahead, or else the result that says why it may not.

    The first ruling uses the rules as of the caller's last `permissions.refresh()`.
    """
    ruling = await request.judge(permissions.gate)
    if must_refuse(ruling, user):
        return request.refusal(ruling)
    if not user.can_ask:
        return None
    card = await request.card(ruling)
    if card is None:
        return None

    answer = await _ask(user, card)
    if refusal := await request.take_answer(answer):
        return declined(answer.decision) if answer.decision.set_aside else refusal

    # The mode or the rules may have changed while the card waited, and a denial beats consent.
    ruling = await request.judge_again(await permissions.refresh())
    if ruling.verdict == "deny":
        return request.refusal(ruling)
    await request.remember(answer.decision, permissions)
    return None


async def _ask(user: UserDialog, card: Card) -> CardAnswer:
    assert user.asker
    if card.proposal:
        decision, accepted = await user.asker.review(card.approval, card.proposal)
        user.take_feedback(decision)
        return CardAnswer(decision, accepted)
    decision = await user.asker.ask(card.approval)
    if not decision.allowed:
        user.take_feedback(decision)
    return CardAnswer(decision)


def must_refuse(ruling: Ruling, user: UserDialog) -> bool:
    if ruling.verdict == "ask":
        return not user.can_ask
    return ruling.verdict == "deny"


def refused(ruling: Ruling) -> Result:
    """Return the result of a denial, or of a question with nobody to ask."""
    if ruling.verdict == "deny":
        remedy = f" The user can allow it with {ruling.remedy}." if ruling.remedy else ""
        summary = ruling.explanation or ruling.reason
        return Result(f"Denied. {ruling.reason}{remedy}", summary, "denied")
    remedy = f" To allow it, use {ruling.remedy or ASKING_REMEDY}."
    text = f"This needs approval, and there is nobody to ask. {ruling.reason}{remedy}"
    return Result(text, f"needs approval.{remedy}", "denied")


def always_allow_label(grants: Sequence[Grant]) -> str | None:
    if not grants:
        return None
    return f"Always allow {', '.join(grant.describe() for grant in grants)}"


class EffectsRequest(PermissionRequest):
    """A request that is judged by its effects alone, and whose card offers "Always allow"."""

    def __init__(self, tool: str, effects: list[Effect]) -> None:
        self._tool = tool
        self._effects = effects
        self._offered_grants: Sequence[Grant] = ()

    async def judge(self, gate: Gate) -> Ruling:
        return gate.judge(self._tool, self._effects)

    async def remember(self, decision: Decision, permissions: Permissions) -> None:
        if decision.choice == "always":
            await permissions.remember(self._offered_grants, decision.scope)
            await permissions.refresh()  # The grants also cover the reply's other calls.

    def _card_with_grants(
        self, ruling: Ruling, *, kind: Literal["read", "tool"], title: str, detail: str
    ) -> Card:
        self._offered_grants = ruling.grants
        approval = Approval(
            kind=kind,
            title=title,
            reason=ruling.reason,
            detail=detail,
            always=always_allow_label(ruling.grants),
            remembers=[grant.describe() for grant in ruling.grants],
        )
        return Card(approval)
