"""Keeps providers' keys and the user's secrets away from the model and out of the log."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from creor.protocol.base import Model

# Local servers take placeholders such as "ollama" as their key, and those are no secrets.
_SHORTEST_KEY = 12
_SHORTEST_FRAGMENT = 6
_FIELDS_WITH_FIXED_VALUES = ("kind", "state", "severity", "id")
# Creor puts this mark where it has left text out.
_CUT_MARK = re.compile(r"(\n?\[?…(?: [^\n…]* …\])?\n?)")
ModelT = TypeVar("ModelT", bound=Model)


class Secrets:
    """Replaces each known secret in a text with a placeholder that names it."""

    def __init__(self, provider_keys: Callable[[], Iterable[str]]) -> None:
        self.key_variables: frozenset[str] = frozenset()  # These variables hold providers' keys.
        self.granted: dict[str, str] = {}  # Commands get these environment variables.
        self._provider_keys = provider_keys
        self._placeholders: dict[str, str] = {}  # A value stays here after it has been replaced.

    def keep(self, name: str, value: str) -> None:
        """Pass a secret to later commands as a variable, and hide it and each of its lines."""
        self.granted[name] = value
        lines = [line.strip() for line in value.split("\n") if len(line) >= _SHORTEST_KEY]
        self._placeholders |= dict.fromkeys([value, *lines], f"[secret {name}]")

    def redact(self, text: str) -> str:
        keys = (*self._provider_keys(), *(os.environ.get(name, "") for name in self.key_variables))
        placeholders = {key: "[provider key]" for key in keys if len(key) >= _SHORTEST_KEY}
        placeholders |= self._placeholders
        longest_first = sorted(placeholders, key=len, reverse=True)
        for secret in longest_first:
            text = text.replace(secret, placeholders[secret])
        if "…" in text:
            for secret in longest_first:
                text = _redact_fragments(text, secret, placeholders[secret])
        return text

    def redacted(self, value: ModelT) -> ModelT:
        """Return a copy of a pydantic model with every text in it redacted."""
        return value.model_validate(self._redact_json(value.model_dump()))

    def _redact_json(self, part: Any) -> Any:
        if isinstance(part, dict):
            return {
                key: value if key in _FIELDS_WITH_FIXED_VALUES else self._redact_json(value)
                for key, value in part.items()
            }
        if isinstance(part, list):
            return [self._redact_json(item) for item in part]
        if isinstance(part, str):
            return self.redact(part)
        return part


def _redact_fragments(text: str, secret: str, placeholder: str) -> str:
    """Hide the start or the end of a secret that was cut in two when the text was shortened."""
    head = secret[:_SHORTEST_FRAGMENT]
    tail = secret[-_SHORTEST_FRAGMENT:]
    if head not in text and tail not in text:
        return text
    pieces = _CUT_MARK.split(text)  # The marks are at the odd indexes.
    lengths = range(len(secret), _SHORTEST_FRAGMENT - 1, -1)
    for mark in range(1, len(pieces), 2):
        before = pieces[mark - 1]
        if head in before[-len(secret) :]:
            for length in lengths:
                if before.endswith(secret[:length]):
                    pieces[mark - 1] = before[:-length] + placeholder
                    break
        after = pieces[mark + 1]
        if tail in after[: len(secret)]:
            for length in lengths:
                if after.startswith(secret[-length:]):
                    pieces[mark + 1] = placeholder + after[length:]
                    break
    return "".join(pieces)
