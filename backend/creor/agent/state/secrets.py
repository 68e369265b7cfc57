"""What must reach neither the model nor the log: providers' keys, and the user's secrets."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from creor.protocol.base import Model

_SHORTEST_KEY = 12  # local servers take placeholders such as "ollama", which are no secrets
_FIXED_WORDS = ("kind", "state", "severity", "id")
_CUT = re.compile(r"(\n?\[?…(?: [^\n…]* …\])?\n?)")  # how Creor marks text that it left out
_SHORTEST_PART = 6
M = TypeVar("M", bound=Model)


def _without_parts(text: str, value: str, name: str) -> str:
    """A cut may have gone through the value."""
    head, tail = value[:_SHORTEST_PART], value[-_SHORTEST_PART:]
    if head not in text and tail not in text:
        return text
    pieces, lengths = _CUT.split(text), range(len(value), _SHORTEST_PART - 1, -1)
    for cut in range(1, len(pieces), 2):
        before, after = pieces[cut - 1], pieces[cut + 1]
        if head in before[-len(value) :]:
            kept = next((n for n in lengths if before.endswith(value[:n])), 0)
            pieces[cut - 1] = before[:-kept] + name if kept else before
        if tail in after[: len(value)]:
            kept = next((n for n in lengths if after.startswith(value[-n:])), 0)
            pieces[cut + 1] = name * bool(kept) + after[kept:]
    return "".join(pieces)


class Secrets:
    def __init__(self, keys: Callable[[], Iterable[str]]) -> None:
        self.key_variables: frozenset[str] = frozenset()
        self.granted: dict[str, str] = {}  # by variable
        self._keys = keys
        self._names: dict[str, str] = {}  # by value, also one that was replaced

    def keep(self, name: str, value: str) -> None:
        self.granted[name] = value
        parts = [value, *(line.strip() for line in value.split("\n") if len(line) >= _SHORTEST_KEY)]
        self._names |= dict.fromkeys(parts, f"[secret {name}]")

    def redact(self, text: str) -> str:
        keys = (*self._keys(), *(os.environ.get(name, "") for name in self.key_variables))
        names = {key: "[provider key]" for key in keys if len(key) >= _SHORTEST_KEY} | self._names
        values = sorted(names, key=len, reverse=True)
        for value in values:
            text = text.replace(value, names[value])
        if "…" in text:
            for value in values:
                text = _without_parts(text, value, names[value])
        return text

    def redacted(self, value: M) -> M:
        def clean(part: Any) -> Any:
            if isinstance(part, dict):
                return {k: v if k in _FIXED_WORDS else clean(v) for k, v in part.items()}
            if isinstance(part, list):
                return [*map(clean, part)]
            return self.redact(part) if isinstance(part, str) else part

        return value.model_validate(clean(value.model_dump()))
