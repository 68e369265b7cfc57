"""The types of child agent. Three are built in, and `agents/*.md` files define more."""

import re
from dataclasses import dataclass
from typing import Any

from creor.addons.definition_files import DefinitionFile
from creor.addons.documents import InstructionReader
from creor.addons.front_matter import list_field, name_field, split_front_matter, text_field
from creor.config.faults import unknown
from creor.protocol.base import CreorError
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, normalize_name, tool_named
from creor.protocol.tool_traits import BUILT_IN_TOOLS

_EXPLORING_TOOLS = frozenset(tool.name for tool in BUILT_IN_TOOLS if tool.for_exploring)
_MAX_DESCRIPTION_CHARS = 1024
_TOOLS_SETTING = re.compile(
    r"^[ \t]*(?:(?:dis)?allowed[-_]?)?tools[ \t]*:", re.IGNORECASE | re.MULTILINE
)
# Other coding agents restrict a child with these keys, which Creor does not support.
_UNSUPPORTED_RESTRICTIONS = ("permission", "permissions", "readonly")
# These values of `permissionMode` take nothing away. The session's own policy applies instead.
_UNRESTRICTED_MODES = ("", "default", "acceptedits", "auto", "bypasspermissions")
_EVERY_TOOL = (["*"], ["all"], ["all", "tools"])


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
    # A file that was written for another coding agent allows these, and Creor cannot provide them.
    missing_tools: tuple[str, ...] = ()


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


def load_agent_type(file: DefinitionFile, reader: InstructionReader) -> AgentType:
    """Read an agent file. Its front matter has the settings, and its body the instructions."""
    fields, body = split_front_matter(file.read(reader))
    _reject_unread_restrictions(fields, body)
    name = name_field(fields, default=file.path.stem)
    if any(name == agent.name for agent in BUILT_IN_AGENT_TYPES):
        raise CreorError(f"`{name}` is built in. Give it another name.")
    model = text_field(fields, "model")
    if model.lower().startswith("local/") and not file.is_users:
        raise CreorError("Only your own agents may name a `local/` model.")

    allowed = _allowed_words(fields)
    # A tool that is withheld for a pattern, as in `Bash(rm *)`, is withheld altogether.
    withheld = [word.partition("(")[0] for word in list_field(fields, "disallowedtools") or ()]
    missing = [word for word in allowed or () if not _tool_or_category(word)]
    if not file.is_for_another_agent:
        _reject_unknown_tools([*missing, *withheld])
    return AgentType(
        name=name,
        description=text_field(fields, "description")[:_MAX_DESCRIPTION_CHARS],
        instructions=body,
        tools=None if allowed is None else _known_tools(allowed),
        withheld=_known_tools(withheld),
        # Files written for other agents say `inherit` or `sonnet`, which name no provider.
        model=model if "/" in model else None,
        mcp_servers=frozenset(list_field(fields, "mcp") or list_field(fields, "mcpservers") or ()),
        missing_tools=tuple(missing),
    )


def _allowed_words(fields: dict[str, Any]) -> list[str] | None:
    """Return the tools as the file names them, or None if it allows all."""
    words = list_field(fields, "tools" if "tools" in fields else "allowedtools")
    if words is None or [word.lower() for word in words] in _EVERY_TOOL:
        return None
    return words


def _reject_unread_restrictions(fields: dict[str, Any], body: str) -> None:
    """Refuse a restriction that Creor would miss, which would leave the agent a worker's tools."""
    if not fields and _TOOLS_SETTING.search(body):
        raise CreorError("Its settings must come first, between two `---` lines.")
    if "tools" not in fields:
        for key, value in fields.items():
            if isinstance(value, str) and _TOOLS_SETTING.search(value.partition("\n")[2]):
                raise CreorError(f"Its tools are indented under `{key}`. Remove that indent.")
    for key in _UNSUPPORTED_RESTRICTIONS:
        if key in fields:
            raise CreorError(f"`{key}` is not known here. Limit the agent with `tools`.")
    if "PreToolUse" in fields.get("hooks", ()):
        raise CreorError("Its `hooks` would not run here. Move them to a plugin.")
    if normalize_name(text_field(fields, "permissionmode")) not in _UNRESTRICTED_MODES:
        raise CreorError("Its `permissionMode` is not known here. Limit the agent with `tools`.")


def _reject_unknown_tools(words: list[str]) -> None:
    for word in words:
        if not _tool_or_category(word):
            raise CreorError(unknown(word, "tool or category", (*TOOL_NAMES, *CATEGORIES)))


def _known_tools(words: list[str]) -> frozenset[str]:
    return frozenset(tool for word in words if (tool := _tool_or_category(word)))


def _tool_or_category(word: str) -> str | None:
    word = word.strip().removesuffix("__*")  # `mcp__db__*` stands for the whole server.
    if tool := tool_named(word):
        return tool
    return word.lower() if word.lower() in CATEGORIES else None
