"""Defines the records of a session's log. Each line of the log holds one `Record`.

Messages and most events are stored as they are. The classes here exist only in the log, or extend
an event with what the model needs and the front ends do not.
"""

from typing import Literal

from pydantic import Field

from creor.protocol.base import Model
from creor.protocol.board import Goal, JobList, Todos, Worktree
from creor.protocol.drafts import Attempts
from creor.protocol.events import (
    Compacted,
    Diagnostics,
    Heard,
    Nested,
    Notice,
    Notification,
    SettingsChange,
    Steer,
    SteerWithdrawn,
    ToolStart,
    TurnEnd,
    Usage,
)
from creor.protocol.images import Image
from creor.protocol.messages import Note, Prompt, Reply, ToolResult

FORMAT = 1  # Creor refuses to open a log whose header has a higher number.


class Header(Model):
    """This is the first line of every log."""

    type: Literal["header"] = "header"
    format: int = FORMAT
    root: str
    created: str


class Instructions(Model):
    """Holds the system prompt, so that a resumed session sends exactly the same bytes."""

    type: Literal["instructions"] = "instructions"
    text: str


class Pin(Model):
    """Holds a text for the model that survives compaction word for word.

    It applies until another pin with the same key replaces it.
    """

    type: Literal["pin"] = "pin"
    key: str
    text: str
    # This is false if the model need not be told, because one of its own calls set the text.
    is_news: bool = True
    # This is true if the text only says that the earlier pin no longer applies.
    is_end: bool = False


class Feedback(Model):
    """Holds what the user wrote when answering an approval.

    The tool's result already tells the model. This record lets compaction keep the user's words.
    """

    type: Literal["feedback"] = "feedback"
    text: str


class Steering(Steer):
    """Holds a message that the user sent while a turn was running."""

    context: str = ""


class DeliveredMessages(Heard):
    """Marks where the model received the queued messages, and holds their attachments."""

    text: str = ""
    images: list[Image] = []


class Compaction(Compacted):
    """Replaces the earlier part of the conversation with a summary."""

    note: str  # The model receives this text in place of the earlier items.
    kept: int  # This many of the latest items stay.
    # This maps a call's id to a shorter output, for results among the items that stay.
    shortened: dict[str, str] = {}
    usage: Usage = Field(default_factory=Usage)


class Loading(Model):
    """Names deferred tools that are sent with every request from here on."""

    type: Literal["loading"] = "loading"
    tools: list[str]


class Spending(Model):
    """Adds the tokens that a child agent used to the session's total."""

    type: Literal["spending"] = "spending"
    usage: Usage


class Rewind(Model):
    """Removes a turn, and all turns after it, from the conversation."""

    type: Literal["rewind"] = "rewind"
    turn: str


class Unrewind(Model):
    """Brings back what the last `Rewind` removed. No turn may have begun since."""

    type: Literal["unrewind"] = "unrewind"


class Cleared(Model):
    """The model forgets the conversation up to here. The user can still read it."""

    type: Literal["cleared"] = "cleared"


Record = (
    Header
    | Instructions
    | Pin
    | Prompt
    | Steering
    | SteerWithdrawn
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
    | Attempts
    | Loading
    | Spending
    | Compaction
    | TurnEnd
    | Rewind
    | Unrewind
    | Cleared
)
