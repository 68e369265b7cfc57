"""Runs `creor memory`, `creor schedules` and `creor plugins`."""

from pathlib import Path

from creor.agent.slash import stored_items
from creor.agent.state.project import Project
from creor.cli.terminal import printable
from creor.config.home import find_home
from creor.protocol.base import ConfigError


def _current_project() -> Project:
    return Project(Path.cwd().resolve(), find_home())


def show_entries(kind: stored_items.Kind, remove: str | None) -> None:
    print(printable(stored_items.describe_entries(_current_project(), kind, remove)))


def manage_plugins(enable: str | None, disable: str | None) -> None:
    if enable and disable:
        raise ConfigError("Give --enable or --disable, not both.")
    project = _current_project()
    if enable:
        text = stored_items.manage_plugins(project, "enable", enable)
    elif disable:
        text = stored_items.manage_plugins(project, "disable", disable)
    else:
        text = stored_items.manage_plugins(project, "", "")  # With no action, it lists them.
    print(printable(text))
