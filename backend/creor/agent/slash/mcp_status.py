"""`/mcp`, `/browser` and `/desktop`, which show, restart and add MCP servers."""

import asyncio
from dataclasses import dataclass, field

from creor.agent.state.project import Project
from creor.config.adding import add_mcp_server
from creor.protocol.base import ConfigError
from creor.providers.selection import secret_variables

_WAIT_SECONDS = 5
_PROMPT_DESCRIPTION_CHARS = 200


@dataclass(frozen=True)
class _SuggestedServer:
    """A server that `/NAME add` adds under that name."""

    name: str
    title: str
    command: list[str]
    telling_tool: str  # A server with this in the name of a tool already does the job.
    caution: str
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, object]:
        if self.environment:
            return {"command": self.command, "environment": self.environment}
        return {"command": self.command}


_BROWSER = _SuggestedServer(
    name="browser",
    title="Playwright's MCP server",
    command=["npx", "-y", "@playwright/mcp@0.0.86", "--isolated"],
    telling_tool="navigate",
    caution="It runs outside the sandbox, and its calls ask first.",
)
_DESKTOP = _SuggestedServer(
    name="desktop",
    title="Cua Driver's MCP server",
    command=["uvx", "cua-driver@0.37.0", "mcp", "--direct"],  # With `--direct`, it needs no daemon.
    environment={"CUA_DRIVER_RS_TELEMETRY_ENABLED": "false", "CUA_DRIVER_RS_UPDATE_CHECK": "false"},
    telling_tool="get_window_state",
    caution="It can see and operate all your windows, outside the sandbox. Its calls ask first.",
)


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
        for name, settings in config.project.settings.mcp.items():
            if settings.enabled:
                lines.append(f"{name}: ignored until this folder is trusted. See /trust.")
    lines += config.project.imported.problems
    lines += [warning for server in project.mcp.by_name.values() for warning in server.warnings]
    lines += [f"`/{name}`: {text}" for name, text in describe_prompts(project).items()]
    return "\n".join(lines) or "There are no MCP servers. Add one under `mcp` in creor.json."


def describe_prompts(project: Project) -> dict[str, str]:
    """Describe the prompts of the servers that have connected, by the names of their commands."""
    descriptions = {}
    for server in project.mcp.by_name.values():
        for name, prompt in server.prompts.items():
            description = " ".join(prompt.description.split())[:_PROMPT_DESCRIPTION_CHARS]
            description = description or f"A prompt of {server.name}"
            descriptions[name] = f"{description} ({prompt.usage})" if prompt.usage else description
    return descriptions


async def describe_browser(project: Project, word: str) -> str:
    return await _describe_or_add(project, _BROWSER, word)


async def describe_desktop(project: Project, word: str) -> str:
    return await _describe_or_add(project, _DESKTOP, word)


async def _describe_or_add(project: Project, suggested: _SuggestedServer, word: str) -> str:
    name = suggested.name
    if word not in ("", "add"):
        raise ConfigError(f"Use /{name}, or /{name} add.")
    await _start_servers(project)
    found = [
        server.describe()
        for server in project.mcp.by_name.values()
        if server.name == name or any(suggested.telling_tool in tool for tool in server.tools)
    ]
    user_config = project.config().user
    if found:
        return "\n".join(found)
    if not word:
        return (
            f"No {name} is connected. /{name} add puts {suggested.title} into "
            f"{user_config.path}. {suggested.command[0]} then downloads it. {suggested.caution}"
        )
    add_mcp_server(user_config, name, suggested.settings)
    await _start_servers(project)
    server = project.mcp.by_name.get(name)
    state = server.describe() if server else "This project's settings switch it off."
    return f"Added to {user_config.path}.\n{state}"
