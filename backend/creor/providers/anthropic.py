"""Implements Anthropic's Messages format, with prompt caching and thinking.

A reply's `extra` is stored in the session log, and has these keys:

- `prefix` is a hash of the start of the request that the reply answered.
- `fresh` is true if that request was sent without the thinking of earlier replies.
- `blocks` holds the reply's content blocks, if any of them is a thinking block.
"""

import hashlib
import json
from collections.abc import Set

from pydantic_core import to_json

from creor.protocol.events import Usage
from creor.protocol.messages import ModelRequest, Reply
from creor.providers import failures
from creor.providers.base import ShowEvent
from creor.providers.content_blocks import render_message, render_tool
from creor.providers.deferred_tools import defer_loaded_tools, tools_in_prefix
from creor.providers.history import Json, UserGroup, group_messages
from creor.providers.reply_builder import PartialCall, ReplyBuilder, event_type, join_pieces
from creor.providers.streaming import CACHING, EFFORT, OptionalFeature, StreamingProvider

_EARLIER_THINKING = OptionalFeature(
    r"signature|thinking.? blocks?|expected .thinking", stays_disabled=False
)
_ADAPTIVE_THINKING = OptionalFeature(r"adaptive|thinking|effort|output_config")
_DEFERRED_TOOLS = OptionalFeature(r"defer|tool.reference|tool definitions|tool.search")
_LONG_REPLIES = OptionalFeature(r"max_tokens")

# A model that is older than adaptive thinking takes a number of tokens in place of an effort.
_THINKING_BUDGETS = {"low": 1024, "medium": 4096, "high": 16_000}
_KNOWN_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use")
_CACHE_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}


class AnthropicProvider(StreamingProvider):
    path = "/messages"
    optional_features = (
        _EARLIER_THINKING,
        _LONG_REPLIES,
        _ADAPTIVE_THINKING,
        CACHING,
        _DEFERRED_TOOLS,
    )

    def prepare(
        self, request: ModelRequest, disabled: Set[OptionalFeature], show: ShowEvent
    ) -> tuple[Json, ReplyBuilder]:
        tools = [render_tool(spec) for spec in request.tools]
        history = list(group_messages(request.items, self.endpoint.name))
        messages = [render_message(message) for message in history]
        if self._may_be_claude and _DEFERRED_TOOLS not in disabled:
            tools = defer_loaded_tools(tools, history, messages)
        prefix_hash = _hash_prefix(request.system, tools_in_prefix(tools), history[0])
        request_facts: Json = {"prefix": prefix_hash}
        if _EARLIER_THINKING in disabled:
            request_facts["fresh"] = True
        else:
            for index in range(_first_with_valid_thinking(history, prefix_hash), len(history)):
                if isinstance(history[index], Reply):
                    messages[index] = render_message(history[index], with_thinking=True)
        system: Json = {"type": "text", "text": request.system}
        if request.cache_key and CACHING not in disabled:
            _add_cache_breakpoints(system, messages)

        body: Json = {"model": self.endpoint.model, "stream": True}
        body |= _length_and_thinking_options(request, disabled)
        if tools:
            body["tools"] = tools
        body["system"] = [system]
        body["messages"] = messages
        return body, _AnthropicReplyBuilder(show, request_facts)

    @property
    def _may_be_claude(self) -> bool:
        return self.endpoint.provider == "anthropic" or "claude" in self.endpoint.model.lower()


def _hash_prefix(system: str, tools: list[Json], first_message: Reply | UserGroup) -> str:
    prefix = [system, tools, render_message(first_message)]
    return hashlib.sha256(to_json(prefix)).hexdigest()[:16]


def _add_cache_breakpoints(system: Json, messages: list[Json]) -> None:
    """Mark the system prompt and the last two user messages.

    The earlier of those two marks finds the previous request's cache entry, however many blocks
    have been added since.
    """
    system.update(_CACHE_BREAKPOINT)
    user_messages = [message for message in messages if message["role"] == "user"]
    for message in user_messages[-2:]:
        blocks = message["content"]
        blocks[-1] = blocks[-1] | _CACHE_BREAKPOINT


def _length_and_thinking_options(request: ModelRequest, disabled: Set[OptionalFeature]) -> Json:
    effort = None if EFFORT in disabled else request.effort
    max_tokens = 8192 if _LONG_REPLIES in disabled else 64_000
    options: Json = {"max_tokens": max_tokens}
    if _ADAPTIVE_THINKING not in disabled:
        options["thinking"] = {"type": "adaptive", "display": "summarized"}
        if effort:
            options["output_config"] = {"effort": effort}
    elif effort:
        budget = min(_THINKING_BUDGETS[effort], max_tokens // 2)
        options["thinking"] = {"type": "enabled", "budget_tokens": budget}
    return options


def _first_with_valid_thinking(history: list[Reply | UserGroup], prefix_hash: str) -> int:
    """Return the index of the first message whose thinking blocks may be sent back.

    A thinking block is bound to everything that came before it: instructions, tools and messages.
    After a change to any of those, only the blocks that were made since are valid.
    """
    first = len(history)
    for index, message in reversed(list(enumerate(history))):
        if not isinstance(message, Reply) or "prefix" not in message.extra:
            continue
        if message.extra["prefix"] != prefix_hash:
            break
        first = index
        if message.extra.get("fresh"):
            break
    return first


class _AnthropicReplyBuilder(ReplyBuilder):
    def __init__(self, show: ShowEvent, request_facts: Json) -> None:
        super().__init__(show)
        self._request_facts = request_facts
        self._blocks: dict[int, Json] = {}
        self._skipped_indexes: set[int] = set()  # These blocks are of types that are new to us.
        # Each key is the index of a block and the name of the field that the pieces extend.
        self._field_pieces: dict[tuple[int, str], list[str]] = {}
        self._token_counts: Json = {}
        self._stop_reason: str | None = None

    def handle_event(self, event: Json) -> None:
        match event_type(event):
            case "message_start":
                self._update_usage(event["message"].get("usage"))
            case "content_block_start":
                self._start_block(event["index"], event["content_block"])
            case "content_block_delta":
                self._extend_block(event["index"], event["delta"])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                details = event["delta"].get("stop_details") or {}
                explanation = details.get("explanation") or details.get("category")
                self.filter_explanation = explanation or self.filter_explanation
                self._update_usage(event.get("usage"))
            case "message_stop":
                self._end_message()
            case "error":
                raise failures.from_stream_error(event["error"])

    def extra(self) -> Json:
        blocks = self._blocks_to_send_back()
        extra = dict(self._request_facts)
        if any("thinking" in block["type"] for block in blocks):  # Redacted thinking counts too.
            extra["blocks"] = blocks
        return extra

    def _blocks_to_send_back(self) -> list[Json]:
        for (index, field), pieces in self._field_pieces.items():
            block = self._blocks[index]
            initial_text = block.get(field) or ""
            block[field] = initial_text + join_pieces(pieces)
        blocks: list[Json] = []
        for block in self._blocks.values():
            is_unsigned_thinking = block["type"] == "thinking" and "signature" not in block
            if block["type"] == "tool_use":
                blocks.append({"type": "tool_use"})  # The call itself is in `Reply.calls`.
            elif not is_unsigned_thinking:
                blocks.append(block)
        return blocks

    def _start_block(self, index: int, block: Json) -> None:
        if block["type"] not in _KNOWN_BLOCKS:
            self._skipped_indexes.add(index)
            return
        self._blocks[index] = block
        if block["type"] == "tool_use":
            call = PartialCall(index=index, id=block.get("id") or "", name=block.get("name") or "")
            self.calls.append(call)
        elif block["type"] == "text":
            self.add_text(block.get("text"), starts_block=True)
        elif block["type"] == "thinking":
            self.add_reasoning(block.get("thinking"), starts_block=True)

    def _extend_block(self, index: int, delta: Json) -> None:
        if index in self._skipped_indexes:
            return
        field = delta["type"].removesuffix("_delta")
        if field == "input_json":
            [call] = (call for call in self.calls if call.index == index)
            call.argument_pieces.append(delta["partial_json"])
        elif field in ("text", "thinking", "signature") and index in self._blocks:
            self._field_pieces.setdefault((index, field), []).append(delta[field])
            self.add_text(delta.get("text"))
            self.add_reasoning(delta.get("thinking"))

    def _end_message(self) -> None:
        for call in self.calls:
            if call.index is not None and not any(call.argument_pieces):
                # No arguments were streamed, so the start of the block holds all that there are.
                arguments = self._blocks[call.index].get("input") or {}
                call.argument_pieces = [json.dumps(arguments)]
        self.note_finish_reason(self._stop_reason or "end_turn")

    def _update_usage(self, usage: Json | None) -> None:
        counts = self._token_counts
        if usage:
            counts.update({name: count for name, count in usage.items() if count})
        uncached = counts.get("input_tokens", 0)
        read_from_cache = counts.get("cache_read_input_tokens", 0)
        written_to_cache = counts.get("cache_creation_input_tokens", 0)
        self.usage = Usage(
            input_tokens=uncached + read_from_cache + written_to_cache,
            output_tokens=counts.get("output_tokens", 0),
            cached_tokens=read_from_cache,
            cache_write_tokens=written_to_cache,
        )
