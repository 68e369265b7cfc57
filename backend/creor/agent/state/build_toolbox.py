"""Puts together the tools of a turn, from the settings and from what this machine has."""

import asyncio

from creor.addons.catalog import load_addons
from creor.addons.documents import Reader
from creor.addons.web.searching import find_service
from creor.agent.state.project import Project
from creor.agent.state.toolbox import Toolbox, ToolFilter
from creor.gate.verdicts import Gate
from creor.protocol.host import Host
from creor.providers.selection import secret_variables
from creor.sandbox.programs import find_program


async def build_toolbox(project: Project, gate: Gate, host: Host, chosen: ToolFilter) -> Toolbox:
    """It starts the MCP servers, and waits for none."""
    addons = await asyncio.to_thread(load_addons, Reader(project.workspace, gate), project.plugins)
    lacking = {
        "question": not host.asker,
        "secret_request": not (host.asker and host.can_mask),
        "powershell": not find_program("pwsh", project.root),
    }
    missing = ToolFilter(disabled=frozenset(name for name, lacks in lacking.items() if lacks))
    follow_mcp_settings(project, gate, chosen)
    config = gate.config
    return Toolbox((chosen, missing), project.mcp, addons, find_service(config), config.trusted)


def follow_mcp_settings(project: Project, gate: Gate, chosen: ToolFilter) -> None:
    wanted = gate.config.mcp_servers
    used = {n: s for n, s in wanted.items() if n in project.mcp.by_name or chosen.passes_any_of(n)}
    project.mcp.follow(used, secret_variables(gate.config))
