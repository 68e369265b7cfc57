"""Replies in Anthropic's and OpenAI's own formats, and what those providers insist on."""

import hashlib
import json
import re

from support.model import Answer, refuses

NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


def _event(**data):
    return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n".encode()


def _without_marks(value):
    if isinstance(value, list):
        return [_without_marks(each) for each in value]
    if isinstance(value, dict):
        return {k: _without_marks(v) for k, v in value.items() if k != "cache_control"}
    return value


def _signature(request, messages):
    # Deferred tools are no part of the prefix, but whether there are any is.
    tools = [tool for tool in request.get("tools", []) if not tool.get("defer_loading")]
    has_deferred_tools = len(tools) < len(request.get("tools", []))
    prefix = _without_marks([request["system"], tools, has_deferred_tools, messages])
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def claude(text="", *, thinking=None, call=None, stop=None, usage=None):
    """It binds a thought to all that came before it, and refuses one that has moved."""

    def answer(request):
        messages = request["messages"]
        for number, message in enumerate(messages):
            first = message["content"][0]
            if first.get("signature") not in (None, _signature(request, messages[:number])):
                return refuses(400, "Invalid `signature` in `thinking` block.")
        blocks = []
        if thinking is not None:
            signed = {"type": "signature_delta", "signature": _signature(request, messages)}
            pieces = [{"type": "thinking_delta", "thinking": thinking}, signed]
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, pieces))
        if text:
            blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": text}]))
        if call:
            start = {
                "type": "tool_use",
                "id": f"toolu_{len(messages)}",
                "name": call[0],
                "input": {},
            }
            halves = ("", call[1][:5], call[1][5:])
            blocks.append(
                (start, [{"type": "input_json_delta", "partial_json": h} for h in halves])
            )
        counts = usage or {"input_tokens": 10}
        events = [_event(type="message_start", message={"usage": counts}), _event(type="ping")]
        for index, (start, deltas) in enumerate(blocks):
            events.append(_event(type="content_block_start", index=index, content_block=start))
            events += [_event(type="content_block_delta", index=index, delta=d) for d in deltas]
            events.append(_event(type="content_block_stop", index=index))
        reason = {"stop_reason": stop or ("tool_use" if call else "end_turn")}
        events.append(_event(type="message_delta", delta=reason, usage={"output_tokens": 1000}))
        return Answer([*events, _event(type="message_stop")])

    return answer


def gpt(*items, cut_off=None):
    """`cut_off` is a last call that begins and never ends."""
    events = []
    for item in items:
        events.append(_event(type="response.output_item.added", item=item))
        for part in item.get("summary", []):
            events.append(_event(type="response.reasoning_summary_text.delta", delta=part["text"]))
        for part in item.get("content", []):
            events.append(_event(type="response.output_text.delta", delta=part["text"]))
        events.append(_event(type="response.output_item.done", item=item))
    if cut_off:
        events.append(_event(type="response.output_item.added", item=cut_off))
    usage = {"input_tokens": 30, "output_tokens": 4, "input_tokens_details": {"cached_tokens": 20}}
    ending = "response.incomplete" if cut_off else "response.completed"
    return Answer([*events, _event(type=ending, response={"usage": usage})])


def gpt_says(text, **more):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, **more}


def gpt_calls(call_id, name, **arguments):
    call = {"call_id": call_id, "name": name, "arguments": json.dumps(arguments)}
    return {"type": "function_call", "id": f"fc_{call_id}", **call}


def check_messages(request):
    assert json.dumps(request).count('"cache_control"') <= 4
    owed = []
    for number, message in enumerate(request["messages"]):
        content = message["content"]
        assert content and message["role"] == ("user", "assistant")[number % 2]
        assert all(block["text"].strip() for block in content if block["type"] == "text")
        assert [block.get("tool_use_id") for block in content[: len(owed)]] == owed
        assert all(block["type"] != "tool_result" for block in content[len(owed) :])
        calls = [block for block in content if block["type"] == "tool_use"]
        assert all(NAME.fullmatch(call["id"]) and NAME.fullmatch(call["name"]) for call in calls)
        owed = [call["id"] for call in calls]
    assert request["messages"][-1]["role"] == "user"


def check_responses(request):
    assert request["store"] is False
    owed = []
    for item in request["input"]:
        if item.get("type") == "function_call":
            assert NAME.fullmatch(item["call_id"]) and NAME.fullmatch(item["name"])
            owed.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            owed.remove(item["call_id"])
        assert not (owed and item.get("role") == "user"), "a call has no result"
    assert not owed, "a call has no result"
