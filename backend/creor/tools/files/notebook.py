"""Jupyter notebooks as text, so that an edit leaves the rest of the JSON as it was saved."""

import json
import re
from typing import Any, NamedTuple

from creor.protocol.base import CreorError
from creor.workspace.files.lines import split_lines

_BETWEEN = re.compile(r"[\s,:]*")
_OUTPUT_CHARS = 2_000


class JsonMember(NamedTuple):
    value: Any
    start: int
    end: int


def items(text: str, start: int) -> list[JsonMember]:
    """The values in the array at `start`; for an object, its keys and values in turn."""
    found, position, decoder = [], start + 1, json.JSONDecoder()
    while (gap := _BETWEEN.match(text, position)) and text[gap.end()] not in "]}":
        value, position = decoder.raw_decode(text, gap.end())
        found.append(JsonMember(value, gap.end(), position))
    return found


def members(text: str, start: int) -> dict[str, JsonMember]:
    found = items(text, start)
    return {key.value: value for key, value in zip(found[::2], found[1::2], strict=True)}


def parse(text: str) -> dict[str, Any]:
    try:
        notebook = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CreorError(f"The notebook is not valid JSON: {error}.") from error
    match notebook:
        case {"cells": [*cells]} if all(isinstance(c, dict) and "source" in c for c in cells):
            return dict(notebook)
    raise CreorError("The file is not a notebook in format 4: it has no list of cells.")


def joined(source: Any) -> str:
    return "".join(map(str, source)) if isinstance(source, list) else str(source)


def render(text: str) -> str:
    """The cells and their outputs, for reading."""
    parts = []
    for number, cell in enumerate(parse(text)["cells"], 1):
        label = f", id {cell['id']}" if "id" in cell else ""
        parts += [f"[cell {number}: {cell.get('cell_type')}{label}]", joined(cell["source"])]
        for output in cell.get("outputs") or []:
            data = output.get("data") or {}
            error = f"{output['ename']}: {output.get('evalue')}" if "ename" in output else None
            shown = joined(output.get("text") or error or data.get("text/plain") or "")
            images = [f"[{kind}]" for kind in data if kind.startswith("image/")]
            cut = shown if len(shown) <= _OUTPUT_CHARS else shown[:_OUTPUT_CHARS] + "…"
            parts += ["[output]", cut, *images]
    return "".join(part if part.endswith("\n") else part + "\n" for part in parts)


def dump_at(value: Any, text: str, position: int) -> str:
    """`value` as the notebook's writer would have put it at `position`."""
    escapes = text.isascii() and re.search(r"(?<!\\)\\u(?!00[01])", text) is not None
    layout = re.match(r"\s*\{(\r?\n)([ \t]*)", text)
    if not layout:
        spaced = re.match(r'\s*\{\s*"[^"]*": ', text)
        separators = (", ", ": ") if spaced else (",", ":")
        return json.dumps(value, ensure_ascii=escapes, separators=separators)
    line = text[text.rfind("\n", 0, position) + 1 : position]
    indent = line[: len(line) - len(line.lstrip())]
    dumped = json.dumps(value, ensure_ascii=escapes, indent=layout[2])
    return dumped.replace("\n", layout[1] + indent)


def source_like(source: str, model: Any) -> str | list[str]:
    return source if isinstance(model, str) else split_lines(source)
