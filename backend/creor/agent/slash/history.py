"""The commands about what a chat has done: `/undo`, `/redo`, `/recover` and `/rename`."""

import asyncio

from creor.agent.history import undoing
from creor.agent.slash.drafts import CommandSession
from creor.agent.state.session_state import SessionState
from creor.protocol.base import ConfigError

_SKIP_CONFLICTS = "skip-conflicts"
_LISTED_VERSIONS = 30
_MAX_NUMBER_DIGITS = 19


async def undo(session: CommandSession, words: str) -> str:
    return await _replay(session, "undo", words)


async def redo(session: CommandSession, words: str) -> str:
    return await _replay(session, "redo", words)


async def recover(session: SessionState, words: str) -> str:
    """Bring back the saved version with that number, or list those of a path, or list all."""
    project = session.project
    if words.isascii() and words.isdecimal() and len(words) <= _MAX_NUMBER_DIGITS:
        return "\n".join(await project.recovery.restore(int(words)))
    below = project.workspace.resolve(words) if words else None
    versions = await asyncio.to_thread(project.recovery.listed, below)
    if not versions:
        return "There are no saved versions. Undo saves each file that it deletes or overwrites."
    lines = [version.describe() for version in versions[:_LISTED_VERSIONS]]
    if len(versions) > _LISTED_VERSIONS:
        lines.append("For older ones, name a file or folder: /recover PATH.")
    lines.append("To bring one back, send /recover NUMBER.")
    return "\n".join(lines)


def rename_chat(session: SessionState, title: str) -> str:
    if not session.log.prompts():
        raise ConfigError("Send a message first. An empty chat is not kept.")
    sessions = session.project.sessions
    sessions.rename(session.log.id, title)
    return f"This chat is now called {sessions.title(session.log.id)}."


async def _replay(session: CommandSession, command: str, words: str) -> str:
    if words not in ("", _SKIP_CONFLICTS):
        raise ConfigError(f"Use /{command}, or /{command} {_SKIP_CONFLICTS}.")
    undo = command == "undo"
    if session.drafts.holds_latest_work():
        async with session.drafts.changing_own() as draft:
            report = await draft.replay(undo=undo, skip_conflicts=bool(words))
        report = report.model_copy(update={"message": f"In the draft: {report.message}"})
    else:
        report = await undoing.replay(session.project, None, undo=undo, skip_conflicts=bool(words))
    lines = undoing.describe(report)
    if not report.done:
        lines.append(
            f"To leave those files as they are and go on, send /{command} {_SKIP_CONFLICTS}."
        )
    return "\n".join(lines)
