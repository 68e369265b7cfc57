"""Prepares a conversation for the model that gets it now. Other models may have taken part in it.

Every wire format alternates between the model and the user. So this module groups a conversation
into messages: each is either one `Reply`, or a `UserGroup` of all that lies between two replies.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from creor.protocol.images import Image
from creor.protocol.messages import ChatItem, Note, Prompt, Reply, ToolResult

Json = dict[str, Any]
UserGroup = list[Prompt | Note | ToolResult]  # The tool results come first.

# Every provider accepts a call id of nine letters and digits. Mistral accepts no other kind.
PORTABLE_ID_LENGTH = 9
_PORTABLE_ID = re.compile(rf"[A-Za-z0-9]{{{PORTABLE_ID_LENGTH}}}")


def group_messages(items: list[ChatItem], model: str) -> Iterator[Reply | UserGroup]:
    """Yield the conversation's messages as `model` may receive them.

    A reply from another model loses its reasoning and its provider's private data. Its calls,
    and their results, get ids that every provider accepts.
    """
    new_ids: dict[str, str] = {}  # This maps the call ids of the latest reply, if they change.
    for is_reply, run in groupby(items, lambda item: type(item) is Reply):
        group: UserGroup = []
        for item in run:
            if not isinstance(item, Reply):
                if new_ids and isinstance(item, ToolResult):
                    item = item.model_copy(update={"call_id": new_ids[item.call_id]})
                group.append(item)
            elif item.model == model:
                new_ids = {}
                yield item
            else:
                new_ids = {call.id: _portable_id(call.id) for call in item.calls}
                yield _portable_reply(item, new_ids)
        if not is_reply:
            yield group


class CachingRenderer:
    """Turns a conversation into its wire form, without redoing the part that has not changed.

    Everything before the conversation's last reply is cached for the next request.
    """

    def __init__(
        self, model: str, render_message: Callable[[Reply | UserGroup], list[Json]]
    ) -> None:
        self._model = model
        self._render_message = render_message
        self._cached_items: list[ChatItem] = []
        self._cached_messages: list[Json] = []

    def render(self, items: list[ChatItem]) -> list[Json]:
        if not self._cache_applies_to(items):
            self._cached_items = []
            self._cached_messages = []
        start = len(self._cached_items)
        end = _last_reply_index(items, start)
        self._cached_items = items[:end]
        self._cached_messages += self._render_items(items[start:end])
        return self._cached_messages + self._render_items(items[end:])

    def _cache_applies_to(self, items: list[ChatItem]) -> bool:
        count = len(self._cached_items)
        if items[:count] != self._cached_items:
            return False
        # After a rewind the last cached group may have grown, unless a reply still follows it.
        return count < len(items) and type(items[count]) is Reply

    def _render_items(self, items: list[ChatItem]) -> list[Json]:
        rendered: list[Json] = []
        for message in group_messages(items, self._model):
            rendered += self._render_message(message)
        return rendered


def text_for_model(item: Prompt | Note) -> str:
    """Return the item's text, with tags around whatever Creor wrote and the user did not."""
    if isinstance(item, Note):
        return _in_creor_tags(item.text)
    if item.context:
        return f"{item.prompt}\n\n{_in_creor_tags(item.context)}"
    return item.prompt


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"


def _in_creor_tags(text: str) -> str:
    return f"<creor>\n{text}\n</creor>"


def _last_reply_index(items: list[ChatItem], start: int) -> int:
    """Return the index of the last reply from `start` on, or `start` if there is none."""
    for index in reversed(range(start, len(items))):
        if type(items[index]) is Reply:
            return index
    return start


def _portable_id(call_id: str) -> str:
    if _PORTABLE_ID.fullmatch(call_id):
        return call_id
    return hashlib.sha256(call_id.encode()).hexdigest()[:PORTABLE_ID_LENGTH]


def _portable_reply(reply: Reply, new_ids: dict[str, str]) -> Reply:
    calls = [call.model_copy(update={"id": new_ids[call.id], "extra": {}}) for call in reply.calls]
    return reply.model_copy(update={"calls": calls, "reasoning": "", "extra": {}})
