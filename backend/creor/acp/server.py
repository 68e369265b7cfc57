"""`creor acp`: serves on stdio until stdin closes or a signal comes."""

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
    modes = [os.fstat(descriptor).st_mode for descriptor in (0, 1)]
    if os.name != "nt" and not all(stat.S_ISFIFO(each) or stat.S_ISSOCK(each) for each in modes):
        raise ConfigError("An editor starts `creor acp`, with pipes for stdin and stdout.")
    asyncio.run(_serve())


async def _serve() -> None:
    reader, writer = await stdio_streams(limit=DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
    if os.name != "nt":  # there the SDK looks `sys.stdout` up at each write
        sys.stdout = sys.stderr  # a stray print must not enter the protocol
    agent = CreorAgent()
    # The SDK answers "method not found" for the optional methods that the agent lacks.
    listening = asyncio.create_task(run_agent(cast(Agent, agent), writer, reader))
    on_ending_signals(listening.cancel)
    try:
        with suppress(asyncio.CancelledError, ConnectionError):
            await listening
    finally:
        await agent.shut_down()
