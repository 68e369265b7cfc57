"""`/draft`, which chooses to work in a draft, and `/drafts`, which lists them and acts on one."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from typing import Protocol

from creor.agent.context.user_message import UserMessage
from creor.agent.drafting.listing import list_drafts
from creor.agent.drafting.session_drafts import SessionDrafts
from creor.agent.slash.parsing import split_command
from creor.agent.state.session_state import SessionState
from creor.config.faults import unknown
from creor.protocol.base import ConfigError

ACTIONS = {
    "review": "Look through its changes, and apply all or part",
    "apply": "Apply all its changes, as one turn to undo",
    "discard": "Remove it, and leave your files as they are",
    "resolve": "Have the agent merge your conflicting changes into this chat's draft",
    "branch": "Make a branch of the commits in it",
}


class CommandSession(SessionState, Protocol):
    """A session, as the slash commands see it."""

    drafts: SessionDrafts


def switch_draft(session: CommandSession, words: str) -> str | None:
    """Turn drafts on or off. Any other words are a task, which starts a turn in a draft."""
    word = words.lower()
    if word not in ("", "on", "off"):
        return None
    session.drafts.choose(in_draft=word != "off")
    if word != "off":
        return "Creor now works in a draft. Nothing reaches your files until you apply it."
    if stored := session.drafts.turns.stored():
        return f"Creor now works on your files. The draft {stored.id} is kept, as /drafts shows."
    return "Creor now works on your files."


def list_or_act(session: CommandSession, words: str) -> Awaitable[str] | None:
    """`resolve` starts a turn. Every other action answers at once."""
    action, *ids = words.lower().split() or [""]
    if action and action not in ACTIONS:
        raise ConfigError(unknown(action, "action", ACTIONS))
    if len(ids) > 1 or (ids and action == "resolve"):
        raise ConfigError("Use /drafts ACTION, or /drafts ACTION ID for the draft of another chat.")
    if action == "resolve":
        return None
    return _act(session, action, ids[0] if ids else None)


def as_task(message: UserMessage) -> UserMessage:
    """Return the message without the `/draft` that may stand before it."""
    name, words = split_command(message.text)
    return replace(message, text=words) if name == "draft" and words else message


async def _act(session: CommandSession, action: str, draft_id: str | None) -> str:
    drafts = session.drafts
    match action:
        case "apply":
            return await drafts.apply(draft_id)
        case "discard":
            return await drafts.discard(draft_id)
        case "branch":
            return await drafts.make_branch(draft_id)
        case "review":
            await drafts.show_review(draft_id)
            return ""
    project = session.project
    listed = await asyncio.to_thread(list_drafts, project.drafts, project.sessions)
    if not listed:
        return "There are no drafts. Send /draft to work in one."
    lines = [
        f"{draft.describe()}{' (this chat)' if draft.session == session.log.id else ''}"
        for draft in listed
    ]
    return "\n".join([*lines, "Send /drafts review, apply or discard, with an id."])
