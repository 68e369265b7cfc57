"""`/mcp` and `/browser`, which show and restart the MCP servers, and can add a browser."""

import asyncio

from creor.agent.state.project import Project
from creor.config.adding import add_mcp_server
from creor.protocol.base import ConfigError
from creor.providers.selection import secret_variables

_BROWSER_SERVER = {"command": ["npx", "-y", "@playwright/mcp@0.0.86", "--isolated"]}
_WAIT_SECONDS = 5


def follow_settings(project: Project) -> None:
    """Start the servers that are new in creor.json, and close those that are gone."""
    config = project.config()
    project.mcp.follow(config.mcp_servers, secret_variables(config))


async def restart_server(project: Project, name: str) -> None:
    follow_settings(project)
    server = project.mcp.by_name.get(name)
    if server is None:
        raise ConfigError(f"There is no MCP server {name}. /mcp lists them.")
    await server.close()
    server.start()


async def show_or_restart(project: Project, words: str) -> str:
    action, _, name = words.partition(" ")
    if action == "restart" and name:
        await restart_server(project, name.strip())
    elif action:
        raise ConfigError("Use /mcp, or /mcp restart NAME.")
    return await _describe_servers(project)


async def _start_servers(project: Project) -> None:
    follow_settings(project)
    for server in project.mcp.by_name.values():
        server.start()
    await asyncio.gather(*(server.settle(_WAIT_SECONDS) for server in project.mcp.by_name.values()))


async def _describe_servers(project: Project) -> str:
    await _start_servers(project)
    config = project.config()
    lines = [server.describe() for server in project.mcp.by_name.values()]
    if not config.trusted:
        for name in config.project.settings.mcp:
            lines.append(f"{name}: ignored until this folder is trusted. See /trust.")
    return "\n".join(lines) or "There are no MCP servers. Add one under `mcp` in creor.json."


async def describe_browser(project: Project, word: str) -> str:
    if word not in ("", "add"):
        raise ConfigError("Use /browser, or /browser add.")
    await _start_servers(project)
    found = [
        server.describe()
        for server in project.mcp.by_name.values()
        if server.name == "browser" or any("navigate" in name for name in server.tools)
    ]
    user_config = project.config().user
    if found:
        return "\n".join(found)
    if not word:
        return (
            "No browser is connected. /browser add puts Playwright's MCP server into "
            f"{user_config.path}. npx then downloads it. "
            "It runs outside the sandbox, and its calls ask first."
        )
    add_mcp_server(user_config, "browser", _BROWSER_SERVER)
    await _start_servers(project)
    return f"Added to {user_config.path}.\n{project.mcp.by_name['browser'].describe()}"
