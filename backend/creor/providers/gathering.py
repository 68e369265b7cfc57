"""Puts a reply together from the pieces in which it streams."""

from dataclasses import dataclass, field
from typing import Literal

from creor.protocol.events import ReasoningDelta, TextDelta, Usage
from creor.protocol.messages import ModelRequest, Reply, ToolCall
from creor.providers.base import Show
from creor.providers.history import Json
from creor.util.ids import new_id
from creor.util.text import with_surrogates_paired, without_surrogates


@dataclass
class PartialCall:
    index: int | None = None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


class Gathering:
    def __init__(self, show: Show) -> None:
        self.finish: Literal["whole", "cut off", "refused"] | None = None
        self.calls: list[PartialCall] = []
        self.usage = Usage()
        self._show = show
        self._text: list[str] = []
        self._reasoning: list[str] = []

    def take(self, event: Json) -> None:
        raise NotImplementedError

    def extra(self) -> Json:
        """What the model needs back, besides its text and calls."""
        return {}

    def say(self, text: str | None, *, apart: bool = False) -> None:
        """`apart`: it begins another block of the reply."""
        if text := "\n\n" * (apart and bool(self._text)) + (text or ""):
            self._text.append(text)
            self._show(TextDelta(text=without_surrogates(text)))

    def think(self, text: str | None, *, apart: bool = False) -> None:
        if text := "\n\n" * (apart and bool(self._reasoning)) + (text or ""):
            self._reasoning.append(text)
            self._show(ReasoningDelta(text=without_surrogates(text)))

    def reply(self, model: str, request: ModelRequest) -> Reply:
        replies = (item for item in request.items if type(item) is Reply)
        used = {call.id for reply in replies for call in reply.calls} if self.calls else set()
        calls = []
        for call in self.calls:
            call_id = call.id if call.id and call.id not in used else new_id()[:9]
            used.add(call_id)
            arguments = joined(call.arguments)
            calls.append(
                ToolCall(id=call_id, name=call.name, arguments=arguments, extra=call.extra)
            )
        return Reply(
            model=model,
            text=joined(self._text),
            reasoning=joined(self._reasoning),
            calls=calls,
            cut_off=self.finish == "cut off",
            usage=self.usage,
            extra=self.extra(),
        )


def joined(parts: list[str]) -> str:
    return with_surrogates_paired("".join(parts))
