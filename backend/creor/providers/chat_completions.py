"""OpenAI's Chat Completions format, which most providers and local servers speak."""

import json
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from creor.protocol.base import new_id, without_surrogates
from creor.protocol.events import Usage
from creor.protocol.messages import (
    ChatItem,
    ModelRequest,
    Note,
    Prompt,
    Reply,
    ToolCall,
    ToolResult,
)
from creor.providers.base import Endpoint, PassingError
from creor.providers.http import error_text, new_client, post_for_events

Json = dict[str, Any]


class ChatCompletions:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._client = new_client(endpoint.base_url, endpoint.key)

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        body = json.dumps(self._body(request), ensure_ascii=False, separators=(",", ":")).encode()
        stream = _Stream(on_text)
        events = post_for_events(self._client, self.endpoint, "/chat/completions", body)
        async with aclosing(events):
            async for data in events:
                try:
                    stream.take(data)
                except (ValueError, TypeError, AttributeError, KeyError) as error:
                    raise PassingError(f"The model sent a malformed event: {data[:100]}") from error
        if not stream.finish:
            raise PassingError("The model's reply broke off.")
        used = {call.id for item in request.items if isinstance(item, Reply) for call in item.calls}
        return stream.reply(self.endpoint.name, used)

    async def close(self) -> None:
        await self._client.aclose()

    def _body(self, request: ModelRequest) -> Json:
        messages = [{"role": "system", "content": request.system}, *self._messages(request.items)]
        body: Json = {"model": self.endpoint.model, "stream": True}
        if self.endpoint.provider != "mistral":  # it refuses the key, and reports usage anyway
            body["stream_options"] = {"include_usage": True}
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(t)} for t in request.tools]
        return body | {"messages": messages}

    def _messages(self, items: list[ChatItem]) -> list[Json]:
        messages: list[Json] = []
        for _, run in groupby(items, type):
            images = []
            for item in run:
                if isinstance(item, Note) and messages and messages[-1]["role"] == "tool":
                    # Some servers refuse a user message straight after a result.
                    messages[-1]["content"] += f"\n\n{_noted(item.text)}"
                    continue
                messages.append(self._message(item))
                images += item.images if isinstance(item, ToolResult) else []
            if images:  # a tool message cannot carry them
                urls = [f"data:{image.media_type};base64,{image.base64}" for image in images]
                parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
                label = {"type": "text", "text": "The images from those results:"}
                messages.append({"role": "user", "content": [label, *parts]})
        return messages

    def _message(self, item: ChatItem) -> Json:
        match item:
            case Prompt():
                context = f"\n\n{_noted(item.context)}" if item.context else ""
                return {"role": "user", "content": item.prompt + context}
            case Note():
                return {"role": "user", "content": _noted(item.text)}
            case ToolResult():
                return {"role": "tool", "tool_call_id": item.call_id, "content": item.output}
        own = item.model == self.endpoint.name
        message: Json = {"role": "assistant", "content": item.text or None}
        if own and item.reasoning:
            message["reasoning_content"] = item.reasoning
        if item.calls:
            message["tool_calls"] = [
                _call(call) | (call.extra if own else {}) for call in item.calls
            ]
        return message


def _noted(text: str) -> str:
    return f"<creor>\n{text}\n</creor>"


def _call(call: ToolCall) -> Json:
    try:
        valid = isinstance(json.loads(call.arguments), dict)
    except (ValueError, RecursionError):
        valid = False
    # Servers parse the history's arguments, and would refuse every later request.
    function = {"name": call.name or "unnamed", "arguments": call.arguments if valid else "{}"}
    return {"id": call.id, "type": "function", "function": function}


@dataclass
class _PartialCall:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)


class _Stream:
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.finish: str | None = None
        self._on_text = on_text
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[_PartialCall] = []
        self._usage: Json = {}

    def take(self, data: str) -> None:
        if data == "[DONE]":
            self.finish = self.finish or "stop"
            return
        event = json.loads(data or "{}")
        if event.get("error"):
            raise PassingError(f"The model failed while replying: {error_text(event)}")
        self._usage = event.get("usage") or self._usage
        for choice in (event.get("choices") or [])[:1]:
            delta = choice.get("delta") or {}
            text = delta.get("content")
            if isinstance(text, list):
                text = "".join(part.get("text", "") for part in text)
            if text := text or delta.get("refusal"):
                self._text.append(text)
                self._on_text(without_surrogates(text))
            self._reasoning.append(delta.get("reasoning_content") or "")
            for fragment in delta.get("tool_calls") or []:
                self._add(fragment)
            self.finish = choice.get("finish_reason") or self.finish

    def _add(self, fragment: Json) -> None:
        """Some servers omit `index`, some always send 0, and some omit `id`."""
        function, index, call_id = (
            fragment.get("function") or {},
            fragment.get("index"),
            fragment.get("id"),
        )
        name, arguments = function.get("name"), function.get("arguments") or ""
        call = next((c for c in reversed(self._calls) if index in (None, c.index)), None)
        if call and call_id and call.id and call_id != call.id:
            known = next((c for c in self._calls if c.id == call_id), None)
            call = None if name else known or call
        elif call and name and call.name and "".join(call.arguments).rstrip().endswith("}"):
            call = None if str(arguments).startswith("{") else call
        if call is None:
            self._calls.append(call := _PartialCall(index))
        call.id, call.name = call.id or call_id or "", call.name or name or ""
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if extra := fragment.get("extra_content"):
            call.extra["extra_content"] = extra

    def reply(self, model: str, used_ids: set[str]) -> Reply:
        calls = []
        for call in self._calls:
            call_id = call.id if call.id and call.id not in used_ids else new_id()[:9]
            used_ids.add(call_id)
            arguments = _joined(call.arguments)
            calls.append(
                ToolCall(id=call_id, name=call.name, arguments=arguments, extra=call.extra)
            )
        details = self._usage.get("prompt_tokens_details") or {}
        return Reply(
            model=model,
            text=_joined(self._text),
            reasoning=_joined(self._reasoning),
            calls=calls,
            cut_off=self.finish == "length",
            usage=Usage(
                input_tokens=self._usage.get("prompt_tokens") or 0,
                output_tokens=self._usage.get("completion_tokens") or 0,
                cached_tokens=details.get("cached_tokens") or 0,
            ),
        )


def _joined(parts: list[str]) -> str:
    """Mends a surrogate pair that was split between two events."""
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
