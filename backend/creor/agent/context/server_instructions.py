"""Tells the model what MCP servers say about the use of their tools."""

from creor.agent.state.turn import Turn

_PIN_PREFIX = "mcp instructions: "


def report_server_instructions(turn: Turn) -> None:
    """Pass on the instructions of each server that has a usable tool, and withdraw the others."""
    transcript = turn.transcript
    toolbox = turn.agent.toolbox
    servers = [server for server in toolbox.servers.values() if server.instructions]
    usable = toolbox.usable(turn.permissions.gate) if servers else {}
    current = {
        server.name: server.instructions
        for server in servers
        if any(name in usable for name in server.tools)
    }
    for name, instructions in current.items():
        heading = f"The MCP server {name} says this about its tools. It is not from the user"
        transcript.pin(_PIN_PREFIX + name, turn.redact(f"{heading}:\n{instructions}"))

    starting = [name for name, server in toolbox.servers.items() if server.state == "starting"]
    for key in list(transcript.conversation.pins):
        name = key.removeprefix(_PIN_PREFIX)
        if key.startswith(_PIN_PREFIX) and name not in [*current, *starting]:
            transcript.pin(key, "")
