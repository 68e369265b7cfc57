"""Implements OpenAI's Chat Completions format, which most providers and local servers use.

A reply's `extra` is stored in the session log, and has these keys:

- `reasoning_key` names the field in which the server sent the reasoning and wants it back.
- `reasoning_details` holds OpenRouter's signed reasoning.
"""

import json
import re
from collections.abc import Set
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from creor.protocol.events import Usage
from creor.protocol.messages import ModelRequest, Note, Reply, ToolResult
from creor.providers import failures
from creor.providers.base import Endpoint, ShowEvent
from creor.providers.history import CachingRenderer, Json, UserGroup, data_url, text_for_model
from creor.providers.reply_builder import PartialCall, ReplyBuilder
from creor.providers.streaming import CACHING, EFFORT, OptionalFeature, StreamingProvider
from creor.providers.thinking_tags import ThinkingTagSplitter

_USAGE_REPORTS = OptionalFeature(r"stream_options|include_usage")
_EARLIER_REASONING = OptionalFeature(r"reasoning_(content|details)|messages.*reasoning")
_MAY_BE_CLAUDE = re.compile(r"claude|anthropic|^openrouter/|^auto$|@preset/", re.IGNORECASE)

# Gemini documents this as the signature to send with a call that another model made.
_GEMINI_PLACEHOLDER_SIGNATURE = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}


class ChatCompletionsProvider(StreamingProvider):
    path = "/chat/completions"
    optional_features = (_USAGE_REPORTS, _EARLIER_REASONING, CACHING)

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._renderer_with_reasoning = CachingRenderer(
            endpoint.name, partial(self._render_message, with_reasoning=True)
        )
        self._renderer_without_reasoning = CachingRenderer(
            endpoint.name, partial(self._render_message, with_reasoning=False)
        )

    def prepare(
        self, request: ModelRequest, disabled: Set[OptionalFeature], show: ShowEvent
    ) -> tuple[Json, ReplyBuilder]:
        provider = self.endpoint.provider
        body: Json = {"model": self.endpoint.model, "stream": True}
        # Mistral reports usage without being asked.
        if provider != "mistral" and _USAGE_REPORTS not in disabled:
            body["stream_options"] = {"include_usage": True}
        if request.effort and EFFORT not in disabled:
            if _is_openrouter(self.endpoint):
                body["reasoning"] = {"effort": request.effort}
            else:
                body["reasoning_effort"] = request.effort
        if _takes_cache_marks(self.endpoint) and CACHING not in disabled:
            body["cache_control"] = {"type": "ephemeral"}
        if request.tools:
            body["tools"] = [{"type": "function", "function": vars(spec)} for spec in request.tools]
        if _EARLIER_REASONING in disabled:
            history = self._renderer_without_reasoning.render(request.items)
        else:
            history = self._renderer_with_reasoning.render(request.items)
        body["messages"] = [{"role": "system", "content": request.system}, *history]
        return body, _ChatCompletionsReplyBuilder(show)

    def _render_message(self, message: Reply | UserGroup, *, with_reasoning: bool) -> list[Json]:
        if not isinstance(message, Reply):
            return self._render_user_group(message)
        rendered: Json = {"role": "assistant", "content": message.text or None}
        if message.calls:
            rendered["tool_calls"] = self._render_calls(message)
        if with_reasoning:
            rendered |= self._reasoning_fields(message)
        return [rendered]

    def _render_calls(self, reply: Reply) -> list[Json]:
        is_from_other_model = reply.model != self.endpoint.name
        needs_placeholder = is_from_other_model and _is_gemini(self.endpoint)
        rendered = []
        for call in reply.calls:
            function = {"name": call.valid_name, "arguments": call.input_json}
            extra = _GEMINI_PLACEHOLDER_SIGNATURE if needs_placeholder else call.extra
            rendered.append({"id": call.id, "type": "function", "function": function, **extra})
        return rendered

    def _reasoning_fields(self, reply: Reply) -> Json:
        details = reply.extra.get("reasoning_details")
        if details:
            return {"reasoning_details": details}
        key = reply.extra.get("reasoning_key", "reasoning_content")
        if not key:
            return {}
        # DeepSeek needs the field on every reply, even on one that another model wrote.
        if reply.reasoning or self.endpoint.provider == "deepseek":
            return {key: reply.reasoning}
        return {}

    def _render_user_group(self, group: UserGroup) -> list[Json]:
        """Return a message for each tool result, and then one user message at most.

        Many chat templates insist that the roles alternate.
        """
        messages: list[Json] = []
        user_texts: list[str] = []
        for item in group:
            follows_tool_result = bool(messages) and not user_texts
            if isinstance(item, ToolResult):
                messages.append(
                    {"role": "tool", "tool_call_id": item.call_id, "content": item.output}
                )
            elif isinstance(item, Note) and follows_tool_result:
                messages[-1]["content"] += f"\n\n{text_for_model(item)}"
            else:
                user_texts.append(text_for_model(item))
        image_urls = [data_url(image) for item in group for image in item.images]
        if not user_texts and not image_urls:
            return messages
        if messages and self.endpoint.provider == "mistral":
            # Mistral does not let a user message follow a tool result.
            messages.append({"role": "assistant", "content": "I have the results."})
        messages.append(_user_message(user_texts, image_urls))
        return messages


def _is_gemini(endpoint: Endpoint) -> bool:
    host = urlsplit(endpoint.base_url).hostname or ""
    is_at_vertex = host.endswith(".googleapis.com") and "gemini" in endpoint.model
    return endpoint.provider == "gemini" or is_at_vertex


def _is_openrouter(endpoint: Endpoint) -> bool:
    host = urlsplit(endpoint.base_url).hostname or ""
    return endpoint.provider == "openrouter" or f".{host}".endswith(".openrouter.ai")


def _takes_cache_marks(endpoint: Endpoint) -> bool:
    """Claude caches only when it is asked to. A router or a preset may lead to Claude as well."""
    return _is_openrouter(endpoint) and bool(_MAY_BE_CLAUDE.search(endpoint.model))


def _user_message(texts: list[str], image_urls: list[str]) -> Json:
    text = "\n\n".join(texts) or "The images from those results:"
    if not image_urls:
        return {"role": "user", "content": text}
    images = [{"type": "image_url", "image_url": {"url": url}} for url in image_urls]
    return {"role": "user", "content": [{"type": "text", "text": text}, *images]}


class _ChatCompletionsReplyBuilder(ReplyBuilder):
    def __init__(self, show: ShowEvent) -> None:
        super().__init__(show)
        self._extra: Json = {}
        self._content = ThinkingTagSplitter(self._add_tagged_reasoning, self.add_text)

    def handle_event(self, event: Json) -> None:
        if event.get("error"):
            raise failures.from_stream_error(event["error"])
        if event.get("usage"):
            self.usage = _parse_usage(event["usage"])
        if event.get("choices"):
            choice = event["choices"][0]
            # A server that does not stream sends a whole `message` in place of a `delta`.
            self._add_delta(choice.get("delta") or choice.get("message") or {})
            self._read_finish_reason(choice)

    def extra(self) -> Json:
        return self._extra

    def end_stream(self) -> None:
        self._content.end()

    def _read_finish_reason(self, choice: Json) -> None:
        if choice.get("error"):
            raise failures.from_stream_error(choice["error"])
        # Azure names the categories that it filtered.
        results = choice.get("content_filter_results") or {}
        filtered = [name for name, result in results.items() if result.get("filtered")]
        if filtered:
            self.filter_explanation = ", ".join(filtered)
        # OpenRouter passes on the vendor's own reason, which may reveal a failure behind `stop`.
        for key in ("finish_reason", "native_finish_reason"):
            if choice.get(key):
                self.note_finish_reason(choice[key])

    def _add_tagged_reasoning(self, text: str) -> None:
        # A server that leaves the tags in the text has no field in which to take reasoning back.
        self._extra.setdefault("reasoning_key", None)
        self.add_reasoning(text)

    def _add_delta(self, delta: Json) -> None:
        for key in ("reasoning_content", "reasoning"):
            if delta.get(key):
                self._extra["reasoning_key"] = key
                self.add_reasoning(delta[key])
                break
        for piece in delta.get("reasoning_details") or []:
            self._add_reasoning_detail(piece)
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, list):
            for part in content:
                self._add_content_part(part)
        elif content:
            self._content.feed(content)
        for fragment in delta.get("tool_calls") or []:
            self._add_call_fragment(fragment)

    def _add_content_part(self, part: Json) -> None:
        self._content.feed(part.get("text") or "")
        # Mistral sends its reasoning like this, and has no field in which to take it back.
        for thought in part.get("thinking") or []:
            self._extra["reasoning_key"] = None
            self.add_reasoning(thought.get("text"))

    def _add_reasoning_detail(self, piece: Json) -> None:
        """Join the pieces of a signed thought. OpenRouter streams it, and wants it back whole."""
        details = self._extra.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        is_same_thought = all(last.get(key) == piece.get(key) for key in ("type", "index"))
        continues_last = bool(last) and is_same_thought and "data" not in piece
        if not continues_last:
            details.append(dict(piece))
            return
        for key, value in piece.items():
            if not value:
                continue
            if key in ("text", "summary"):
                earlier_text = last.get(key) or ""
                last[key] = earlier_text + value
            else:
                last[key] = value

    def _add_call_fragment(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        index = fragment.get("index")
        call_id = fragment.get("id") or ""
        name = function.get("name") or ""
        arguments = function.get("arguments") or ""

        call = self._continued_call(index=index, call_id=call_id, name=name, arguments=arguments)
        if call is None:
            call = PartialCall(index=index)
            self.calls.append(call)
        if not call.id:
            call.id = call_id
        if not call.name:
            call.name = name
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        call.argument_pieces.append(arguments)
        if fragment.get("extra_content"):
            call.extra["extra_content"] = fragment["extra_content"]

    def _continued_call(
        self, *, index: int | None, call_id: str, name: str, arguments: Any
    ) -> PartialCall | None:
        """Return the call that a fragment continues, or None if the fragment starts a new call.

        The index should decide this. But some servers omit it, some always send 0, and some omit
        the id.
        """
        candidates = (call for call in reversed(self.calls) if index in (None, call.index))
        latest = next(candidates, None)
        if latest is None:
            return None
        has_other_id = call_id and latest.id and call_id != latest.id
        if has_other_id:
            if name:
                return None
            return next((call for call in self.calls if call.id == call_id), latest)
        if name and latest.name:
            latest_looks_complete = "".join(latest.argument_pieces).rstrip().endswith("}")
            if latest_looks_complete and str(arguments).startswith("{"):
                return None
        return latest


def _parse_usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    cost = usage.get("cost")
    return Usage(
        input_tokens=usage.get("prompt_tokens") or 0,
        output_tokens=usage.get("completion_tokens") or 0,
        cached_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
        cost=cost if isinstance(cost, int | float) else None,
    )
