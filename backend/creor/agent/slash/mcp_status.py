"""`/mcp` and `/browser`."""

import asyncio

from creor.agent.state.project import Project
from creor.config.adding import add_mcp_server
from creor.protocol.base import ConfigError
from creor.providers.selection import secret_variables

_BROWSER = {"command": ["npx", "-y", "@playwright/mcp@0.0.86", "--isolated"]}
_WAIT_SECONDS = 5


async def _connect(project: Project) -> None:
    config = project.config()
    project.mcp.follow(config.mcp_servers, secret_variables(config))
    for server in project.mcp.by_name.values():
        server.start()
    await asyncio.gather(*(server.settle(_WAIT_SECONDS) for server in project.mcp.by_name.values()))


async def describe_servers(project: Project) -> str:
    await _connect(project)
    config, lines = project.config(), [each.describe() for each in project.mcp.by_name.values()]
    ignored = config.project.settings.mcp if not config.trusted else {}
    lines += [f"{name}: ignored until this folder is trusted" for name in ignored]
    return "\n".join(lines) or "There are no MCP servers. Add one under `mcp` in creor.json."


async def describe_browser(project: Project, word: str) -> str:
    if word not in ("", "add"):
        raise ConfigError("Use /browser, or /browser add.")
    await _connect(project)
    found = [
        server.describe()
        for server in project.mcp.by_name.values()
        if server.name == "browser" or any("navigate" in name for name in server.tools)
    ]
    user = project.config().user
    if found:
        return "\n".join(found)
    if not word:
        return (
            f"No browser is connected. /browser add puts Playwright's MCP server into {user.path}. "
            "npx then downloads it. It runs outside the sandbox, and its calls ask first."
        )
    add_mcp_server(user, "browser", _BROWSER)
    await _connect(project)
    return f"Added to {user.path}.\n{project.mcp.by_name['browser'].describe()}"
