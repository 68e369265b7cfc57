"""The names by which flags, rules and calls may refer to tools. All derive from their traits."""

from typing import get_args

from creor.protocol.tool_traits import (
    BUILT_IN_TOOLS,
    OUTSIDE_PREFIXES,
    Access,
    Category,
    PatternKind,
    traits_of,
)

TOOL_NAMES = tuple(tool.name for tool in BUILT_IN_TOOLS)
UP_FRONT = tuple(tool.name for tool in BUILT_IN_TOOLS if tool.up_front)
EDITING_TOOLS = tuple(tool.name for tool in BUILT_IN_TOOLS if tool.access is Access.EDITS)
SHELLS = tuple(tool.name for tool in BUILT_IN_TOOLS if tool.access is Access.RUNS_COMMANDS)
CATEGORIES: dict[str, tuple[str, ...]] = {
    category: tuple(tool.name for tool in BUILT_IN_TOOLS if tool.category == category)
    for category in get_args(Category)
}

_PATTERNS_OF_CATEGORY: dict[str, PatternKind] = {
    "file": "path",
    "code": "path",
    "shell": "command",
    "web": "url",
    "mcp": "name",
}


def normalize_name(name: str) -> str:
    """Return the form in which `NotebookEdit`, `notebook-edit` and `notebook_edit` are equal."""
    return name.strip().lower().replace("_", "").replace("-", "")


_BY_SPELLING = {
    normalize_name(spelling): tool.name
    for tool in BUILT_IN_TOOLS
    for spelling in (tool.name, *tool.spellings)
}


def tool_named(spelling: str) -> str | None:
    """Return the name of the tool that a spelling stands for, if there is one."""
    spelling = spelling.removeprefix("functions.")  # Some models put this before each name.
    if spelling.startswith(OUTSIDE_PREFIXES):
        return spelling
    return _BY_SPELLING.get(normalize_name(spelling))


def category_of(tool: str) -> str:
    return traits_of(tool).category


def words_for(tool: str) -> set[str]:
    """Return the words that select a tool: its name, its category, and `mcp__SERVER`."""
    server = "__".join(tool.split("__")[:2])
    return {tool, category_of(tool), server}


def pattern_kind(subject: str) -> PatternKind | None:
    """Return what the patterns of a tool or a category match, or None if it takes none."""
    if subject in CATEGORIES:
        return _PATTERNS_OF_CATEGORY.get(subject)
    traits = traits_of(subject)
    if traits.category in ("file", "code"):
        return "path"
    return traits.patterns
