"""Tool calls on their way from the model's reply to their results."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from creor.protocol.effects import Effect
from creor.tools.base import Tool
from creor.tools.result import Result

_SUMMARY_CHARS = 200


@dataclass(frozen=True)
class Call:
    """A call whose arguments are valid."""

    id: str
    tool: Tool[Any]
    params: Any
    effects: list[Effect]
    target: str
    remarks: Sequence[str] = ()  # The model gets these if the call's edit lands.


@dataclass
class CallsInFlight:
    """The state of the calls in the model's latest reply."""

    unanswered: dict[str, str] = field(default_factory=dict)  # This maps call ids to tool names.
    user_redirected: bool = False  # The user has said what to do instead.
    cancel_cause: str = "stopped by the user"  # A cancelled command reports this as its ending.


def summary_of(text: str) -> str:
    """Return the start of the first line."""
    return text.partition("\n")[0][:_SUMMARY_CHARS]


def failed(text: str) -> Result:
    return Result(text, summary_of(text), "error")
