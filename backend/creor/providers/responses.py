"""Implements OpenAI's Responses format.

Creor asks the server to store nothing, so each request carries the earlier reasoning, encrypted.
A reply's `extra` is stored in the session log, and has these keys:

- `items` holds the reply's output items, in the form in which they are sent back.
- `fresh` is true if the request was sent without the reasoning of earlier replies.
"""

from collections.abc import Set

from creor.protocol.events import Usage
from creor.protocol.images import Image
from creor.protocol.messages import ModelRequest, Note, Prompt, Reply, ToolCall, ToolResult
from creor.providers import failures
from creor.providers.base import ShowEvent
from creor.providers.history import Json, UserGroup, data_url, group_messages, text_for_model
from creor.providers.reply_builder import PartialCall, ReplyBuilder, event_type
from creor.providers.streaming import CACHING, EFFORT, OptionalFeature, StreamingProvider

# OpenAI gives summaries of the reasoning only to organisations that it has verified.
_REASONING_SUMMARIES = OptionalFeature(r"summar|'reasoning'")
_ENCRYPTED_REASONING = OptionalFeature(r"encrypted.content is not supported|\binclude\b")
# The server rejects earlier reasoning when, for example, the key is another organisation's.
_EARLIER_REASONING = OptionalFeature(
    r"encrypted.content|item.*(not found|reasoning)", stays_disabled=False
)


class ResponsesProvider(StreamingProvider):
    path = "/responses"
    optional_features = (_REASONING_SUMMARIES, _ENCRYPTED_REASONING, _EARLIER_REASONING, CACHING)

    def prepare(
        self, request: ModelRequest, disabled: Set[OptionalFeature], show: ShowEvent
    ) -> tuple[Json, ReplyBuilder]:
        body: Json = {"model": self.endpoint.model, "stream": True, "store": False}
        body |= _reasoning_options(request, disabled)
        if request.cache_key and CACHING not in disabled:
            body["prompt_cache_key"] = request.cache_key
        if request.tools:
            # A strict schema could not have optional parameters.
            body["tools"] = [
                {"type": "function", **vars(spec), "strict": False} for spec in request.tools
            ]
        history = list(group_messages(request.items, self.endpoint.name))
        omits_earlier_reasoning = _EARLIER_REASONING in disabled
        if omits_earlier_reasoning:
            first_with_reasoning = len(history)
        else:
            first_with_reasoning = _first_with_valid_reasoning(history)
        body["instructions"] = request.system
        body["input"] = _render_history(history, first_with_reasoning)
        return body, _ResponsesReplyBuilder(show, omits_earlier_reasoning)


def _reasoning_options(request: ModelRequest, disabled: Set[OptionalFeature]) -> Json:
    reasoning: Json = {}
    if _REASONING_SUMMARIES not in disabled:
        reasoning["summary"] = "auto"
    if request.effort and EFFORT not in disabled:
        reasoning["effort"] = request.effort
    options: Json = {}
    if reasoning:
        options["reasoning"] = reasoning
    if _ENCRYPTED_REASONING not in disabled:
        options["include"] = ["reasoning.encrypted_content"]
    return options


def _first_with_valid_reasoning(history: list[Reply | UserGroup]) -> int:
    """Return the index of the last reply that had to do without the reasoning before it, or 0."""
    first = 0
    for index, message in enumerate(history):
        if isinstance(message, Reply) and message.extra.get("fresh"):
            first = index
    return first


def _render_history(history: list[Reply | UserGroup], first_with_reasoning: int) -> list[Json]:
    items: list[Json] = []
    for index, message in enumerate(history):
        if isinstance(message, Reply):
            items += _render_reply(message, with_reasoning=index >= first_with_reasoning)
        else:
            items += map(_render_user_item, message)
    return items


def _render_user_item(item: Prompt | Note | ToolResult) -> Json:
    if not isinstance(item, ToolResult):
        return {"role": "user", "content": _text_and_images(text_for_model(item), item.images)}
    output = _text_and_images(item.output, item.images) if item.images else item.output
    return {"type": "function_call_output", "call_id": item.call_id, "output": output}


def _text_and_images(text: str, images: list[Image]) -> list[Json]:
    content: list[Json] = [{"type": "input_text", "text": text}]
    for image in images:
        content.append({"type": "input_image", "image_url": data_url(image), "detail": "auto"})
    return content


def _render_reply(reply: Reply, *, with_reasoning: bool) -> list[Json]:
    calls = map(_render_call, reply.calls)
    stored_items = reply.extra.get("items")
    if with_reasoning and stored_items:
        # A stored `function_call` item only marks the place of the next call.
        return [
            item | next(calls) if item["type"] == "function_call" else item for item in stored_items
        ]
    if not reply.text:
        return list(calls)
    content = [{"type": "output_text", "text": reply.text, "annotations": []}]
    return [{"type": "message", "role": "assistant", "content": content}, *calls]


def _render_call(call: ToolCall) -> Json:
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.valid_name,
        "arguments": call.input_json,
    }


class _ResponsesReplyBuilder(ReplyBuilder):
    def __init__(self, show: ShowEvent, omits_earlier_reasoning: bool) -> None:
        super().__init__(show)
        self._omits_earlier_reasoning = omits_earlier_reasoning
        self._finished_items: list[Json] = []
        self._unfinished_calls: dict[str | None, PartialCall] = {}  # The keys are call ids.
        self._current_message_was_streamed = False

    def handle_event(self, event: Json) -> None:
        item = event.get("item") or {}
        match event_type(event).removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self.add_text(event["delta"], starts_block=not self._current_message_was_streamed)
                self._current_message_was_streamed = True
            case "reasoning_summary_part.added":
                self.add_reasoning("", starts_block=True)
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.add_reasoning(event["delta"])
            case "output_item.added" if item["type"] == "function_call":
                call = PartialCall(id=item.get("call_id") or "", name=item.get("name") or "")
                self._unfinished_calls[item.get("call_id")] = call
            case "output_item.done":
                self._finish_item(item)
            case "completed":
                self._end_response(event["response"], is_complete=True)
            case "incomplete":
                self._end_response(event["response"], is_complete=False)
            case "failed":
                raise failures.from_stream_error(event["response"].get("error"))
            case "error":
                raise failures.from_stream_error(event)

    def extra(self) -> Json:
        extra: Json = {"items": []}
        if self.finish_reason == "complete" and not self._unfinished_calls:
            extra["items"] = self._finished_items
        if self._omits_earlier_reasoning:
            extra["fresh"] = True
        return extra

    def _finish_item(self, item: Json) -> None:
        if item["type"] == "function_call":
            self._finish_call(item)
            # The call itself is in `Reply.calls`, so only its place is stored here.
            item = {key: item[key] for key in ("type", "id") if key in item}
        elif item["type"] == "message":
            if not self._current_message_was_streamed:
                texts = (part.get("text") or part.get("refusal", "") for part in item["content"])
                self.add_text("".join(texts), starts_block=True)
            self._current_message_was_streamed = False
        self._finished_items.append(item)

    def _finish_call(self, item: Json) -> None:
        self._unfinished_calls.pop(item.get("call_id"), None)
        call = PartialCall(
            id=item.get("call_id") or "",
            name=item["name"],
            argument_pieces=[item.get("arguments") or ""],
        )
        self.calls.append(call)

    def _end_response(self, response: Json, *, is_complete: bool) -> None:
        if response.get("status") in ("failed", "cancelled"):  # A gateway may call it completed.
            raise failures.from_stream_error(response.get("error") or response["status"])
        if response.get("status") == "incomplete":
            is_complete = False
        if not self._finished_items:  # A server may send its items only in the last event.
            for item in response.get("output") or []:
                self._finish_item(item)
        incomplete_details = response.get("incomplete_details") or {}
        if incomplete_details.get("reason") == "content_filter":
            self.finish_reason = "filtered"
        elif is_complete and not self._unfinished_calls:
            self.finish_reason = "complete"
        else:
            self.finish_reason = "cut off"
        if self._unfinished_calls:
            # This call is not run, because it is the last one in a reply that was cut off.
            first_unfinished, *_ = self._unfinished_calls.values()
            self.calls.append(first_unfinished)
        self.usage = _parse_usage(response.get("usage") or {})


def _parse_usage(usage: Json) -> Usage:
    details = usage.get("input_tokens_details") or {}
    return Usage(
        input_tokens=usage.get("input_tokens") or 0,
        output_tokens=usage.get("output_tokens") or 0,
        cached_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
    )
