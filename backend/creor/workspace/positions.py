"""LSP's way of naming a file and a place in it."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from creor.protocol.links import real

# The codec that counts a position's units, and a unit's size in bytes.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def path_of(uri: str) -> Path | None:
    parts = urlsplit(uri)
    if parts.scheme != "file" or "\0" in unquote(parts.path):
        return None
    share = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""
    return real(url2pathname(share + parts.path.replace("%3A", ":")))


@dataclass(frozen=True)
class Units:
    encoding: str = "utf-16"

    def width(self, text: str) -> int:
        codec, size = _UNITS[self.encoding]
        return len(text.encode(codec, "surrogatepass")) // size

    def characters(self, line: str, units: int) -> int:
        """How many of a line's characters stand before a position."""
        codec, size = _UNITS[self.encoding]
        return len(line.encode(codec, "surrogatepass")[: units * size].decode(codec, "replace"))

    def offset(self, text: str, line: int, units: int) -> int:
        pieces = text.split("\n", min(line, len(text)))
        if len(pieces) <= line:
            return len(text)
        own = pieces[-1].partition("\n")[0].removesuffix("\r")
        return len(text) - len(pieces[-1]) + self.characters(own, units)
