"""What front ends are shown. `creor exec --json` prints these, and `creor/event` carries them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from creor.protocol.base import Model
from creor.protocol.board import Goal, JobList, Todos, Worktree
from creor.protocol.changes import FileDiff
from creor.protocol.checks import Check
from creor.protocol.drafts import Attempts, DraftChange
from creor.protocol.images import Image
from creor.protocol.settings import Settings

Status = Literal["ok", "error", "denied"]
EndReason = Literal["done", "cancelled", "error", "max_turns", "stopped"]


class Usage(Model):
    input_tokens: int = 0  # This includes the tokens read from the cache and written to it.
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None  # This is in US dollars, if the price is known.

    def __add__(self, other: "Usage") -> "Usage":
        return Usage.total([self, other])

    @staticmethod
    def total(parts: "list[Usage]") -> "Usage":
        known = {
            name: [value for part in parts if (value := getattr(part, name)) is not None]
            for name in Usage.model_fields
        }
        return Usage(**{name: sum(values) for name, values in known.items() if values})


class SessionStart(Model):
    type: Literal["session"] = "session"
    id: str


class TurnStart(Model):
    type: Literal["turn_start"] = "turn_start"
    turn: str
    prompt: str
    attached: str = ""  # This names the file and lines that went with the prompt.
    images: list[Image] = []


class Steer(Model):
    """A message that the user sent during the turn. The model gets it at the next `heard`."""

    type: Literal["steer"] = "steer"
    id: str = ""
    text: str
    attached: str = ""
    images: list[Image] = []


class SteerWithdrawn(Model):
    """The user took a queued message back before the model got it."""

    type: Literal["steer_withdrawn"] = "steer_withdrawn"
    id: str


class Heard(Model):
    """Sent when the model receives the queued messages and their attachments."""

    type: Literal["heard"] = "heard"
    mentions: list[str] = []


class Activity(Model):
    """Says what the turn is waiting for. It holds until the next event."""

    type: Literal["activity"] = "activity"
    text: str


class ReasoningDelta(Model):
    type: Literal["reasoning_delta"] = "reasoning_delta"
    text: str


class Reasoning(Model):
    """What the model shows of its thinking. It replaces the reasoning deltas before it."""

    type: Literal["reasoning"] = "reasoning"
    text: str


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


class ToolProgress(Model):
    """Shows a call that the model is still writing. It holds until the reply's next event."""

    type: Literal["tool_progress"] = "tool_progress"
    tool: str
    target: str  # This is the file or the command, once the model has written it.
    text: str  # This is the end of the text that the call would write.
    line_count: int


class ToolStart(Model):
    type: Literal["tool_start"] = "tool_start"
    call_id: str
    tool: str
    arguments: dict[str, Any]
    title: str
    target: str
    document: str = ""  # This is Markdown that the call puts before the user, such as a plan.


class ToolOutput(Model):
    type: Literal["tool_output"] = "tool_output"
    call_id: str
    text: str


class JobOutput(Model):
    """What a background command has printed since the last such event, in a turn or not."""

    type: Literal["job_output"] = "job_output"
    job_id: str
    text: str


class ToolEnd(Model):
    type: Literal["tool_end"] = "tool_end"
    call_id: str
    tool: str
    status: Status
    summary: str
    output: str  # This is what the model is told.
    target: str | None = None  # This is set if the user changed the command.
    exit_code: int | None = None
    job_id: str | None = None  # The command goes on as this job, and `jobs` says how it ends.
    files: list[FileDiff] = []
    left_out: list[str] = []  # The call changed these paths, and undo cannot restore them.
    images: list[Image] = []


class Notice(Model):
    type: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "warning"
    text: str
    fix: Literal["trust"] | None = None  # A front end can offer a button for this.


class Notification(Model):
    """A message for a user who may not be looking at the chat."""

    type: Literal["notification"] = "notification"
    text: str
    file: str | None = None  # The front end offers to open this file.
    url: str | None = None  # The front end offers to open this page in the browser.


class Nested(Model):
    """An event of a child agent, or of a batch's member, under the call that began it."""

    type: Literal["nested"] = "nested"
    call_id: str
    event: "Event"


class Diagnostics(Model):
    """The problems that the latest changes brought. Changes known to be clean send none."""

    type: Literal["diagnostics"] = "diagnostics"
    target: str
    check: Check


class SettingsChange(Model):
    """The session's mode, policy or sandbox from here on."""

    type: Literal["settings"] = "settings"
    settings: Settings


class Meter(Model):
    """How full the context is, and what the session has cost."""

    type: Literal["usage"] = "usage"
    context_tokens: int
    context_limit: int | None
    cached_tokens: int  # This counts the last request alone.
    total: Usage


class Compacted(Model):
    """From here on the model has this summary in place of the earlier steps."""

    type: Literal["compaction"] = "compaction"
    summary: str
    tokens_before: int


class Failure(Model):
    """`fix` tells a front end which next step to offer."""

    message: str
    fix: Literal["model", "config", "retry", "prompt"] = "retry"
    bad_setup: bool = False  # The turn never began, because of a setting.


class TurnEnd(Model):
    type: Literal["turn_end"] = "turn_end"
    reason: EndReason
    usage: Usage
    error: Failure | None = None
    interrupted: bool = False  # The turn was cancelled because Creor closed, and not by the user.


Event = Annotated[
    SessionStart
    | TurnStart
    | Steer
    | SteerWithdrawn
    | Heard
    | Activity
    | ReasoningDelta
    | Reasoning
    | TextDelta
    | Message
    | Retry
    | ToolProgress
    | ToolStart
    | ToolOutput
    | JobOutput
    | ToolEnd
    | Notice
    | Diagnostics
    | SettingsChange
    | Notification
    | Nested
    | Todos
    | Goal
    | JobList
    | Worktree
    | DraftChange
    | Attempts
    | Meter
    | Compacted
    | TurnEnd,
    Field(discriminator="type"),
]
