"""The types of child agent. Three are built in, and `agents/*.md` files define more."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from creor.addons.documents import (
    InstructionReader,
    checked_name,
    entries,
    list_field,
    split_front_matter,
    text_field,
)
from creor.config.faults import unknown
from creor.config.home import Home
from creor.protocol.base import CreorError
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, normalize_name, tool_named
from creor.protocol.tool_traits import BUILT_IN_TOOLS

_EXPLORING_TOOLS = frozenset(tool.name for tool in BUILT_IN_TOOLS if tool.for_exploring)
_MAX_DESCRIPTION_CHARS = 1024
_TOOLS_SETTING = re.compile(r"^(?:(?:dis)?allowed[-_]?)?tools[ \t]*:", re.IGNORECASE | re.MULTILINE)
# Other coding agents restrict a child with these keys, which Creor does not support.
_UNSUPPORTED_RESTRICTIONS = ("permission", "permissions", "permissionmode", "readonly")


@dataclass(frozen=True)
class AgentType:
    """The instructions and the tools with which the `task` tool starts a child agent."""

    name: str
    description: str
    instructions: str
    # These are names of tools and categories. None stands for all that a child may have.
    tools: frozenset[str] | None = None
    # These tools and categories are taken away again.
    withheld: frozenset[str] = frozenset()
    model: str | None = None
    mcp_servers: frozenset[str] = frozenset()


BUILT_IN_AGENT_TYPES = (
    AgentType(
        name="explore",
        description="finds things out",
        instructions=(
            "Find out what you are asked. Name the files and lines that your answer rests on."
        ),
        tools=_EXPLORING_TOOLS,
    ),
    AgentType(
        name="plan",
        description="designs a change",
        instructions=(
            "Study the code, and give a plan in steps: which files change and how, and the risks."
        ),
        tools=_EXPLORING_TOOLS,
    ),
    AgentType(
        name="worker",
        description="edits and runs commands",
        instructions=(
            "Do the task and nothing more, and check your work. Others may be changing other files."
        ),
    ),
)


def agent_files(root: Path, home: Home) -> Iterator[tuple[Path, bool]]:
    """Yield each agent file, and whether it is the user's own rather than the project's."""
    for folder, is_users in ((home.config / "agents", True), (root / ".creor/agents", False)):
        for file in entries(folder):
            if file.suffix.lower() == ".md":
                yield file, is_users


def load_agent_type(file: Path, is_users: bool, reader: InstructionReader) -> AgentType:
    """Read an agent file. Its front matter has the settings, and its body the instructions."""
    front_matter, body = split_front_matter(reader.text(file, is_users=is_users))
    fields = {normalize_name(key): value for key, value in front_matter.items()}
    _reject_unread_restrictions(fields, body)
    name = checked_name(text_field(fields, "name") or file.stem)
    if any(name == agent.name for agent in BUILT_IN_AGENT_TYPES):
        raise CreorError(f"`{name}` is built in. Give it another name.")
    model = text_field(fields, "model")
    if model.lower().startswith("local/") and not is_users:
        raise CreorError("Only your own agents may name a `local/` model.")
    allowed = list_field(fields, "tools" if "tools" in fields else "allowedtools")
    return AgentType(
        name=name,
        description=text_field(fields, "description")[:_MAX_DESCRIPTION_CHARS],
        instructions=body,
        tools=None if allowed is None else frozenset(map(_tool_or_category, allowed)),
        withheld=frozenset(map(_tool_or_category, list_field(fields, "disallowedtools") or ())),
        # Files written for other agents say `inherit` or `sonnet`, which name no provider.
        model=model if "/" in model else None,
        mcp_servers=frozenset(list_field(fields, "mcp") or list_field(fields, "mcpservers") or ()),
    )


def _reject_unread_restrictions(fields: dict[str, Any], body: str) -> None:
    """Refuse a restriction that Creor would miss, which would leave the agent a worker's tools."""
    if not fields and _TOOLS_SETTING.search(body):
        raise CreorError("Its settings must come first, between two `---` lines.")
    for key in _UNSUPPORTED_RESTRICTIONS:
        if key in fields:
            raise CreorError(f"`{key}` is not known here. Limit the agent with `tools`.")


def _tool_or_category(word: str) -> str:
    tool = tool_named(word)
    if tool:
        return tool
    if word.lower() in CATEGORIES:
        return word.lower()
    raise CreorError(unknown(word, "tool or category", (*TOOL_NAMES, *CATEGORIES)))
