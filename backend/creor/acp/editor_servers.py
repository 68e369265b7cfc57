"""The MCP servers that the editor names. They join those of creor.json, under the same rules."""

from collections.abc import Sequence

from acp import schema

from creor.agent.state.project import Project
from creor.config.schema import McpServerSettings, valid_server_name
from creor.protocol.base import ConfigError

EditorServer = (
    schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio
)


def add_to_project(project: Project, servers: Sequence[EditorServer]) -> list[str]:
    """Add the servers, which start with the next turn. Return a notice for each one left out."""
    disabled = _disabled_names(project)
    notices = []
    for server in servers:
        name = valid_server_name(server.name)
        notice = f"The editor's MCP server {server.name} is not connected"
        if not isinstance(server, schema.McpServerStdio):
            notices.append(f"{notice}: it is not a stdio server. Add it under `mcp` in creor.json.")
        elif not name or not server.command:
            notices.append(f"{notice}: it needs a command, and a name with a letter or a digit.")
        elif name in disabled:
            notices.append(f"{notice}: creor.json disables it.")
        else:
            project.mcp.from_editor[name] = _settings_of(server)
    return notices


def _disabled_names(project: Project) -> set[str]:
    try:
        config = project.config()
    except ConfigError:  # No turn begins with a broken creor.json, so no server starts either.
        return set()
    configured = config.user.settings.mcp | config.project.settings.mcp
    return {name for name, settings in configured.items() if not settings.enabled}


def _settings_of(server: schema.McpServerStdio) -> McpServerSettings:
    command = [server.command, *server.args]
    environment = {variable.name: variable.value for variable in server.env}
    return McpServerSettings.model_validate({"command": command, "environment": environment})
