"""The editor's open documents."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.workspace.files import disk
from creor.workspace.files.lines import with_lf


def shows(text: str, stored: Content | None) -> bool:
    """Tell whether an editor that loaded `stored` might hold `text`, perhaps having garbled it."""

    def loose(view: str) -> str:
        return with_lf(view).replace("\r", "\n").removesuffix("\n")

    if stored is None:
        return not loose(text)
    wanted = loose(text)
    if any(loose(stored.data.decode(c, "replace")) == wanted for c in ("utf-8-sig", "latin-1")):
        return True
    content = disk.decoded(stored)
    return content is not None and content.text is not None and loose(content.text) == wanted


@dataclass
class Buffer:
    text: str
    clean_text: str | None = None  # This was the text when it last matched the file on disk.

    def is_unsaved(self, stored: Content | None) -> bool:
        """LSP has no dirty flag. A buffer that merely lags behind the disk is not unsaved."""
        if self.text != self.clean_text and shows(self.text, stored):
            self.clean_text = self.text
        return self.text != self.clean_text


class Buffers:
    def __init__(self) -> None:
        self.open: dict[Path, Buffer] = {}
        # Each saved file has the value that `save_count` had just after its last save.
        self.saves: dict[Path, int] = {}
        self.save_count = 0
        # Each is called with the path of a saved file, and its text if the file is open.
        self.save_listeners: list[Callable[[Path, str | None], None]] = []
        # Each is called with the path of a buffer that may have become saved or unsaved.
        self.change_listeners: list[Callable[[Path], None]] = []

    def announce_change(self, path: Path) -> None:
        for listener in self.change_listeners:
            listener(path)

    def opened(self, path: Path, text: str) -> None:
        buffer = self.open[path] = Buffer(text)
        with suppress(CreorError, OSError):
            buffer.is_unsaved(disk.read_raw(path))
        self.announce_change(path)

    def changed(self, path: Path, text: str) -> None:
        self.open.setdefault(path, Buffer(text)).text = text
        self.announce_change(path)

    def saved(self, path: Path) -> None:
        self.save_count += 1
        self.saves[path] = self.save_count
        if buffer := self.open.get(path):
            buffer.clean_text = buffer.text
        for listener in self.save_listeners:
            listener(path, buffer.text if buffer else None)
        self.announce_change(path)

    def closed(self, path: Path) -> None:
        self.open.pop(path, None)
        self.announce_change(path)

    def unsaved(self) -> dict[Path, str]:
        """Return the text of each buffer that holds unsaved changes. This reads the disk."""
        found = {}
        for path, buffer in list(self.open.items()):
            with suppress(CreorError, OSError):
                if buffer.text != buffer.clean_text and buffer.is_unsaved(disk.read_raw(path)):
                    found[path] = buffer.text
        return found
