"""The slash commands that start no turn. They work while one runs, too."""

import asyncio
from collections.abc import Awaitable, Collection

from creor.addons.catalog import load_addons
from creor.addons.documents import Reader
from creor.agent.history import undoing
from creor.agent.slash import mcp_status, stored_items
from creor.agent.slash.turn_commands import OWN_TURN, split_command
from creor.agent.state.permissions import Permissions
from creor.agent.state.project import Project
from creor.agent.state.session_state import SessionState
from creor.config.consent import Grant
from creor.config.faults import unknown
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Scope
from creor.protocol.base import ConfigError, Model
from creor.protocol.settings import MEANINGS, Settings
from creor.sessions.log import SessionLog
from creor.tools.planning import jobs


class SlashCommand(Model):
    name: str
    description: str
    choices: dict[str, str] = {}  # with their meanings
    starts_turn: bool = False


_DEFAULT, _SKIP = "default", "skip-conflicts"
_LISTED_VERSIONS = 30
_SETTINGS = {"mode": "mode", "permissions": "policy", "sandbox": "sandbox", "effort": "effort"}
_CHOICES = MEANINGS | {"effort": MEANINGS["effort"] | {_DEFAULT: "As in a new session"}}
_DESCRIPTIONS = {
    "model": "Switch to PROVIDER/MODEL",
    "effort": "How long the model thinks",
    "undo": "Take back the last turn's file changes",
    "redo": "Restore what the last undo took back",
    "recover": "List the files that an undo replaced; or bring back a NUMBER",
    "compact": "Sum up the conversation, to make room",
    "mode": "Whether Creor may change things",
    "spec": "Agree on a specification first; or `off`",
    "goal": "Work on until this is met; or `off`",
    "permissions": "What needs your approval",
    "sandbox": "How commands are confined",
    "grants": "List or revoke what is always allowed",
    "jobs": "List background work; show an ID; or `stop ID`",
    "memory": "List the agent's notes; or `remove ID`",
    "schedules": "List scheduled prompts; or `remove ID`",
    "mcp": "How the MCP servers stand",
    "browser": "Whether a browser is connected; or `add`",
    "plugins": "List them; or `enable NAME`, `disable NAME`",
    "rename": "Give this chat a title",
    "help": "List these commands",
}


def slash_commands(project: Project | None = None) -> list[SlashCommand]:
    """With a project, its skills too. That blocks."""
    skills = {}
    if project:
        reader = Reader(project.workspace, Gate(project.places(), project.config(), Settings()))
        skills = {
            n: s.description[:200] for n, s in load_addons(reader, project.plugins).skills.items()
        }
    return [
        SlashCommand(
            name=name,
            description=text,
            choices=_CHOICES.get(_SETTINGS.get(name, ""), {}),
            starts_turn=name in OWN_TURN or name not in _DESCRIPTIONS,
        )
        for name, text in (_DESCRIPTIONS | skills | _DESCRIPTIONS).items()
    ]


def resumed_settings(log: SessionLog) -> Settings:
    """A choice to do without the sandbox is not one to find still on, days later."""
    last = log.settings
    policy = "smart" if last.policy == "bypass" else last.policy
    sandbox = None if last.sandbox == "danger-full-access" else last.sandbox
    return last.model_copy(update={"policy": policy, "sandbox": sandbox})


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


def obey(text: str, session: SessionState) -> str | Awaitable[str] | None:
    """The answer to a slash command. None for any other text."""
    (command, words), project = split_command(text), session.project
    action, _, rest = words.partition(" ")
    match command:
        case "help":
            return "\n".join(f"/{name}: {meaning}." for name, meaning in _DESCRIPTIONS.items())
        case "grants":
            return _list_or_revoke(words.lower().split(), project, session.permissions)
        case "model":
            return _switch_model(words, session)
        case "spec" if words.lower() in ("", "on", "off"):
            return _set("mode", "agent" if words.lower() == "off" else "spec", session)
        case "undo" | "redo":
            return _replay(project, command, words)
        case "recover":
            return _recover(project, words)
        case "rename":
            return _rename(words, session)
        case "memory" | "schedules":
            if words and (action != "remove" or not rest):
                raise ConfigError(f"Use /{command} to list them, then /{command} remove ID.")
            return stored_items.describe_entries(project, command, rest.strip())
        case "plugins":
            return asyncio.to_thread(stored_items.manage_plugins, project, action, rest.strip())
        case "mcp":
            return mcp_status.describe_servers(project)
        case "browser":
            return mcp_status.describe_browser(project, words.lower())
        case "jobs":
            return _show_or_stop(action, rest.strip(), session)
    return _set(command, words.lower(), session) if command in _SETTINGS else None


def _change(session: SessionState, **changes: str | None) -> None:
    session.permissions.change(session.permissions.settings.model_copy(update=changes))


def _set(command: str, word: str, session: SessionState) -> str:
    name = _SETTINGS[command]
    choices = _CHOICES[name]
    if not word:
        unset = session.project.config().sandbox_mode if name == "sandbox" else "the default"
        current = getattr(session.permissions.settings, name) or unset
        return f"The {name} is {current}. /{command} takes {', '.join(choices)}."
    if word not in choices:
        raise ConfigError(unknown(word, name, choices))
    _change(session, **{name: None if word == _DEFAULT else word})
    return f"The {name} is now {word}. {choices[word]}."


def _switch_model(name: str, session: SessionState) -> str:
    if not name:
        current = session.permissions.settings.model or "the default"
        return f"The model is {current}. /model takes PROVIDER/MODEL, or {_DEFAULT}."
    if name != _DEFAULT:
        session.project.selector(session.model_choice()).split(name)
    _change(session, model=None if name == _DEFAULT else name)
    return f"The model is now {name if name != _DEFAULT else 'the default'}."


def _rename(title: str, session: SessionState) -> str:
    if not session.log.prompts():
        raise ConfigError("Send a message first. An empty chat is not kept.")
    session.project.sessions.rename(session.log.id, title)
    return f"This chat is now called {session.project.sessions.title(session.log.id)}."


async def _replay(project: Project, command: str, words: str) -> str:
    if words not in ("", _SKIP):
        raise ConfigError(f"Use /{command}, or /{command} {_SKIP}.")
    report = await undoing.replay(project, None, undo=command == "undo", skip_conflicts=bool(words))
    hint = f"To leave those files as they are and go on, send /{command} {_SKIP}."
    return "\n".join([*undoing.describe(report), *[hint] * (not report.done)])


async def _recover(project: Project, words: str) -> str:
    if words.isascii() and words.isdecimal() and len(words) < 20:
        return "\n".join(await project.recovery.restore(int(words)))
    below = project.workspace.resolve(words) if words else None
    versions = await asyncio.to_thread(project.recovery.listed, below)
    if not versions:
        return "There are no saved versions. Undo saves each file that it deletes or overwrites."
    lines = [version.describe() for version in versions[:_LISTED_VERSIONS]]
    if len(versions) > _LISTED_VERSIONS:
        lines.append("For older ones, name a file or folder: /recover PATH.")
    return "\n".join([*lines, "To bring one back, send /recover NUMBER."])


async def _show_or_stop(action: str, name: str, session: SessionState) -> str:
    known = session.jobs
    if not session.is_running:
        known.restore(session.log.conversation.jobs)
    if not action:
        return (
            "\n".join(jobs.describe(known, known.get(j.id)) for j in known.listed().jobs)
            or "There are no jobs."
        )
    job = known.get(name if action == "stop" else action)
    if action == "stop":
        await jobs.stop(known, job)
        known.tell(known.inbox, f"The user stopped {job.info.id}.")
        return jobs.describe(known, job)
    output = await asyncio.to_thread(jobs.output_of, job, 30)
    return session.secrets.redact(f"{jobs.describe(known, job)}\n{output[-5_000:]}")


def _list_or_revoke(words: list[str], project: Project, permissions: Permissions) -> str:
    known = [grant.id for _, grant in grants(project, permissions)]
    ids = known if words[1:] == ["all"] else words[1:]
    if words and (words[0] != "revoke" or len(words) < 2 or not set(ids) <= set(known)):
        raise ConfigError("Use /grants to list them, then /grants revoke ID, or all.")
    left = grants(project, permissions, ids)
    lines = [f"{g.id}  {g.tool}: {g.describe()} (this {scope})" for scope, g in left]
    return "\n".join(lines) or "Nothing is remembered."
