"""Gives a command a terminal, and types its input there."""

import asyncio
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

VARIABLES = {"TERM": "xterm"}
_ROWS_AND_COLUMNS = (40, 120)
_QUIET_SECONDS = 0.4
_END_OF_INPUT = b"\x04"
# A program can open /dev/tty, as a password prompt does, only if its terminal controls it.
_TAKE_CONTROL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    "os.execvp(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    """A new pseudo-terminal. The command gets `device`, and Creor reads and types at `keyboard`."""

    keyboard: int
    device: int
    _has_printed: bool

    def __init__(self) -> None:
        if sys.platform == "win32":
            raise NotImplementedError("Windows has no pseudo-terminals of this kind.")
        import termios

        self.keyboard, self.device = os.openpty()
        termios.tcsetwinsize(self.device, _ROWS_AND_COLUMNS)
        self._has_printed = False

    @staticmethod
    def controlled_argv(argv: Sequence[str]) -> list[str]:
        return [sys.executable, "-I", "-S", "-c", _TAKE_CONTROL, *argv]

    def note_output(self) -> None:
        self._has_printed = True

    async def type(self, text: bytes, *, then_end: bool) -> None:
        """Type a line whenever the program falls silent, since a prompt may discard earlier keys.

        With `then_end`, each later silence gets Ctrl+D, so that no prompt waits for ever.
        """
        for line in text.splitlines():
            await self._wait_for_silence()
            self._press(line + b"\r")
        while then_end:
            await self._wait_for_silence()
            self._press(_END_OF_INPUT)

    async def _wait_for_silence(self) -> None:
        self._has_printed = True
        while self._has_printed:
            self._has_printed = False
            await asyncio.sleep(_QUIET_SECONDS)

    def _press(self, keys: bytes) -> None:
        with suppress(OSError):  # The program has ended, or reads nothing.
            os.write(self.keyboard, keys)
