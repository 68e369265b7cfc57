"""The one list of slash commands. `/help`, completion and every front end derive from it."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches

from creor.addons.catalog import load_addons
from creor.addons.documents import InstructionReader
from creor.addons.skills import Skill
from creor.agent.slash import (
    drafts,
    grants,
    history,
    jobs,
    mcp_status,
    settings,
    stored_items,
    trust,
)
from creor.agent.slash.drafts import CommandSession
from creor.agent.slash.mcp_prompts import is_mcp_prompt
from creor.agent.slash.parsing import split_command
from creor.agent.state.project import Project
from creor.agent.state.session_state import SessionState
from creor.gate.verdicts import Gate
from creor.protocol.base import ConfigError, Model, PromptError
from creor.protocol.settings import Settings

Answer = str | Awaitable[str]
# A handler gets the words after the command's name. It returns None to start a turn instead.
Handler = Callable[[CommandSession, str], Answer | None]

_SKILL_DESCRIPTION_CHARS = 200
_MENTIONS_HELP = "To attach something, write `@FILE`, `@FILE:10-20`, `@FILE#SYMBOL` or `@FOLDER`."


class SlashCommand(Model):
    """A command as a front end lists it."""

    name: str
    description: str
    choices: dict[str, str] = {}  # These are the words that it takes, with their meanings.
    starts_turn: bool = False


@dataclass(frozen=True)
class _Registration:
    name: str
    description: str
    handler: Handler | None = None  # It answers at once, also while a turn runs.
    starts_turn: bool = False  # `turn_commands.py` then applies it at the start of that turn.
    choices: dict[str, str] = field(default_factory=dict)


def _setting(name: str, description: str, field_name: str) -> _Registration:
    def handle(session: SessionState, words: str) -> str:
        return settings.show_or_change(session, command=name, field_name=field_name, word=words)

    return _Registration(name, description, handle, choices=settings.CHOICES[field_name])


async def _help(session: SessionState, words: str) -> str:
    """Return Markdown that also reads well as plain text."""
    commands = built_in_commands()
    with suppress(ConfigError):  # A broken creor.json hides only the skills.
        commands = await available_commands(session.project)
    lines = []
    for command in commands:
        line = f"- `/{command.name}`: {' '.join(command.description.split()).removesuffix('.')}."
        if command.choices:
            line += f" It takes {', '.join(f'`{choice}`' for choice in command.choices)}."
        lines.append(line)
    return "\n".join([*lines, "", _MENTIONS_HELP])


_COMMANDS = (
    _Registration("model", "Switch to PROVIDER/MODEL", settings.switch_model),
    _setting("effort", "How long the model thinks", "effort"),
    _Registration("undo", "Take back the last turn's file changes", history.undo),
    _Registration("redo", "Restore what the last undo took back", history.redo),
    _Registration(
        "recover", "List the files that an undo replaced; or bring back a NUMBER", history.recover
    ),
    _Registration(
        "draft",
        "Work on a private view, and review it at the end; or `off`",
        drafts.switch_draft,
        starts_turn=True,
    ),
    _Registration(
        "drafts",
        "List the drafts; or act on this chat's, or on an ID",
        drafts.list_or_act,
        starts_turn=True,
        choices=drafts.ACTIONS,
    ),
    _Registration("try", "Try a task in 3 drafts, or in N, and compare them", starts_turn=True),
    _Registration("compact", "Sum up the conversation, to make room", starts_turn=True),
    _Registration("clear", "Start afresh, so that the model forgets this chat", starts_turn=True),
    _setting("mode", "Whether Creor may change things", "mode"),
    _Registration(
        "spec", "Agree on a specification first; or `off`", settings.switch_spec, starts_turn=True
    ),
    _Registration("goal", "Work on until this is met; or `off`", starts_turn=True),
    _setting("permissions", "What needs your approval", "policy"),
    _setting("sandbox", "How commands are confined", "sandbox"),
    _Registration("grants", "List or revoke what is always allowed", grants.list_or_revoke),
    _Registration(
        "trust", "Show what this project's creor.json permits; or `yes`, `no`", trust.show_or_change
    ),
    _Registration("jobs", "List background work; show an ID; or `stop ID`", jobs.show_or_stop),
    _Registration("memory", "List the agent's notes; or `remove ID`", stored_items.memory_command),
    _Registration(
        "schedules", "List scheduled prompts; or `remove ID`", stored_items.schedules_command
    ),
    _Registration(
        "mcp",
        "Show the state of the MCP servers; or `restart NAME`",
        lambda session, words: mcp_status.show_or_restart(session.project, words),
    ),
    _Registration(
        "browser",
        "Whether a browser is connected; or `add`",
        lambda session, words: mcp_status.describe_browser(session.project, words.lower()),
    ),
    _Registration(
        "desktop",
        "Whether desktop control is connected; or `add`",
        lambda session, words: mcp_status.describe_desktop(session.project, words.lower()),
    ),
    _Registration(
        "plugins", "List them; or `enable NAME`, `disable NAME`", stored_items.plugins_command
    ),
    _Registration("rename", "Give this chat a title", history.rename_chat),
    _Registration("help", "List these commands", _help),
)
_BY_NAME = {command.name: command for command in _COMMANDS}


def run_slash_command(session: CommandSession, text: str) -> Answer | None:
    """Return the answer to a command that needs no turn, or None for any other text."""
    name, words = split_command(text)
    command = _BY_NAME.get(name)
    if command is None or command.handler is None:
        return None
    return command.handler(session, words)


def check_is_known(text: str, skills: Collection[str], *, can_ask: bool) -> None:
    """Raise if the text is a slash command that does not exist."""
    name, words = split_command(text)
    known = [*_BY_NAME, *skills]
    if not name or name in known or os.path.lexists(f"/{name}"):
        return
    if is_mcp_prompt(name):  # Its server is asked when the turn starts.
        return
    similar = get_close_matches(name, known, n=1, cutoff=0.75)
    if "." in name and not any("." in each for each in similar):
        return  # This is more likely a path, such as /index.html.
    # A script cannot correct its prompt, and "/login returns 500" is an ordinary one.
    if words and not similar and not can_ask:
        return
    advice = f"Did you mean /{similar[0]}?" if similar else "/help lists them."
    raise PromptError(
        f"There is no command /{name}. {advice} To send it as a message, write `/{name}`."
    )


def describe_hidden_commands(skills: dict[str, Skill]) -> list[str]:
    """Return a warning for each command file that has the name of a built-in command."""
    return [
        f"/{name} is built in, so it does not run {skill.path}. Rename that file."
        for name, skill in skills.items()
        if skill.is_command_file and name in _BY_NAME
    ]


def needs_its_own_turn(name: str) -> bool:
    """Tell whether this built-in command starts a turn, and so cannot steer a running one."""
    if is_mcp_prompt(name):
        return True
    return name in _BY_NAME and _BY_NAME[name].starts_turn


def _mcp_prompt_commands(project: Project) -> list[SlashCommand]:
    return [
        SlashCommand(name=name, description=description, starts_turn=True)
        for name, description in mcp_status.describe_prompts(project).items()
    ]


def built_in_commands() -> list[SlashCommand]:
    return [
        SlashCommand(
            name=command.name,
            description=command.description,
            choices=command.choices,
            starts_turn=command.starts_turn,
        )
        for command in _COMMANDS
    ]


async def available_commands(project: Project) -> list[SlashCommand]:
    """Return the built-in commands, and one for each of the project's skills."""
    skills = await asyncio.to_thread(load_skills, project)
    skill_commands = [
        SlashCommand(
            name=name, description=skill.description[:_SKILL_DESCRIPTION_CHARS], starts_turn=True
        )
        for name, skill in skills.items()
        if name not in _BY_NAME and skill.is_for_the_user
    ]
    return [*built_in_commands(), *_mcp_prompt_commands(project), *skill_commands]


def load_skills(project: Project) -> dict[str, Skill]:
    """Read the skills from the disk. This blocks."""
    gate = Gate(project.places(), project.config(), Settings())
    return load_addons(InstructionReader(project.workspace, gate), project.plugins).skills
