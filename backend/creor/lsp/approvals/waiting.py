"""An approval that waits in an editor."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from creor.lsp.rpc import wire
from creor.protocol.approvals import Approval, Decision
from creor.protocol.host import Checker
from creor.workspace.changes.review import Review

REJECT_THE_REST = "Reject the rest"


def sending_problems(approval_id: str) -> wire.AnswerParams:
    decision = Decision(choice="deny", send_problems=True)
    return wire.AnswerParams(approval_id=approval_id, decision=decision)


@dataclass
class Waiting:
    session_id: str
    approval: Approval
    review: Review | None = None
    check: Checker | None = None
    checking: "asyncio.Future[None] | None" = None
    prompt: "asyncio.Future[None] | None" = None
    is_dismissed: bool = False
    prompted: set[Path] = field(default_factory=set)  # the files whose diff is in a prompt
    decisions: int = 0
    revision: int = 0  # It counts every change of the review, retyping included.
    is_always: bool = False  # The user chose "always", perhaps before a conflict came up.
    feedback: str = ""
    on_change: Callable[[], None] = lambda: None
    answer: "asyncio.Future[Decision]" = field(default_factory=asyncio.Future)
