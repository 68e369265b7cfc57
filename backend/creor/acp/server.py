"""Runs `creor acp`, which serves on stdio until stdin closes or a signal arrives."""

import asyncio
import os
import stat
import sys
from contextlib import suppress
from typing import cast

from acp import Agent, run_agent, stdio_streams
from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES

from creor.acp.agent import CreorAgent
from creor.protocol.base import ConfigError
from creor.util.tasks import on_ending_signals


def serve() -> None:
    if os.name != "nt" and not all(_is_pipe(descriptor) for descriptor in (0, 1)):
        raise ConfigError("An editor starts `creor acp`, with pipes for stdin and stdout.")
    asyncio.run(_serve())


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def _serve() -> None:
    reader, writer = await stdio_streams(limit=DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
    if os.name != "nt":  # On Windows, the SDK looks `sys.stdout` up at each write.
        sys.stdout = sys.stderr  # A stray print must not enter the protocol.
    agent = CreorAgent()
    # The SDK answers "method not found" for the optional methods that the agent lacks.
    listening = asyncio.create_task(run_agent(cast(Agent, agent), writer, reader))
    on_ending_signals(listening.cancel)
    try:
        with suppress(asyncio.CancelledError, ConnectionError):
            await listening
    finally:
        await agent.shut_down()
