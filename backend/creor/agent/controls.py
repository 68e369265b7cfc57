"""What the user can set in a running session: `/mode`, `/permissions`, `/sandbox` and `/grants`."""

import re
from collections.abc import Collection

from creor.agent.permissions import Permissions
from creor.agent.project import Project
from creor.config.consent import Grant
from creor.config.faults import unknown
from creor.protocol.approvals import Scope
from creor.protocol.base import ConfigError
from creor.protocol.settings import MEANINGS, Settings
from creor.sessions.log import SessionLog
from creor.sessions.views import last_settings

_COMMAND = re.compile(r"/(mode|permissions|sandbox|grants)(?:\s(.*))?", re.I | re.DOTALL)
_SETTINGS = {"mode": "mode", "permissions": "policy", "sandbox": "sandbox"}


def resumed_settings(log: SessionLog) -> Settings:
    """A choice to do without the sandbox is not one to find still on, days later."""
    last = last_settings(log.records)
    return Settings(
        mode=last.mode,
        policy="smart" if last.policy == "bypass" else last.policy,
        sandbox=None if last.sandbox == "danger-full-access" else last.sandbox,
    )


def grants(
    project: Project, permissions: Permissions | None, revoke: Collection[str] = ()
) -> list[tuple[Scope, Grant]]:
    """Those that are left."""
    if revoke:
        project.consent.revoke(revoke)
        if permissions:
            permissions.revoke(revoke)
    found: list[tuple[Scope, Grant]] = [("project", g) for g in project.consent.load().grants]
    return found + [("session", g) for g in (permissions.session_grants() if permissions else [])]


def obey(text: str, project: Project, permissions: Permissions) -> str | None:
    """The answer to a slash command. None for any other text."""
    if not (found := _COMMAND.fullmatch(text.strip())):
        return None
    command, word = found[1].lower(), (found[2] or "").strip().lower()
    if command == "grants":
        return _list_or_revoke(word.split(), project, permissions)
    name = _SETTINGS[command]
    choices = MEANINGS[name]
    if not word:
        current = getattr(permissions.settings, name) or project.config().sandbox_mode
        return f"The {name} is {current}. /{command} takes {', '.join(choices)}."
    if word not in choices:
        raise ConfigError(unknown(word, name, choices))
    permissions.change(permissions.settings.model_copy(update={name: word}))
    return f"The {name} is now {word}. {choices[word]}."


def _list_or_revoke(words: list[str], project: Project, permissions: Permissions) -> str:
    known = [grant.id for _, grant in grants(project, permissions)]
    ids = known if words[1:] == ["all"] else words[1:]
    if words and (words[0] != "revoke" or len(words) < 2 or not set(ids) <= set(known)):
        raise ConfigError("Use /grants to list them, then /grants revoke ID, or all.")
    left = grants(project, permissions, ids)
    lines = [f"{g.id}  {g.tool}: {g.describe()} (this {scope})" for scope, g in left]
    return "\n".join(lines) or "Nothing is remembered."
