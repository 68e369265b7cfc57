"""How a tool call ends."""

from dataclasses import dataclass, field, replace

from creor.protocol.approvals import Decision
from creor.protocol.base import CreorError
from creor.protocol.changes import FileDiff
from creor.protocol.events import Status
from creor.protocol.images import Image


@dataclass(frozen=True)
class Result:
    """`text` is for the model, and the rest is for the call's tile."""

    text: str
    summary: str
    status: Status = "ok"
    images: list[Image] = field(default_factory=list)
    files: list[FileDiff] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    exit_code: int | None = None
    target: str | None = None


class Refusal(CreorError):
    """Ends a call that was refused on the way."""

    def __init__(self, result: Result, cause: str) -> None:
        super().__init__(cause)
        self.result = replace(result, text=f"{cause} {result.text}")


def declined(decision: Decision) -> Result:
    if said := decision.feedback:
        return Result(f"The user declined, and said: {said}", f"declined: {said}", "denied")
    return Result("The user declined. Do not try it another way.", "declined", "denied")
