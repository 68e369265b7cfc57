"""Puts a reply together from the pieces in which it is streamed."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from creor.protocol.events import Notice, ReasoningDelta, TextDelta, Usage
from creor.protocol.messages import ModelRequest, Reply, ToolCall
from creor.providers.base import ShowEvent, TransientError
from creor.providers.history import PORTABLE_ID_LENGTH, Json
from creor.util.ids import new_id
from creor.util.text import with_surrogates_paired, without_surrogates

FinishReason = Literal["complete", "cut off", "filtered"]

# Gateways pass on the finish reasons of many vendors, so these match by their words.
_FILTERED = re.compile(r"filter|refusal|safety|recitation|prohibited|blocklist|spii|guardrail")
_CUT_OFF = re.compile(r"length|max_\w*tokens|context_window|pause_turn")
_FAILED = re.compile(r"error|fail|malformed|unexpected|abort|cancel|timeout|insufficient|^other$")
_COMPLETE = re.compile(r"stop|^end|eos|^complete|tool|function_call")


@dataclass
class PartialCall:
    """Holds as much of a tool call as has arrived."""

    index: int | None = None
    id: str = ""
    name: str = ""
    argument_pieces: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


class ReplyBuilder:
    """Collects one reply. Each wire format has a subclass that reads that format's events."""

    def __init__(self, show: ShowEvent) -> None:
        self.finish_reason: FinishReason | None = None  # This is None until the reply has ended.
        self.filter_explanation = ""  # The provider may say why it stopped a reply.
        self.calls: list[PartialCall] = []
        self.usage = Usage()
        self._show = show
        self._text: list[str] = []
        self._reasoning: list[str] = []

    def handle_event(self, event: Json) -> None:
        """Add one event of the stream to the reply."""
        raise NotImplementedError

    def end_stream(self) -> None:
        """Add anything that was held back to see what would follow it."""

    def note_finish_reason(self, reason: str) -> None:
        """Take the server's word for why the reply ended. Raise if the word means a failure."""
        word = reason.lower()
        if _FAILED.search(word):
            raise TransientError(f"The model failed while replying ({reason[:100]}).")
        if _FILTERED.search(word):
            self.finish_reason = "filtered"
            if word not in ("content_filter", "refusal") and not self.filter_explanation:
                self.filter_explanation = reason
        elif _CUT_OFF.search(word):
            self.finish_reason = "cut off"
        elif self.finish_reason is None:
            self.finish_reason = "complete"
            if not _COMPLETE.search(word):
                text = f"The reply may be incomplete. It ended for the reason `{reason[:100]}`."
                self._show(Notice(text=text))

    def extra(self) -> Json:
        """Return what the model needs back in later requests, besides its text and calls."""
        return {}

    def add_text(self, text: str | None, *, starts_block: bool = False) -> None:
        """Add to the reply's text and show it. A blank line separates two blocks."""
        added = _append_piece(self._text, text, starts_block=starts_block)
        if added:
            self._show(TextDelta(text=without_surrogates(added)))

    def add_reasoning(self, text: str | None, *, starts_block: bool = False) -> None:
        """Add to the reply's reasoning and show it. A blank line separates two blocks."""
        added = _append_piece(self._reasoning, text, starts_block=starts_block)
        if added:
            self._show(ReasoningDelta(text=without_surrogates(added)))

    def build(self, model: str, request: ModelRequest) -> Reply:
        return Reply(
            model=model,
            text=join_pieces(self._text),
            reasoning=join_pieces(self._reasoning),
            calls=self._finished_calls(request),
            cut_off=self.finish_reason == "cut off",
            usage=self.usage,
            extra=self.extra(),
        )

    def _finished_calls(self, request: ModelRequest) -> list[ToolCall]:
        """Return the calls with unique ids. Some servers omit an id, or use one twice."""
        if not self.calls:
            return []
        earlier_replies = (item for item in request.items if type(item) is Reply)
        used_ids = {call.id for reply in earlier_replies for call in reply.calls}
        calls = []
        for call in self.calls:
            call_id = call.id
            if not call_id or call_id in used_ids:
                call_id = new_id()[:PORTABLE_ID_LENGTH]
            used_ids.add(call_id)
            arguments = join_pieces(call.argument_pieces)
            calls.append(
                ToolCall(id=call_id, name=call.name, arguments=arguments, extra=call.extra)
            )
        return calls


def event_type(event: Json) -> Any:
    """Return an event's `type`. An event that has none but holds an `error` counts as an error."""
    default = "error" if "error" in event else ""
    return event.get("type", default)


def join_pieces(pieces: list[str]) -> str:
    """Join streamed text, in which the halves of one character may lie in two pieces."""
    return with_surrogates_paired("".join(pieces))


def _append_piece(pieces: list[str], text: str | None, *, starts_block: bool) -> str:
    """Append text, after a blank line if it starts a later block. Return what was added."""
    text = text or ""
    if starts_block and pieces:
        text = "\n\n" + text
    if text:
        pieces.append(text)
    return text
