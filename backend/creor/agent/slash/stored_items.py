"""What outlives a session, for the user to read and remove: memory, schedules and plugins."""

import asyncio
from typing import Literal

from creor.agent.state.project import Project
from creor.agent.state.session_state import SessionState
from creor.protocol.base import ConfigError, Model

Kind = Literal["memory", "schedules"]


class Entry(Model):
    id: str
    text: str
    detail: str


def entries(project: Project, kind: Kind, remove: str | None = None) -> list[Entry]:
    """Those that are left."""
    if remove:
        (project.memory if kind == "memory" else project.schedules).remove(remove)
    if kind == "memory":
        return [Entry(id=n.id, text=n.text, detail=n.saved) for n in project.memory.notes()]
    return [Entry(id=s.id, text=s.prompt, detail=s.describe()) for s in project.schedules.listed()]


def describe_entries(project: Project, kind: Kind, remove: str | None = None) -> str:
    lines = [f"{each.id}  {each.detail}  {each.text}" for each in entries(project, kind, remove)]
    return (
        "\n".join(lines)
        or {"memory": "Nothing is remembered.", "schedules": "Nothing is scheduled."}[kind]
    )


def manage_plugins(project: Project, action: str = "", name: str = "") -> str:
    plugins = project.plugins
    if action == "enable" and name:
        plugin = plugins.enable(name)
        is_idle = plugin.manifest.tools and not (plugin.is_users or project.config().trusted)
        return plugin.describe() + "\nIts tools wait for `creor trust`." * bool(is_idle)
    if action == "disable" and name:
        plugins.disable(name)
    elif action:
        raise ConfigError("Use `enable NAME` or `disable NAME`.")
    lines = [f"{each}: {state}" for each, state in plugins.states().items()]
    return "\n".join(lines) or "There are no plugins. One is a folder in .creor/plugins."


def memory_command(session: SessionState, words: str) -> str:
    return _list_or_remove(session.project, "memory", words)


def schedules_command(session: SessionState, words: str) -> str:
    return _list_or_remove(session.project, "schedules", words)


async def plugins_command(session: SessionState, words: str) -> str:
    action, _, name = words.partition(" ")
    return await asyncio.to_thread(manage_plugins, session.project, action, name.strip())


def _list_or_remove(project: Project, kind: Kind, words: str) -> str:
    action, _, entry_id = words.partition(" ")
    if words and (action != "remove" or not entry_id):
        raise ConfigError(f"Use /{kind} to list them, then /{kind} remove ID.")
    return describe_entries(project, kind, entry_id.strip())
