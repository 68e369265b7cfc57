"""LSP's way of naming a file and a place in it."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TypeVar
from urllib.parse import unquote

from creor.util.links import real_path

P = TypeVar("P", bound=PurePath)
_FILE_URI = re.compile(r"file:(?://([^/]*+))?+(/[^?#]*)", re.IGNORECASE)
# Each encoding has a codec that counts a position's units, and the size of a unit in bytes.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def path_of(uri: str) -> Path | None:
    """Return the real path that a `file:` URI names, or None for any other URI."""
    path = path_in(uri, Path)
    return real_path(path) if path else None


def path_in(uri: str, kind: type[P]) -> P | None:
    """Return what a `file:` URI names on the given kind of system."""
    found = _FILE_URI.match(uri)
    if not found:
        return None
    host = found[1] or ""
    name = unquote(found[2], errors="surrogateescape")
    if host not in ("", "localhost"):
        name = f"//{host}{name}"
    elif kind(name[1:]).drive:
        name = name[1:]
    return None if "\0" in name else kind(name)


@dataclass(frozen=True)
class Units:
    """Converts between characters and the units in which an LSP position counts."""

    encoding: str = "utf-16"

    def width(self, text: str) -> int:
        codec, size = _UNITS[self.encoding]
        return len(text.encode(codec, "surrogatepass")) // size

    def characters(self, line: str, units: int) -> int:
        """Return how many of a line's characters stand before a position."""
        codec, size = _UNITS[self.encoding]
        return len(line.encode(codec, "surrogatepass")[: units * size].decode(codec, "replace"))

    def offset(self, text: str, line: int, units: int) -> int:
        """Return the index in `text` of a position, or the text's length if that lies beyond."""
        pieces = text.split("\n", min(line, len(text)))
        if len(pieces) <= line:
            return len(text)
        own = pieces[-1].partition("\n")[0].removesuffix("\r")
        return len(text) - len(pieces[-1]) + self.characters(own, units)
