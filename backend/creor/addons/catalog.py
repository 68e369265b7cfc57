"""Loads the skills, agent types and plugins that are available to a turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from creor.addons.agent_types import BUILT_IN_AGENT_TYPES, AgentType, agent_files, load_agent_type
from creor.addons.documents import InstructionReader
from creor.addons.plugins import Plugin, Plugins
from creor.addons.skills import Skill, load_skill, skill_files
from creor.protocol.base import CreorError, describe_error

MAX_FILES = 500  # This limit holds for skills and for agent types separately.
Definition = TypeVar("Definition", Skill, AgentType)


@dataclass
class AddonCatalog:
    """The add-ons that were found, and a sentence for the user about each that is not usable."""

    skills: dict[str, Skill] = field(default_factory=dict)
    agent_types: dict[str, AgentType] = field(default_factory=dict)
    plugins: list[Plugin] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def load_addons(reader: InstructionReader, plugins: Plugins) -> AddonCatalog:
    """Read all add-ons from disk. This blocks."""
    gate = reader.gate
    home = gate.places.home
    enabled_plugins = plugins.enabled()
    skills, skill_problems = _load_files(skill_files(gate.root, home), load_skill, reader)
    custom_types, type_problems = _load_files(agent_files(gate.root, home), load_agent_type, reader)
    agent_types = {
        agent_type.name: agent_type for agent_type in BUILT_IN_AGENT_TYPES
    } | custom_types

    problems = skill_problems + type_problems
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
        skills=skills, agent_types=agent_types, plugins=enabled_plugins, problems=problems
    )


def _load_files(
    files: Iterable[tuple[Path, bool]],
    load: Callable[[Path, bool, InstructionReader], Definition],
    reader: InstructionReader,
) -> tuple[dict[str, Definition], list[str]]:
    """Return the definitions by name, and a problem for each file that is ignored."""
    definitions: dict[str, Definition] = {}
    problems = []
    for index, (file, is_users) in enumerate(files):
        if index == MAX_FILES:
            problems.append(
                f"{reader.workspace.display(file)} is ignored, and so are all files after it, "
                f"because there are more than {MAX_FILES} of this kind."
            )
            break
        try:
            definition = load(file, is_users, reader)
        except (CreorError, OSError) as error:
            problems.append(f"{reader.workspace.display(file)} is ignored. {describe_error(error)}")
        else:
            definitions[definition.name] = definition
    return definitions, problems
