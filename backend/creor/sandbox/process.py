"""Runs commands, streams their output, and ends everything that they started."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from creor.sandbox.control import CommandControl
from creor.sandbox.output import BoundedOutput
from creor.sandbox.spawning import ChildProcess, Launch, spawn
from creor.sandbox.termination import MARKER_VARIABLE, end_processes, find_processes, is_running
from creor.util.ids import new_id

_SHOW_EVERY_SECONDS = 0.05
_MAX_SANDBOX_ERROR_BYTES = 2**16


class Processes:
    """Runs one session's commands. What they leave in the background runs until `close`."""

    def __init__(self) -> None:
        self._markers: set[str] = set()
        self._background_processes: set[psutil.Process] = set()
        self._open_transports: list[asyncio.BaseTransport] = []

    async def run(
        self,
        launch: Launch,
        output: BoundedOutput,
        show: Callable[[str], None],
        control: CommandControl | None = None,
    ) -> int | None:
        """Run a command and return its exit code, or None if it timed out."""
        exit_code = await self._run_once(launch, output, show, control or CommandControl())
        # A sandbox that fails to start exits with 1 and prints little.
        may_be_sandbox_failure = exit_code == 1 and output.size < _MAX_SANDBOX_ERROR_BYTES
        if not may_be_sandbox_failure or launch.mend is None:
            return exit_code
        retry = launch.mend(output.text())
        if retry is None:
            return exit_code
        output.clear()
        return await self.run(retry, output, show, control)

    async def has_leftovers(self) -> bool:
        """Tell whether something that the commands started is still running."""
        if any(map(is_running, self._background_processes)):
            return True
        if not self._markers:
            return False
        found = await asyncio.to_thread(find_processes, set(self._markers), None)
        return bool(found)

    async def close(self) -> None:
        """End every process that the commands left running."""
        if self._markers:
            await asyncio.to_thread(end_processes, self._markers, known=self._background_processes)
        for transport in self._open_transports:
            transport.close()
        self._markers = set()
        self._background_processes = set()
        self._open_transports = []

    async def _run_once(
        self,
        launch: Launch,
        output: BoundedOutput,
        show: Callable[[str], None],
        control: CommandControl,
    ) -> int | None:
        marker = new_id()
        self._markers.add(marker)
        child = await spawn(launch, output, {MARKER_VARIABLE: marker})
        try:
            async with asyncio.timeout(launch.timeout_seconds) as timeout:
                control.pid = child.pid
                control.timeout = timeout
                while not child.exited.done():
                    await asyncio.wait([child.exited], timeout=_SHOW_EVERY_SECONDS)
                    if text := output.take_unshown():
                        show(text)
            return _as_shell_exit_code(child.exited.result())
        except TimeoutError:
            return None
        finally:
            control.pid = None
            control.timeout = None
            if not child.exited.done():
                await asyncio.to_thread(end_processes, {marker}, session_id=child.pid)
            # This waits only briefly, because a background process may hold the pipe open for ever.
            endings: list[asyncio.Future[Any]] = [child.exited, child.drained]
            await asyncio.wait(endings, timeout=_SHOW_EVERY_SECONDS)
            child.output = None
            if text := output.take_unshown(final=True):
                show(text)
            await self._remember_leftovers(child)

    async def _remember_leftovers(self, child: ChildProcess) -> None:
        """Note the processes and the pipe that a command left behind, for `close` to end."""
        if not child.drained.done() or _group_has_members(child.pid):
            # They are looked up now, because the id of a session can be reused once it is empty.
            self._background_processes |= await asyncio.to_thread(find_processes, [], child.pid)
        if child.drained.done():
            child.transport.close()
        else:
            self._open_transports.append(child.transport)


def _as_shell_exit_code(return_code: int) -> int:
    """Report death by a signal as a shell does, which is 128 plus the signal's number."""
    if return_code < 0:
        return 128 - return_code
    return return_code


def _group_has_members(process_group: int) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process_group, 0)  # Signal 0 only tests whether the group exists.
            return True
    return False
