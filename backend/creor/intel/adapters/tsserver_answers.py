"""Converts tsserver's answers to LSP's. Its lines and columns count from 1, and LSP's from 0."""

from pathlib import Path
from typing import Any

Json = dict[str, Any]

_SEVERITIES = {"error": 1, "warning": 2}
_HINT = 4
_VARIABLE = 13
# This maps tsserver's kinds of symbols to LSP's. Any other kind counts as a variable.
_SYMBOL_KINDS = {
    "module": 2,
    "class": 5,
    "local class": 5,
    "method": 6,
    "getter": 6,
    "setter": 6,
    "property": 7,
    "constructor": 9,
    "enum": 10,
    "interface": 11,
    "type": 11,
    "function": 12,
    "local function": 12,
    "const": 14,
    "enum member": 22,
}


def diagnostics(found: list[Json]) -> list[Json]:
    return [
        {
            "range": _range(diagnostic),
            "severity": _SEVERITIES.get(diagnostic["category"], _HINT),
            "code": diagnostic.get("code"),
            "message": diagnostic["text"],
        }
        for diagnostic in found
        if diagnostic.get("start")
    ]


def locations(spans: list[Json]) -> list[Json]:
    return [_location(span) for span in spans]


def hover(info: Json | None) -> Json | None:
    if not info:
        return None
    parts = [f"```typescript\n{info['displayString']}\n```", info["documentation"]]
    parts += [f"@{tag['name']} {tag.get('text', '')}" for tag in info.get("tags", ())]
    return {"contents": [part for part in parts if part]}


def document_symbols(tree: Json) -> list[Json]:
    """Return the symbols below a node of the file's outline, without the imported ones."""
    return [
        {
            "name": node["text"],
            "kind": _SYMBOL_KINDS.get(node["kind"], _VARIABLE),
            "selectionRange": _range(node.get("nameSpan") or node["spans"][0]),
            "children": document_symbols(node),
        }
        for node in tree.get("childItems", ())
        if node["kind"] != "alias"
    ]


def workspace_symbols(items: list[Json]) -> list[Json]:
    return [
        {
            "name": item["name"],
            "kind": _SYMBOL_KINDS.get(item["kind"], _VARIABLE),
            "location": _location(item),
        }
        for item in items
    ]


def workspace_edit(files: list[Json], new_name: str) -> Json:
    changes: dict[str, list[Json]] = {}
    for file in files:
        edits = changes.setdefault(Path(file["file"]).as_uri(), [])
        for span in file["locs"]:
            text = span.get("prefixText", "") + new_name + span.get("suffixText", "")
            edits.append({"range": _range(span), "newText": text})
    return {"changes": changes}


def _location(span: Json) -> Json:
    return {"uri": Path(span["file"]).as_uri(), "range": _range(span)}


def _range(span: Json) -> Json:
    return {
        end: {"line": span[end]["line"] - 1, "character": span[end]["offset"] - 1}
        for end in ("start", "end")
    }
