"""Runs the prompts of MCP servers as slash commands, which are named `/mcp__SERVER__PROMPT`."""

import asyncio
import shlex
from dataclasses import replace

from creor.addons.mcp.base import ListedPrompt
from creor.addons.mcp.servers import McpServer
from creor.agent.state.turn import Turn
from creor.protocol.base import CreorError, PromptError
from creor.protocol.effects import UseTool
from creor.protocol.settings import Settings
from creor.sessions.records import DeliveredMessages


def is_mcp_prompt(command_name: str) -> bool:
    return command_name.startswith("mcp__")


async def fetch_mcp_prompt(turn: Turn, name: str, words: str) -> DeliveredMessages:
    """Get a prompt from its server, and return the record that passes it to the model."""
    server, prompt = await _find_prompt(turn, name)
    # A prompt changes nothing, so the rules apply to it, but the session's mode does not.
    gate = replace(turn.permissions.gate, settings=Settings())
    ruling = gate.judge(name, [UseTool(name.removeprefix("mcp__"))])
    if ruling.verdict == "deny":
        raise PromptError(f"/{name} is denied. {ruling.reason}")
    arguments = _parse_arguments(prompt, words)
    missing = [argument for argument in prompt.required if argument not in arguments]
    if missing:
        raise PromptError(f"/{name} needs {', '.join(missing)}. Write /{name} {prompt.usage}.")

    seconds = gate.config.timeouts.tool_seconds
    connection = await server.connection()
    try:
        result = await asyncio.wait_for(connection.get_prompt(prompt.name, arguments), seconds)
    except TimeoutError as error:
        raise CreorError(
            f"{server.name} did not send the prompt in {seconds:g} seconds."
        ) from error
    return DeliveredMessages(
        mentions=[f"the prompt {prompt.name} of {server.name}"],
        text=f"Follow this. {turn.fit_for_model(result.text)}",
        images=result.images,
    )


async def _find_prompt(turn: Turn, name: str) -> tuple[McpServer, ListedPrompt]:
    toolbox = turn.agent.toolbox
    for server in toolbox.servers.values():
        if name.startswith(f"mcp__{server.name.lower()}__"):
            await server.connection()
            if name in server.prompts:
                return server, server.prompts[name]
    raise PromptError(f"There is no command /{name}. /mcp lists the servers' prompts.")


def _parse_arguments(prompt: ListedPrompt, words: str) -> dict[str, str]:
    """Read arguments as `NAME=VALUE`, or in their order. The last one takes the remaining words."""
    if not prompt.arguments:
        return {}  # The model still reads the words, in the user's message.
    arguments = {}
    unnamed = []
    for word in _split_words(words):
        name, separator, value = word.partition("=")
        if separator and name in prompt.arguments:
            arguments[name] = value
        else:
            unnamed.append(word)
    open_names = [name for name in prompt.arguments if name not in arguments]
    for name in open_names:
        if unnamed:
            arguments[name] = " ".join(unnamed) if name == open_names[-1] else unnamed.pop(0)
    return arguments


def _split_words(text: str) -> list[str]:
    """Split at spaces outside double quotes. Apostrophes and backslashes are ordinary text."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.quotes = '"'
    lexer.escape = ""
    lexer.commenters = ""
    try:
        return list(lexer)
    except ValueError as error:
        raise PromptError('A " is not closed. Close it, and send the command again.') from error
