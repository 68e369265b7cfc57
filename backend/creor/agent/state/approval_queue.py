"""One card at a time, however many agents and calls want one."""

import asyncio
from dataclasses import dataclass, field

from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.host import Asker, Proposal


@dataclass(frozen=True)
class ApprovalQueue:
    asker: Asker
    speaker: str = ""  # a child agent, named on its cards
    turnstile: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def ask(self, approval: Approval) -> Decision:
        async with self.turnstile:
            return await self.asker.ask(self._signed(approval))

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        async with self.turnstile:
            return await self.asker.review(self._signed(approval), proposal)

    def _signed(self, approval: Approval) -> Approval:
        title = f"{self.speaker}: {approval.title}"
        return approval.model_copy(update={"title": title}) if self.speaker else approval
