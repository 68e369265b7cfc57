"""A hold on one running command, through which it can be paused and its processes listed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psutil

from creor.util.tasks import run_uninterrupted

# These only wait for the command. nsenter mirrors a stop of its child, and could miss the resume.
_SANDBOX_PROGRAMS = ("nsenter", "bwrap")


class CommandControl:
    """`Processes.run` fills this in when the command starts."""

    def __init__(self) -> None:
        self.pid: int | None = None  # This is None before the command starts and after it ends.
        self.timeout: asyncio.Timeout | None = None

    def processes(self) -> list[psutil.Process]:
        """Return the command's process and its descendants. This blocks."""
        with suppress(psutil.Error):
            if self.pid:
                top = psutil.Process(self.pid)
                return [top, *top.children(recursive=True)]
        return []

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Stop the command and its clock. Left running, it would soon give up on what it awaits."""
        loop = asyncio.get_running_loop()
        timeout = self.timeout
        seconds_left = 0.0
        if timeout and not timeout.expired():
            seconds_left = (timeout.when() or 0) - loop.time()
            timeout.reschedule(None)
        stopped = await run_uninterrupted(asyncio.to_thread(self._stop_processes))
        try:
            yield
        finally:
            for process in reversed(stopped):
                with suppress(psutil.Error):
                    process.resume()
            if timeout and timeout is self.timeout and not timeout.expired():
                timeout.reschedule(loop.time() + seconds_left)

    def _stop_processes(self) -> list[psutil.Process]:
        stopped = []
        for process in self.processes():
            with suppress(psutil.Error):
                if process.name() not in _SANDBOX_PROGRAMS:
                    process.suspend()
                    stopped.append(process)
        return stopped
