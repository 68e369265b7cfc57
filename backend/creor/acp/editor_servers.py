"""The MCP servers that the editor names. They join those of creor.json, under the same rules."""

import re
from collections.abc import Sequence
from contextlib import suppress

from acp import schema

from creor.agent.state.project import Project
from creor.config.schema import SERVER_NAME, McpServerSettings
from creor.protocol.base import ConfigError

Offered = schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio


def adopt(project: Project, offered: Sequence[Offered]) -> list[str]:
    """They start with the next turn. Returns a notice for each that is left out."""
    notices, switched_off = [], set[str]()
    with suppress(ConfigError):  # then no turn begins
        config = project.config()
        configured = config.user.settings.mcp | config.project.settings.mcp
        switched_off = {name for name, each in configured.items() if not each.enabled}
    for server in offered:
        name = "-".join(re.findall("[A-Za-z0-9]+", server.name))[:32].rstrip("-")
        if SERVER_NAME.fullmatch(server.name):
            name = server.name
        if not isinstance(server, schema.McpServerStdio):
            cause = "it is not a stdio server. Add it under `mcp` in creor.json"
        elif not name or not server.command:
            cause = "it needs a command, and a name with a letter or a digit"
        elif name in switched_off:
            cause = "creor.json disables it"
        else:
            project.mcp.from_editor[name] = McpServerSettings.model_validate(
                {
                    "command": [server.command, *server.args],
                    "environment": {each.name: each.value for each in server.env},
                }
            )
            continue
        notices.append(f"The editor's MCP server {server.name} is not connected: {cause}.")
    return notices
