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


def send_problems_answer(approval_id: str) -> wire.AnswerParams:
    decision = Decision(choice="deny", send_problems=True)
    return wire.AnswerParams(approval_id=approval_id, decision=decision)


@dataclass
class PendingApproval:
    """An approval, with all that has happened to it since it was asked."""

    session_id: str
    approval: Approval
    review: Review | None = None  # Only an edit has a review.
    check: Checker | None = None  # This asks a language server what the edit would break.
    check_task: "asyncio.Future[None] | None" = None
    prompt_task: "asyncio.Future[None] | None" = None  # It asks in an editor that has no cards.
    is_dismissed: bool = False  # The user closed the prompt without an answer.
    prompted_paths: set[Path] = field(default_factory=set)  # Their diffs are in a prompt.
    decisions: int = 0
    revision: int = 0  # It counts every change of the review, retyping included.
    is_always: bool = False  # The user chose "always", perhaps before a conflict came up.
    is_amended: bool = False  # The user has typed in the proposal.
    is_set_aside: bool = False  # The user has sent a message instead of deciding the rest.
    feedback: str = ""
    on_change: Callable[[], None] = lambda: None
    answer: "asyncio.Future[Decision]" = field(default_factory=asyncio.Future)
