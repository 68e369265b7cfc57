"""Writes JSON values for people, with nothing left out."""

import json
from collections.abc import Iterator
from typing import Any

_INDENT = "  "


def as_outline(value: dict[str, Any] | list[Any]) -> Iterator[str]:
    """Yield a line for each entry. An entry's lines are indented, so none can pose as another."""
    if isinstance(value, dict):
        entries = [(f"{_as_name(name)}:", entry) for name, entry in value.items()]
    else:
        entries = [("-", entry) for entry in value]
    for label, entry in entries:
        if entry and isinstance(entry, dict | list):
            lines = list(as_outline(entry))
        else:
            lines = _as_text(entry).split("\n")
            if len(lines) == 1:
                yield f"{label} {lines[0]}"
                continue
        yield label
        yield from (_INDENT + line for line in lines)


def on_one_line(value: dict[str, Any]) -> str:
    entries = (f"{_as_name(name)}: {_as_text(entry)}" for name, entry in value.items())
    return " ".join(", ".join(entries).split())


def _as_name(name: str) -> str:
    return name if name.isprintable() else json.dumps(name)


def _as_text(value: Any) -> str:
    if value and isinstance(value, str):
        return value
    if value and isinstance(value, list):
        return ", ".join(map(_as_text, value))
    if value and isinstance(value, dict):
        return f"({on_one_line(value)})"
    return json.dumps(value)
