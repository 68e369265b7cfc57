"""Builds the JSON Schema of the `permissions` table, from which editors offer hints."""

from typing import Any

from creor.config.rules import VERDICTS
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, category_of, pattern_kind

_PATTERN_HELP = {
    "path": 'Patterns are paths, as in .gitignore: {"*.env": "deny"}.',
    "command": 'Patterns are commands: {"git diff *": "allow", "rm *": "deny"}.',
    "url": 'Patterns are hosts, or whole URLs if they hold `://`: {"*.example.com": "allow"}.',
    "name": "Patterns are names, and may hold `*`.",
}
_VERDICT: dict[str, Any] = {"enum": list(VERDICTS)}
_PATTERN_LIST: dict[str, Any] = {"type": "array", "items": {"type": "string"}}
_PATTERN_TABLE: dict[str, Any] = {
    "type": "object",
    "properties": {
        "allow": _PATTERN_LIST | {"description": "What matches these patterns is allowed."},
        "ask": _PATTERN_LIST | {"description": "What matches these patterns needs approval."},
        "deny": _PATTERN_LIST | {"description": "What matches these patterns is denied."},
        "default": _VERDICT | {"description": "This applies when no pattern matches."},
    },
    "additionalProperties": _VERDICT,
}


def permissions_schema() -> dict[str, Any]:
    entries = {"*": _entry("*", "This applies when no other rule does.")}
    for name, tools in CATEGORIES.items():
        members = "MCP servers and plugins" if name == "mcp" else ", ".join(tools)
        entries[name] = _entry(name, f"This category covers {members}.")
    for name in TOOL_NAMES:
        entries[name] = _entry(name, f"This tool is in the category `{category_of(name)}`.")
    entries["read"] = _entry("read", "This covers all reading, by tools, searches and commands.")
    entries["edit"] = _entry("edit", "This covers all changes to files, by tools and commands.")
    # Editors suggest this tool's name with an underscore. Both spellings are accepted.
    del entries["external-directory"]
    entries["external_directory"] = _entry(
        "external-directory", "This covers paths outside the workspace."
    )
    return {
        "type": "object",
        "properties": entries,
        "additionalProperties": {"anyOf": [_VERDICT, _PATTERN_TABLE]},
    }


def _entry(subject: str, description: str) -> dict[str, Any]:
    kind = pattern_kind(subject)
    if not kind:
        return _VERDICT | {"description": description}
    return {
        "anyOf": [_VERDICT, _PATTERN_TABLE],
        "description": f"{description} {_PATTERN_HELP[kind]}",
    }
