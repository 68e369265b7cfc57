"""The conversation, in a form that belongs to no provider."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from creor.protocol.arguments import parse_arguments
from creor.protocol.base import Model
from creor.protocol.events import ToolEnd, TurnStart, Usage
from creor.protocol.images import Image
from creor.protocol.settings import Effort

MAX_PROMPT_CHARS = 1_000_000


class Prompt(TurnStart):
    context: str = ""  # This describes the editor's state, and only the model sees it.
    is_command: bool = False  # A command such as /compact is for Creor, and not for the model.


class Note(Model):
    """Something that Creor tells the model between its replies."""

    type: Literal["note"] = "note"
    text: str
    images: list[Image] = []


class ToolCall(Model):
    id: str
    name: str
    arguments: str  # These are as the model wrote them, valid or not.
    extra: dict[str, Any] = {}  # The provider needs this sent back.

    # Every request repeats every call, so these are worked out once.
    @cached_property
    def input(self) -> dict[str, Any]:
        """The parsed arguments, which are empty if they are not a JSON object."""
        with suppress(ValueError):
            if isinstance(parsed := parse_arguments(self.arguments), dict):
                return parsed
        return {}

    @cached_property
    def input_json(self) -> str:
        return json.dumps(self.input, ensure_ascii=False)

    @cached_property
    def valid_name(self) -> str:
        """The name in a form that servers accept. One bad name would fail every later request."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:64] or "unnamed"


class Reply(Model):
    type: Literal["reply"] = "reply"
    model: str
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    cut_off: bool = False
    usage: Usage = Field(default_factory=Usage)
    context_limit: int | None = None
    extra: dict[str, Any] = {}  # The same model needs this sent back.


class ToolResult(ToolEnd):
    """A call's end, as a part of the conversation."""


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
    effort: Effort | None = None
    cache_key: str = ""
