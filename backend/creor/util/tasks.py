"""Cancels: the signals that ask for one, and two ways to meet one."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def run_uninterrupted(work: Awaitable[T]) -> T:
    """Holds a cancel back until `work` is done. The task's next wait then receives it."""
    task, cancelled = asyncio.ensure_future(work), False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
    if cancelled and (current := asyncio.current_task()):
        current.uncancel()
        current.cancel()
    return task.result()


async def until_cancelled(work: Awaitable[T]) -> T:
    """Cancels `work` until it ends. The HTTP stack can swallow a cancel while it connects."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task])
    finally:
        while not task.done():
            task.cancel()
            await asyncio.wait([task], timeout=0.05)
    return task.result()


def on_ending_signals(cancel: Callable[[], object]) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with suppress(AttributeError, NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), cancel)
