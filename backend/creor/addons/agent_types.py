"""The kinds of child agent: three built in, and those in `agents/*.md`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from creor.addons.documents import (
    Reader,
    checked_name,
    entries,
    list_field,
    split_front,
    text_field,
)
from creor.config.faults import unknown
from creor.config.home import Home
from creor.protocol.base import CreorError
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, fold, tool_named
from creor.protocol.tool_traits import BUILT_IN_TOOLS

_READING = frozenset(tool.name for tool in BUILT_IN_TOOLS if tool.for_exploring)
_LIMIT = re.compile(r"^(?:(?:dis)?allowed[-_]?)?tools[ \t]*:", re.IGNORECASE | re.MULTILINE)
_OTHERS_LIMITS = ("permission", "permissions", "permissionmode", "readonly")


@dataclass(frozen=True)
class AgentType:
    name: str
    description: str
    instructions: str
    tools: frozenset[str] | None = None  # tools and categories. None: all that a child may have.
    withheld: frozenset[str] = frozenset()
    model: str | None = None
    mcp_servers: frozenset[str] = frozenset()


BUILT_IN = (
    AgentType(
        "explore",
        "finds things out",
        "Find out what you are asked. Name the files and lines that your answer rests on.",
        _READING,
    ),
    AgentType(
        "plan",
        "designs a change",
        "Study the code, and give a plan in steps: which files change and how, and the risks.",
        _READING,
    ),
    AgentType(
        "worker",
        "edits and runs commands",
        "Do the task and nothing more, and check your work. Others may be changing other files.",
    ),
)


def agent_files(root: Path, home: Home) -> Iterator[tuple[Path, bool]]:
    for folder, is_users in ((home.config / "agents", True), (root / ".creor/agents", False)):
        yield from ((file, is_users) for file in entries(folder) if file.suffix.lower() == ".md")


def load_agent_type(file: Path, is_users: bool, reader: Reader) -> AgentType:
    fields, body = split_front(reader.text(file, is_users=is_users))
    fields = {fold(key): value for key, value in fields.items()}
    # A limit that went unread would leave the agent with a worker's tools.
    if not fields and _LIMIT.search(body):
        raise CreorError("Its settings must come first, between two `---` lines.")
    if key := next((key for key in _OTHERS_LIMITS if key in fields), None):
        raise CreorError(f"`{key}` is not known here. Limit the agent with `tools`.")
    name = checked_name(text_field(fields, "name") or file.stem)
    if any(name == each.name for each in BUILT_IN):
        raise CreorError(f"`{name}` is built in. Give it another name.")
    model = text_field(fields, "model")
    if model.lower().startswith("local/") and not is_users:
        raise CreorError("Only your own agents may name a `local/` model.")
    words = list_field(fields, "tools" if "tools" in fields else "allowedtools")
    return AgentType(
        name,
        text_field(fields, "description")[:1024],
        body,
        None if words is None else frozenset(map(_tool_or_category, words)),
        frozenset(map(_tool_or_category, list_field(fields, "disallowedtools") or ())),
        model=model if "/" in model else None,  # other agents' files say `inherit` or `sonnet`
        mcp_servers=frozenset(list_field(fields, "mcp") or list_field(fields, "mcpservers") or ()),
    )


def _tool_or_category(word: str) -> str:
    if name := tool_named(word) or (word.lower() in CATEGORIES and word.lower()):
        return name
    raise CreorError(unknown(word, "tool or category", (*TOOL_NAMES, *CATEGORIES)))
