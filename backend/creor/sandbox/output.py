"""Holds a command's output in bounded memory."""

import codecs
import re

HEAD_CHARS = 8_000
TAIL_CHARS = 22_000
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x00")


def _plain(text: str) -> str:
    return _TERMINAL_CODES.sub("", text).replace("\r\n", "\n")


class BoundedOutput:
    """Keeps the start and the end, where commands put what matters."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = self._tail = self._unshown = ""
        self._total = 0

    def add(self, data: bytes, *, final: bool = False) -> None:
        text = self._decoder.decode(data, final)
        self._total += len(text)
        room = HEAD_CHARS - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-TAIL_CHARS:]
        self._unshown += text
        if len(self._unshown) > TAIL_CHARS:
            self._unshown = "\n…\n" + self._unshown[-HEAD_CHARS:]

    def take_unshown(self) -> str:
        text, self._unshown = self._unshown, ""
        return _plain(text)

    def text(self) -> str:
        cut = self._total - len(self._head) - len(self._tail)
        gap = f"\n[… {cut:,} characters left out …]\n" if cut else ""
        return _plain(self._head + gap + self._tail)
