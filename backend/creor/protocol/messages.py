"""The conversation, in a form that belongs to no provider."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from creor.protocol.base import Model
from creor.protocol.events import ToolEnd, TurnStart, Usage


class Image(Model):
    media_type: str
    base64: str


class Prompt(TurnStart):
    context: str = ""  # the editor's state, for the model alone


class Note(Model):
    """Something that Creor tells the model between its replies."""

    type: Literal["note"] = "note"
    text: str


class ToolCall(Model):
    id: str
    name: str
    arguments: str  # as the model wrote them, valid or not
    extra: dict[str, Any] = {}  # what the provider needs sent back


class Reply(Model):
    type: Literal["reply"] = "reply"
    model: str
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    cut_off: bool = False
    usage: Usage = Field(default_factory=Usage)


class ToolResult(ToolEnd):
    images: list[Image] = []


ChatItem = Prompt | Note | Reply | ToolResult


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ModelRequest:
    system: str
    items: list[ChatItem]
    tools: list[ToolSpec]
