"""What front ends are shown. `creor exec --json` prints these, and `creor/event` carries them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from creor.protocol.base import Model
from creor.protocol.changes import FileDiff
from creor.protocol.checks import Check
from creor.protocol.settings import Settings

Status = Literal["ok", "error", "denied"]
EndReason = Literal["done", "cancelled", "error", "max_turns", "stopped"]


class Usage(Model):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})


class SessionStart(Model):
    type: Literal["session"] = "session"
    id: str


class TurnStart(Model):
    type: Literal["turn_start"] = "turn_start"
    turn: str
    prompt: str
    attached: str = ""  # names the file and lines that went with the prompt


class TextDelta(Model):
    type: Literal["text_delta"] = "text_delta"
    text: str


class Message(Model):
    """The whole text of one reply. It replaces the deltas before it."""

    type: Literal["message"] = "message"
    text: str


class Retry(Model):
    """The request failed and will be sent again. It voids the deltas before it."""

    type: Literal["retry"] = "retry"
    cause: str
    seconds: float


class ToolStart(Model):
    type: Literal["tool_start"] = "tool_start"
    call_id: str
    tool: str
    arguments: dict[str, Any]
    title: str
    target: str


class ToolOutput(Model):
    type: Literal["tool_output"] = "tool_output"
    call_id: str
    text: str


class ToolEnd(Model):
    type: Literal["tool_end"] = "tool_end"
    call_id: str
    tool: str
    status: Status
    summary: str
    output: str  # what the model is told
    target: str | None = None  # where the user changed it
    exit_code: int | None = None
    files: list[FileDiff] = []
    left_out: list[str] = []  # changed, and beyond undo


class Notice(Model):
    type: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "warning"
    text: str


class Diagnostics(Model):
    """What the changes since the last request have brought, unless they are known to be clean."""

    type: Literal["diagnostics"] = "diagnostics"
    target: str
    check: Check


class SettingsChange(Model):
    """The session's mode, policy or sandbox from here on."""

    type: Literal["settings"] = "settings"
    settings: Settings


class Failure(Model):
    """`fix` tells a front end which next step to offer."""

    message: str
    fix: Literal["model", "config", "retry"] = "retry"
    bad_setup: bool = False  # the turn never began


class TurnEnd(Model):
    type: Literal["turn_end"] = "turn_end"
    reason: EndReason
    usage: Usage
    error: Failure | None = None


Event = Annotated[
    SessionStart
    | TurnStart
    | TextDelta
    | Message
    | Retry
    | ToolStart
    | ToolOutput
    | ToolEnd
    | Notice
    | Diagnostics
    | SettingsChange
    | TurnEnd,
    Field(discriminator="type"),
]
