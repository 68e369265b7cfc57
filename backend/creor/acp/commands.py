"""The slash commands, as ACP lists and answers them."""

import asyncio

from acp import schema

from creor.agent.session import Session
from creor.agent.slash import controls
from creor.agent.state.project import Project
from creor.protocol.base import CreorError
from creor.util.markdown import fenced


async def available(project: Project) -> schema.AvailableCommandsUpdate:
    try:
        known = await asyncio.to_thread(controls.slash_commands, project)
    except (CreorError, OSError):  # the first turn reports that
        known = controls.slash_commands()
    return schema.AvailableCommandsUpdate(
        session_update="available_commands_update",
        available_commands=[
            schema.AvailableCommand(
                name=each.name,
                description=each.description,
                input=schema.AvailableCommandInput(
                    schema.UnstructuredCommandInput(hint=" | ".join(each.choices))
                ),
            )
            for each in known
        ],
    )


async def obey(text: str, session: Session) -> str | None:
    """The answer in Markdown. None, without a wait, for a text that begins a turn."""
    if (answer := controls.obey(text, session)) is None:
        return None
    reply = answer if isinstance(answer, str) else await answer
    return fenced(reply) if "\n" in reply else reply
