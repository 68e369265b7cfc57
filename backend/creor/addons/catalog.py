"""The skills, agent types and plugins that a turn finds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

from creor.addons.agent_types import BUILT_IN, AgentType, agent_files, load_agent_type
from creor.addons.documents import Reader
from creor.addons.plugins import Plugin, Plugins
from creor.addons.skills import Skill, load_skill, skill_files
from creor.protocol.base import CreorError, describe_error

MAX_FILES = 500  # of each kind
T = TypeVar("T", Skill, AgentType)


@dataclass
class AddonCatalog:
    skills: dict[str, Skill] = field(default_factory=dict)
    agent_types: dict[str, AgentType] = field(default_factory=dict)
    plugins: list[Plugin] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def load_addons(reader: Reader, plugins: Plugins) -> AddonCatalog:
    """It blocks."""
    addons, root, home = (
        AddonCatalog(plugins=plugins.enabled()),
        reader.gate.root,
        reader.gate.places.home,
    )

    def loaded(
        files: Iterable[tuple[Path, bool]], load: Callable[[Path, bool, Reader], T]
    ) -> dict[str, T]:
        found: dict[str, T] = {}
        for number, (file, is_users) in enumerate(islice(files, MAX_FILES + 1)):
            try:
                if number == MAX_FILES:
                    raise CreorError(f"So are all after it: there are over {MAX_FILES}.")
                each = load(file, is_users, reader)
                found[each.name] = each
            except (CreorError, OSError) as error:
                name = reader.workspace.display(file)
                addons.problems.append(f"{name} is ignored. {describe_error(error)}")
        return found

    addons.skills = loaded(skill_files(root, home), load_skill)
    addons.agent_types = {each.name: each for each in BUILT_IN}
    addons.agent_types |= loaded(agent_files(root, home), load_agent_type)
    for kind in addons.agent_types.values():
        for name in sorted(kind.mcp_servers - reader.gate.config.mcp_servers.keys()):
            addons.problems.append(f"The agent {kind.name} lacks its MCP server {name}.")
    for name, state in plugins.states().items():
        if state != "enabled":
            addons.problems.append(
                f"The plugin {name} is {state}. See /plugins or `creor plugins`."
            )
    return addons
