"""Shows the output of a background command as it comes, at a bounded rate."""

import asyncio
from collections.abc import Callable

_KEPT_CHARS = 30_000
_MAX_PIECE_CHARS = 20_000
_SECONDS_BETWEEN_PIECES = 0.25
_SKIP_MARK = "\n…\n"


class LiveLog:
    """A job may print for a day, so this gathers its output into a few pieces a second."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self.shown = ""  # This is the end of what has been shown.
        self._show = show
        self._unshown = ""
        self._timer: asyncio.TimerHandle | None = None

    def add(self, text: str) -> None:
        """Take more output, which must already be redacted. If there is too much, skip ahead."""
        self._unshown += text
        if len(self._unshown) > _MAX_PIECE_CHARS:
            self._unshown = _SKIP_MARK + self._unshown[len(_SKIP_MARK) - _MAX_PIECE_CHARS :]
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_PIECES, self.flush)

    def flush(self) -> None:
        """Show what has been gathered, without waiting any longer."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        piece = self._unshown
        self._unshown = ""
        if piece:
            self.shown = (self.shown + piece)[-_KEPT_CHARS:]
            self._show(piece)
