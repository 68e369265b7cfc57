"""Shows a tool call while the model is still writing it, since a long edit can take a minute."""

import asyncio
import re
from typing import Any

from pydantic_core import from_json

from creor.protocol.events import ToolProgress
from creor.protocol.tool_names import tool_named
from creor.providers.base import ShowEvent
from creor.providers.reply_builder import ReplyBuilder, join_pieces
from creor.util.text import without_surrogates

_INTERVAL_SECONDS = 0.2
_SHOWN_LINES = 40
_MAX_LINE_CHARS = 500
_TARGET_KEYS = ("file_path", "path", "description")
_TEXT_KEYS = ("content", "new_string", "new_str", "patch", "source", "plan", "command")
_FILE_IN_A_PATCH = re.compile(r"^(?:\*\*\* \w+ File: |\+\+\+ (?:b/)?)(.+)$", re.MULTILINE)


class CallProgress:
    """Shows a reply's latest call a few times a second. A quick call is never shown."""

    def __init__(self, builder: ReplyBuilder, show: ShowEvent) -> None:
        self._builder = builder
        self._show = show
        self._timer: asyncio.TimerHandle | None = None

    def note_event(self) -> None:
        if self._builder.calls and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_INTERVAL_SECONDS, self._report)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _report(self) -> None:
        self._timer = None
        call = self._builder.calls[-1]
        self._show(describe_partial_call(call.name, join_pieces(call.argument_pieces)))


def describe_partial_call(name: str, arguments_so_far: str) -> ToolProgress:
    arguments = _parse_partial(arguments_so_far)
    edits = arguments.get("edits")
    if edits and isinstance(edits, list) and isinstance(edits[-1], dict):
        arguments |= edits[-1]
    text = _first_text(arguments, _TEXT_KEYS)
    target = _first_text(arguments, _TARGET_KEYS)
    if "patch" in arguments:
        target = ["", *_FILE_IN_A_PATCH.findall(text)][-1]
    lines = text.splitlines()
    return ToolProgress(
        tool=tool_named(name) or name,
        target=target[:_MAX_LINE_CHARS],
        text="\n".join(line[:_MAX_LINE_CHARS] for line in lines[-_SHOWN_LINES:]),
        line_count=len(lines),
    )


def _parse_partial(text: str) -> dict[str, Any]:
    try:
        parsed = from_json(without_surrogates(text), allow_partial="trailing-strings")
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _first_text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), "")
