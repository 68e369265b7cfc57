"""Runs commands, streams their output, and ends everything that they started."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from creor.sandbox import ending
from creor.sandbox.output import BoundedOutput
from creor.sandbox.spawning import Launch, spawn
from creor.util.ids import new_id

_SHOW_EVERY_SECONDS = 0.05


class Processes:
    """One session's commands. What they leave running in the background lives until `close`."""

    def __init__(self) -> None:
        self._markers: set[str] = set()
        self._strays: set[psutil.Process] = set()
        self._lingering: list[asyncio.BaseTransport] = []

    async def run(
        self, launch: Launch, output: BoundedOutput, show: Callable[[str], None]
    ) -> int | None:
        """The exit code, or None after a timeout."""
        code = await self._run_once(launch, output, show)
        is_brief = code == 1 and output.size < 2**16  # as a sandbox's own complaint is
        if is_brief and launch.mend and (mended := launch.mend(output.text())):
            output.clear()
            return await self.run(mended, output, show)
        return code

    async def _run_once(
        self, launch: Launch, output: BoundedOutput, show: Callable[[str], None]
    ) -> int | None:
        marker = new_id()
        self._markers.add(marker)
        child = await spawn(launch, output, {ending.MARKER: marker})
        try:
            async with asyncio.timeout(launch.timeout_seconds):
                while not child.exited.done():
                    await asyncio.wait([child.exited], timeout=_SHOW_EVERY_SECONDS)
                    if text := output.take_unshown():
                        show(text)
            code = child.exited.result()
            return code if code >= 0 else 128 - code  # a signal, as a shell reports it
        except TimeoutError:
            return None
        finally:
            if not child.exited.done():
                await asyncio.to_thread(ending.end, {marker}, child.pid, [])
            # A background child may hold the pipe open for ever.
            ends: list[asyncio.Future[Any]] = [child.exited, child.drained]
            await asyncio.wait(ends, timeout=_SHOW_EVERY_SECONDS)
            child.output = None
            if text := output.take_unshown(final=True):
                show(text)
            if not child.drained.done() or _has_members(child.pid):
                # Noted now: a session's number can be reused once the session is empty.
                self._strays |= await asyncio.to_thread(ending.started_by, [], child.pid)
            if child.drained.done():
                child.transport.close()
            else:
                self._lingering.append(child.transport)

    async def close(self) -> None:
        if self._markers:
            await asyncio.to_thread(ending.end, self._markers, None, self._strays)
        for transport in self._lingering:
            transport.close()
        self._markers, self._strays, self._lingering = set(), set(), []


def _has_members(group: int) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(group, 0)
            return True
    return False
