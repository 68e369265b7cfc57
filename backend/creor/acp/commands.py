"""The slash commands, as ACP lists them."""

from acp import schema

from creor.agent.slash.registry import available_commands, built_in_commands
from creor.agent.state.project import Project
from creor.protocol.base import CreorError


async def available(project: Project) -> schema.AvailableCommandsUpdate:
    try:
        known = await available_commands(project)
    except (CreorError, OSError):  # the first turn reports that
        known = built_in_commands()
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
