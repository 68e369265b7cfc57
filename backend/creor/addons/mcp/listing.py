"""Reads a server's lists, in such a way that one odd tool does not cost the others."""

from collections.abc import Awaitable, Callable
from typing import Any

MAX_LISTED = 1_000


async def list_all(list_page: Callable[..., Awaitable[Any]], attribute: str) -> list[Any]:
    """Collect the items that each page of a listing holds in `attribute`, up to the limit."""
    items: list[Any] = []
    cursor = None
    for _ in range(MAX_LISTED):  # This ends even if a server sends empty pages forever.
        page = await list_page(cursor=cursor)
        items += getattr(page, attribute)
        cursor = page.next_cursor
        if not cursor or len(items) >= MAX_LISTED:
            break
    return items[:MAX_LISTED]


def repaired_tool(tool: Any) -> dict[str, Any] | None:
    """Return the parts of a listed tool that Creor uses, or None if it has no name.

    The SDK refuses a whole list if one tool in it departs from the specification.
    """
    name = tool.get("name") if isinstance(tool, dict) else None
    if not name or not isinstance(name, str):
        return None
    description = tool.get("description")
    annotations = _as_object(tool.get("annotations"))
    return {
        "name": name,
        "description": description if isinstance(description, str) else "",
        "inputSchema": _repaired_schema(_as_object(tool.get("inputSchema"))),
        "annotations": {"readOnlyHint": annotations.get("readOnlyHint") is True},
    }


def _repaired_schema(schema: dict[str, Any]) -> dict[str, Any]:
    properties = _as_object(schema.get("properties"))
    required = schema.get("required")
    if not isinstance(required, list):
        required = []
    repaired = schema | {
        "type": "object",
        "properties": {name: _as_object(value) for name, value in properties.items()},
        "required": [name for name in required if isinstance(name, str)],
    }
    repaired.pop("$schema", None)
    return repaired


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
