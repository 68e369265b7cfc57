"""Recognises a reply that has no call, but is not an answer either."""

import json
import re
from dataclasses import dataclass

from creor.protocol.messages import Reply
from creor.protocol.tool_names import tool_named

# Models write calls in these forms. They reach us as text if the server does not parse them.
_CALL_MARKUP = re.compile(
    r"<(\w+:)?(function[= ]|function_calls>|tool_call>|invoke name=)"
    r"|\[TOOL_CALLS\]|<\|(tool_call|python_tag)|<\uff5c(tool\u2581call|DSML)|\bto=functions\.\w"
)
_CODE = re.compile(r"^ *```.*?(^ *```|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class UnfinishedReply:
    reminder: str  # The model is told this, and asked again.
    failure: str  # The user is told this if the model does no better.


_CALL_AS_TEXT = UnfinishedReply(
    reminder="You wrote a tool call as text, so nothing ran. Make it as a real tool call.",
    failure="The model writes its tool calls as text, so they did not run. Switch on the server's "
    "parsing of tool calls (for llama-server, --jinja), or choose another model.",
)
_ONLY_REASONING = UnfinishedReply(
    reminder="Your reply held only reasoning. Go on with a tool call, or give your answer.",
    failure="The model reasons, but gives no answer. Try again, or choose another model.",
)


def find_unfinished(reply: Reply) -> UnfinishedReply | None:
    if not reply.text.strip():
        return _ONLY_REASONING if reply.reasoning.strip() else None
    prose = _CODE.sub("", reply.text)  # An answer may show such markup as an example.
    if _CALL_MARKUP.search(prose) or _is_call_in_json(reply.text):
        return _CALL_AS_TEXT
    return None


def _is_call_in_json(text: str) -> bool:
    """Tell whether the whole text is a JSON object that names a tool and its arguments."""
    try:
        parsed = json.loads(text.strip().strip("`").removeprefix("json"))
    except (ValueError, RecursionError):
        return False
    match parsed:
        case {"name": str(name), "arguments": _} | {"name": str(name), "parameters": _}:
            return bool(tool_named(name)) or name.startswith("mcp__")
    return False
