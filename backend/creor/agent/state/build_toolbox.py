"""Puts together the tools of a turn, from the settings and from the programs that are installed."""

import asyncio

from creor.addons.catalog import load_addons
from creor.addons.documents import InstructionReader
from creor.addons.web.searching import find_service
from creor.agent.state.project import Project
from creor.agent.state.toolbox import Toolbox, ToolFilter
from creor.gate.verdicts import Gate
from creor.protocol.host import Host
from creor.providers.selection import secret_variables
from creor.sandbox.programs import find_program


async def build_toolbox(project: Project, gate: Gate, host: Host, chosen: ToolFilter) -> Toolbox:
    """Return the tools that `chosen` lets through. Start the MCP servers, but wait for none."""
    addons = await asyncio.to_thread(
        load_addons, InstructionReader(project.workspace, gate), project.plugins
    )
    available = ToolFilter(disabled=_unavailable_tools(project, host))
    _follow_mcp_settings(project, gate, chosen)
    return Toolbox(
        filters=(chosen, available),
        mcp=project.mcp,
        addons=addons,
        search_service=find_service(gate.config),
        is_trusted=gate.config.trusted,
        shows_forms="question" not in chosen.disabled,
    )


def _unavailable_tools(project: Project, host: Host) -> frozenset[str]:
    names = set()
    if not host.asker:
        names.add("question")
    if not (host.asker and host.can_mask):
        names.add("secret_request")
    if not find_program("pwsh", project.root):
        names.add("powershell")
    return frozenset(names)


def _follow_mcp_settings(project: Project, gate: Gate, chosen: ToolFilter) -> None:
    """Start the servers that this session can use, and keep those that others have started."""
    servers = {
        name: settings
        for name, settings in gate.config.mcp_servers.items()
        if name in project.mcp.by_name or chosen.passes_any_of(name)
    }
    project.mcp.follow(servers, secret_variables(gate.config))
