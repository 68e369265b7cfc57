"""Lists the slash commands in the form that ACP asks for."""

from acp import schema

from creor.agent.slash.registry import available_commands, built_in_commands
from creor.agent.state.project import Project
from creor.protocol.base import CreorError


async def commands_update(project: Project) -> schema.AvailableCommandsUpdate:
    try:
        known = await available_commands(project)
    except (CreorError, OSError):  # The first turn reports this error.
        known = built_in_commands()
    return schema.AvailableCommandsUpdate(
        session_update="available_commands_update",
        available_commands=[
            schema.AvailableCommand(
                name=command.name,
                description=command.description,
                input=schema.AvailableCommandInput(
                    schema.UnstructuredCommandInput(hint=" | ".join(command.choices))
                ),
            )
            for command in known
        ],
    )
