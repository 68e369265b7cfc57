"""Holds a command's output in bounded memory."""

import codecs
import re
from collections import deque

KEPT_BYTES = 8 * 2**20  # This much of the start is kept, and as much of the end.
_MAX_UNSHOWN_BYTES = 22_000
_TAIL_CHUNK_BYTES = 2**16
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")


class BoundedOutput:
    """Keeps the start and the end of the output, which is where commands put what matters."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = bytearray()
        self._tail_chunks: deque[bytearray] = deque()
        self._tail_bytes = 0
        self._dropped_bytes = 0
        self._unshown = b""

    @property
    def size(self) -> int:
        """Return how many bytes are kept."""
        return len(self._head) + self._tail_bytes

    def add(self, data: bytes) -> None:
        self._unshown += data
        if len(self._unshown) > _MAX_UNSHOWN_BYTES:
            # The live view skips ahead when output arrives faster than it is shown.
            self._unshown = "\n…\n".encode() + self._unshown[-_MAX_UNSHOWN_BYTES // 2 :]
        if len(self._head) < KEPT_BYTES:
            self._head += data
        else:
            self._add_to_tail(data)

    def take_unshown(self, *, final: bool = False) -> str:
        """Return the text that has arrived since the last call, for the live view."""
        data = self._unshown
        self._unshown = b""
        return _without_control_codes(self._decoder.decode(data, final))

    def text(self) -> str:
        """Return all that is kept, with a note in place of anything that was dropped."""
        gap = b""
        if self._dropped_bytes:
            gap = f"\n[… {self._dropped_bytes:,} bytes were not kept …]\n".encode()
        data = b"".join([self._head, gap, *self._tail_chunks])
        return _without_control_codes(data.decode(errors="replace"))

    def _add_to_tail(self, data: bytes) -> None:
        chunks = self._tail_chunks
        if not chunks or len(chunks[-1]) > _TAIL_CHUNK_BYTES:
            chunks.append(bytearray())
        chunks[-1] += data
        self._tail_bytes += len(data)
        while self._tail_bytes - len(chunks[0]) >= KEPT_BYTES:
            dropped = len(chunks.popleft())
            self._tail_bytes -= dropped
            self._dropped_bytes += dropped


def _without_control_codes(text: str) -> str:
    return _TERMINAL_CODES.sub("", text.replace("\0", "")).replace("\r\n", "\n")
