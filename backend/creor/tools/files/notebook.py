"""Reads Jupyter notebooks, and locates their parts in the JSON text.

An edit replaces only a span of that text, so the rest of the file stays as it was saved.
"""

import json
import re
from typing import Any, NamedTuple

from creor.protocol.base import CreorError
from creor.workspace.files.lines import split_lines

_SEPARATORS = re.compile(r"[\s,:]*")
_MAX_OUTPUT_CHARS = 2_000


class JsonMember(NamedTuple):
    """A JSON value, and the span that it takes up in the text."""

    value: Any
    start: int
    end: int


def array_items(text: str, start: int) -> list[JsonMember]:
    """Return the values of the array at `start`. An object gives its keys and values in turn."""
    decoder = json.JSONDecoder()
    items = []
    position = _skip_separators(text, start + 1)
    while text[position] not in "]}":
        value, end = decoder.raw_decode(text, position)
        items.append(JsonMember(value, position, end))
        position = _skip_separators(text, end)
    return items


def object_members(text: str, start: int) -> dict[str, JsonMember]:
    """Return the values of the object at `start`, by key."""
    items = array_items(text, start)
    return {key.value: value for key, value in zip(items[::2], items[1::2], strict=True)}


def _skip_separators(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position


def parse(text: str) -> dict[str, Any]:
    try:
        notebook = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CreorError(f"The notebook is not valid JSON: {error}.") from error
    match notebook:
        case {"cells": [*cells]} if all(map(_is_cell, cells)):
            return dict(notebook)
    raise CreorError("The file is not a notebook in format 4: it has no list of cells.")


def _is_cell(value: Any) -> bool:
    return isinstance(value, dict) and "source" in value


def render(text: str) -> str:
    """Return the notebook's cells and their outputs as plain text for the model."""
    parts = []
    for number, cell in enumerate(parse(text)["cells"], 1):
        id_note = f", id {cell['id']}" if "id" in cell else ""
        parts.append(f"[cell {number}: {cell.get('cell_type')}{id_note}]")
        parts.append(_as_text(cell["source"]))
        for output in cell.get("outputs") or []:
            parts += _render_output(output)
    return "".join(part if part.endswith("\n") else part + "\n" for part in parts)


def _render_output(output: dict[str, Any]) -> list[str]:
    data = output.get("data") or {}
    if output.get("text"):
        text = _as_text(output["text"])
    elif "ename" in output:
        text = f"{output['ename']}: {output.get('evalue')}"
    else:
        text = _as_text(data.get("text/plain") or "")
    if len(text) > _MAX_OUTPUT_CHARS:
        text = text[:_MAX_OUTPUT_CHARS] + "…"
    images = [f"[{media_type}]" for media_type in data if media_type.startswith("image/")]
    return ["[output]", text, *images]


def _as_text(source: Any) -> str:
    """Join a text that the notebook stores either as one string or as a list of lines."""
    if isinstance(source, list):
        return "".join(map(str, source))
    return str(source)


def source_like(source: str, example: Any) -> str | list[str]:
    """Return a cell's source in the same form as `example`: one string, or a list of lines."""
    return source if isinstance(example, str) else split_lines(source)


def dump_at(value: Any, text: str, position: int) -> str:
    """Serialize a value for `position`, with the notebook's own indentation and escaping."""
    # Every writer escapes control characters, so those do not show that it escapes non-ASCII.
    has_escapes = re.search(r"(?<!\\)\\u(?!00[01])", text) is not None
    ensure_ascii = text.isascii() and has_escapes
    layout = re.match(r"\s*\{(?P<newline>\r?\n)(?P<indent>[ \t]*)", text)
    if not layout:
        has_spaces = re.match(r'\s*\{\s*"[^"]*": ', text)
        separators = (", ", ": ") if has_spaces else (",", ":")
        return json.dumps(value, ensure_ascii=ensure_ascii, separators=separators)
    line = text[text.rfind("\n", 0, position) + 1 : position]
    line_indent = line[: len(line) - len(line.lstrip())]
    dumped = json.dumps(value, ensure_ascii=ensure_ascii, indent=layout["indent"])
    return dumped.replace("\n", layout["newline"] + line_indent)
