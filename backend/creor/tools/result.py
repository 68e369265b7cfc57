"""The result of a tool call."""

from dataclasses import dataclass, field, replace

from creor.protocol.approvals import Decision
from creor.protocol.base import CreorError
from creor.protocol.changes import FileDiff
from creor.protocol.events import Status
from creor.protocol.images import Image


@dataclass(frozen=True)
class Result:
    """What a call gives back. The model reads `text`, and the user sees the rest with the call."""

    text: str
    summary: str  # This is the outcome in a few words, such as "3 files".
    status: Status = "ok"
    images: list[Image] = field(default_factory=list)
    # These are the call's changes, and the changed paths that undo cannot restore.
    files: list[FileDiff] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    exit_code: int | None = None
    job_id: str | None = None  # The call's command goes on as this job.
    target: str | None = None  # If set, this replaces the text shown after the tool's title.


class Refusal(CreorError):
    """Ends a running call because one of its later effects was not allowed."""

    def __init__(self, result: Result, cause: str) -> None:
        super().__init__(cause)
        self.result = replace(result, text=f"{cause} {result.text}")


def declined(decision: Decision) -> Result:
    """Return the result of a call that the user declined, with their feedback if they gave any."""
    if decision.set_aside:
        text = (
            "This was not done: the user neither accepted nor declined it, and wrote a message "
            "instead. If that agrees to it, make the call again, so that they can approve it.\n"
            f"The message: {decision.feedback}"
        )
        return Result(text, "set aside for your message", "denied")
    feedback = decision.feedback
    if feedback:
        return Result(f"The user declined, and said: {feedback}", f"declined: {feedback}", "denied")
    return Result("The user declined. Do not try it another way.", "declined", "denied")
