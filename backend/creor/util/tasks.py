"""Controls how asyncio tasks are cancelled."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def run_uninterrupted(work: Awaitable[T]) -> T:
    """Run `work` to its end, even if the calling task is cancelled meanwhile.

    The cancellation is not lost: the calling task receives it the next time that it waits.
    """
    task = asyncio.ensure_future(work)
    was_cancelled = False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            was_cancelled = True
    caller = asyncio.current_task()
    if was_cancelled and caller:
        # Withdraw the request that was caught and make it again, so that it counts only once.
        caller.uncancel()
        caller.cancel()
    return task.result()


async def run_cancellable(work: Awaitable[T]) -> T:
    """Run `work`. If the calling task is cancelled, cancel `work` repeatedly until it has ended.

    Once is not always enough, because the HTTP stack can swallow a cancellation while it connects.
    """
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task])
    finally:
        while not task.done():
            task.cancel()
            await asyncio.wait([task], timeout=0.05)
    return task.result()


def on_ending_signals(cancel: Callable[[], object]) -> None:
    """Call `cancel` whenever the process receives a signal that asks it to stop."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and its event loop does not support signal handlers.
        with suppress(AttributeError, NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), cancel)
