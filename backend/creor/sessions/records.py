"""The lines of a session's log, besides the messages and events that are stored as they are."""

from typing import Literal

from pydantic import Field

from creor.protocol.base import Model
from creor.protocol.board import Goal, JobList, Todos, Worktree
from creor.protocol.events import (
    Compacted,
    Diagnostics,
    Heard,
    Nested,
    Notice,
    Notification,
    SettingsChange,
    Steer,
    ToolStart,
    TurnEnd,
    Usage,
)
from creor.protocol.images import Image
from creor.protocol.messages import Note, Prompt, Reply, ToolResult

FORMAT = 1


class Header(Model):
    type: Literal["header"] = "header"
    format: int = FORMAT
    root: str
    created: str


class Instructions(Model):
    """The system prompt. It is stored so that a resumed session sends the same bytes."""

    type: Literal["instructions"] = "instructions"
    text: str


class Pin(Model):
    """A text that holds until another with its key, and outlives compaction word for word."""

    type: Literal["pin"] = "pin"
    key: str
    text: str
    is_news: bool = True  # False: the model knows it from a call of its own
    is_end: bool = False  # it only says that the earlier text no longer holds


class Feedback(Model):
    """What the user wrote on a card. A result tells the model; this is for compaction to keep."""

    type: Literal["feedback"] = "feedback"
    text: str


class Steering(Steer):
    context: str = ""
    images: list[Image] = []


class DeliveredMessages(Heard):
    text: str = ""
    images: list[Image] = []


class Compaction(Compacted):
    note: str  # all that stands in for the earlier items
    kept: int  # how many of the last items stay
    shortened: dict[str, str] = {}  # by call: what stays of a result among them
    usage: Usage = Field(default_factory=Usage)


class Loading(Model):
    """These deferred tools are sent with each request from here on."""

    type: Literal["loading"] = "loading"
    tools: list[str]


class Spending(Model):
    """What a child agent used."""

    type: Literal["spending"] = "spending"
    usage: Usage


class Rewind(Model):
    """From here on, this turn and those after it are no part of the conversation."""

    type: Literal["rewind"] = "rewind"
    turn: str


Record = (
    Header
    | Instructions
    | Pin
    | Prompt
    | Steering
    | DeliveredMessages
    | Feedback
    | Note
    | Reply
    | ToolStart
    | ToolResult
    | Notice
    | Diagnostics
    | SettingsChange
    | Notification
    | Nested
    | Todos
    | Goal
    | JobList
    | Worktree
    | Loading
    | Spending
    | Compaction
    | TurnEnd
    | Rewind
)
