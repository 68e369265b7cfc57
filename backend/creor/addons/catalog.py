"""Loads the skills, commands, agent types and plugins that are available to a turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from creor.addons.agent_types import BUILT_IN_AGENT_TYPES, AgentType, load_agent_type
from creor.addons.definition_files import DefinitionFile, markdown_files, skill_files
from creor.addons.documents import InstructionReader
from creor.addons.plugins import Plugin, Plugins
from creor.addons.skills import Skill, load_command, load_skill
from creor.protocol.base import CreorError, describe_error

MAX_FILES = 500  # This limit holds for skills, commands and agent types separately.
Definition = TypeVar("Definition", Skill, AgentType)


@dataclass
class AddonCatalog:
    """The add-ons that were found, and a sentence for the user about each that is not usable."""

    # A command file counts as a skill.
    skills: dict[str, Skill] = field(default_factory=dict)
    agent_types: dict[str, AgentType] = field(default_factory=dict)
    plugins: list[Plugin] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def load_addons(reader: InstructionReader, plugins: Plugins) -> AddonCatalog:
    """Read all add-ons from disk. This blocks."""
    gate = reader.gate
    enabled_plugins = plugins.enabled()
    skills, skill_problems = _load_files(skill_files(reader), load_skill, reader)
    command_files = markdown_files(reader, "commands")
    commands, command_problems = _load_files(command_files, load_command, reader)
    agent_files = markdown_files(reader, "agents")
    custom_types, type_problems = _load_files(agent_files, load_agent_type, reader)
    agent_types = {
        agent_type.name: agent_type for agent_type in BUILT_IN_AGENT_TYPES
    } | custom_types

    problems = skill_problems + command_problems + type_problems
    problems += _describe_missing_tools(custom_types.values())
    for agent_type in agent_types.values():
        for server in sorted(agent_type.mcp_servers - gate.config.mcp_servers.keys()):
            problems.append(
                f"The agent {agent_type.name} lacks its MCP server {server}. "
                "Add that server to creor.json."
            )
    for name, state in plugins.states().items():
        if state != "enabled":
            problems.append(f"The plugin {name} is {state}. See /plugins or `creor plugins`.")
    return AddonCatalog(
        skills=commands | skills,
        agent_types=agent_types,
        plugins=enabled_plugins,
        problems=problems,
    )


def _describe_missing_tools(agent_types: Iterable[AgentType]) -> list[str]:
    """Return one sentence at most, because a collection of agents can have dozens of these."""
    entries = [
        f"{agent_type.name} ({', '.join(agent_type.missing_tools)})"
        for agent_type in agent_types
        if agent_type.missing_tools
    ]
    if not entries:
        return []
    return [
        "These agents go without tools that Creor does not have, or cannot limit to a pattern: "
        f"{', '.join(entries)}."
    ]


def _load_files(
    files: Iterable[DefinitionFile],
    load: Callable[[DefinitionFile, InstructionReader], Definition],
    reader: InstructionReader,
) -> tuple[dict[str, Definition], list[str]]:
    """Return the definitions by name, and a problem for each file that is ignored."""
    definitions: dict[str, Definition] = {}
    problems = []
    for index, file in enumerate(files):
        name = reader.workspace.display(file.path)
        if index == MAX_FILES:
            problems.append(
                f"{name} is ignored, and so are all files after it, "
                f"because there are more than {MAX_FILES} of this kind."
            )
            break
        try:
            definition = load(file, reader)
        except (CreorError, OSError) as error:
            problems.append(f"{name} is ignored. {describe_error(error)}")
        else:
            definitions[definition.name] = definition
    return definitions, problems
