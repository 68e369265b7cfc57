"""Lets the user list and remove what outlives a session: notes, schedules and plugins."""

import asyncio
from collections.abc import Awaitable
from typing import Literal

from creor.agent.state.project import Project
from creor.agent.state.session_state import SessionState
from creor.protocol.base import ConfigError, Model

Kind = Literal["memory", "schedules"]


class Entry(Model):
    """A note or a schedule, as a front end lists it."""

    id: str
    text: str
    detail: str


def entries(project: Project, kind: Kind, remove: str | None = None) -> list[Entry]:
    """Remove one entry, if asked to, and return the remaining ones. This blocks."""
    if remove:
        store = project.memory if kind == "memory" else project.schedules
        store.remove(remove)
    if kind == "memory":
        notes = project.memory.notes()
        return [Entry(id=note.id, text=note.text, detail=note.saved) for note in notes]
    return [
        Entry(id=schedule.id, text=schedule.prompt, detail=schedule.describe())
        for schedule in project.schedules.listed()
    ]


def describe_entries(project: Project, kind: Kind, remove: str | None = None) -> str:
    lines = [f"{each.id}  {each.detail}  {each.text}" for each in entries(project, kind, remove)]
    if lines:
        return "\n".join(lines)
    return "Nothing is remembered." if kind == "memory" else "Nothing is scheduled."


def manage_plugins(project: Project, action: str = "", name: str = "") -> str:
    """Enable or disable a plugin, or with no action list them all. Return the answer."""
    plugins = project.plugins
    if action == "enable" and name:
        plugin = plugins.enable(name)
        needs_trust = bool(plugin.manifest.tools) and not plugin.is_users
        if needs_trust and not project.config().trusted:
            return f"{plugin.describe()}\nIts tools wait until you trust this folder with /trust."
        return plugin.describe()
    if action == "disable" and name:
        plugins.disable(name)
    elif action:
        raise ConfigError("Use `enable NAME` or `disable NAME`.")
    lines = [f"{each}: {state}" for each, state in plugins.states().items()]
    return "\n".join(lines) or "There are no plugins. One is a folder in .creor/plugins."


def memory_command(session: SessionState, words: str) -> Awaitable[str]:
    return _list_or_remove(session.project, "memory", words)


def schedules_command(session: SessionState, words: str) -> Awaitable[str]:
    return _list_or_remove(session.project, "schedules", words)


async def plugins_command(session: SessionState, words: str) -> str:
    action, _, name = words.partition(" ")
    return await asyncio.to_thread(manage_plugins, session.project, action, name.strip())


def _list_or_remove(project: Project, kind: Kind, words: str) -> Awaitable[str]:
    action, _, entry_id = words.partition(" ")
    if words and (action != "remove" or not entry_id):
        raise ConfigError(f"Use /{kind} to list them, then /{kind} remove ID.")
    return asyncio.to_thread(describe_entries, project, kind, entry_id.strip())
