"""Tells the user what a turn is waiting for, but only if the wait is long."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from creor.protocol.events import Activity

_QUIET_SECONDS = 1  # A shorter wait shows nothing, and a longer one is described this often.


@contextmanager
def showing_progress_if_slow(
    show: Callable[[Activity], None], describe: Callable[[], str], *, done_text: str = ""
) -> Iterator[None]:
    """While the block takes long, show each new text that `describe` returns.

    `done_text` is shown when the block ends, but only if some progress was shown before it.
    """
    loop = asyncio.get_running_loop()
    shown_text = None
    timer: asyncio.TimerHandle

    def show_if_changed() -> None:
        nonlocal shown_text, timer
        timer = loop.call_later(_QUIET_SECONDS, show_if_changed)
        text = describe()
        if text != shown_text:
            shown_text = text
            show(Activity(text=text))

    timer = loop.call_later(_QUIET_SECONDS, show_if_changed)
    try:
        yield
    finally:
        timer.cancel()
        if shown_text and done_text:
            show(Activity(text=done_text))
