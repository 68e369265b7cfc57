"""Writes and reads the segments of the search cache. A segment never changes once it is written.

`ID.txt` holds the text of many small files, each below a heading with its name. `ID.json` maps the
same names to the signatures that the files had. A heading starts with a NUL byte, which no text
file holds.
"""

import codecs
import json
import os
import shutil
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path

from creor.util.ids import new_id
from creor.workspace.index.quiet_folders import reports_every_change
from creor.workspace.index.tree_index import file_signature, settling_nanoseconds

# ripgrep reads this much at once. A larger file gains little from being joined to others.
MAX_FILE_BYTES = 2**16
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ABANDONED_SECONDS = 600
_UNUSED_SECONDS = 14 * 86_400


class SegmentWriter:
    """Gathers one segment in memory. Its methods block."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._text = bytearray()
        self._signatures: dict[str, str] = {}

    @property
    def size(self) -> int:
        return len(self._text)

    def add(self, name: str) -> None:
        """Add a file, unless ripgrep has to see the file itself."""
        try:
            status, data = _read_small_file(f"{self._root}/{name}")
        except OSError:
            return
        if data is None or data.startswith(_UTF16_MARKS):
            return
        self._signatures[name] = file_signature(status)
        if b"\0" in data:
            return  # ripgrep skips a binary file, so it is recorded without any text.
        text = data.removeprefix(codecs.BOM_UTF8)  # ripgrep drops this mark too.
        self._text += b"\0%b\n%b\n" % (json.dumps(name).encode(), text)

    def write(self, folder: Path) -> None:
        if not self._signatures:
            return
        folder.mkdir(mode=0o700, exist_ok=True)
        segment = folder / f"{new_id()}.txt"
        try:
            segment.write_bytes(self._text)
            # The table comes last, because a segment counts only once its table is whole.
            table = {"size": self.size, "files": self._signatures}
            segment.with_suffix(".json").write_text(json.dumps(table))
        except OSError:
            remove_segment(segment)
            raise


def _read_small_file(path: str) -> tuple[os.stat_result, bytes | None]:
    """Return no content if the file is large, or if it could change without a trace."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        is_small_file = stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES
        is_settled = time.time_ns() - status.st_ctime_ns > settling_nanoseconds(status)
        is_watched = status.st_nlink == 1 and reports_every_change(status)
        if not (is_small_file and is_settled and is_watched):
            return status, None
        data = os.read(descriptor, status.st_size)
        return status, data if len(data) == status.st_size else None
    finally:
        os.close(descriptor)


def signatures_in(segment: Path) -> dict[str, str] | None:
    """Return the files of a segment, or None if it is damaged or is still being written."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        table = json.loads(segment.with_suffix(".json").read_bytes())
        if table["size"] == size_of(segment):
            return dict(table["files"])
    return None


def size_of(segment: Path) -> int:
    """Return the size in bytes, or -1 if the segment is gone."""
    try:
        return segment.stat().st_size
    except OSError:
        return -1


def names_at(offsets_by_segment: Mapping[Path, list[int]]) -> set[str]:
    """Return the files whose text lies at these offsets. Damage raises OSError or ValueError."""
    names = set()
    for segment, offsets in offsets_by_segment.items():
        with segment.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as text:
            names |= {_name_at(text, offset) for offset in offsets}
    return names


def names_holding(wanted: bytes, segments: list[Path]) -> set[str]:
    """Return the files that hold these very bytes. Damage raises OSError or ValueError."""
    names = set()
    for segment in segments:
        text = segment.read_bytes()
        offset = text.find(wanted)
        while offset >= 0:
            names.add(_name_at(text, offset))
            next_heading = text.find(b"\0", offset + 1)
            if next_heading < 0:
                break
            offset = text.find(wanted, next_heading)
    return names


def _name_at(text: bytes | mmap, offset: int) -> str:
    start = text.rfind(b"\0", 0, offset + 1) + 1
    return str(json.loads(text[start : text.find(b"\n", start)]))


def remove_segment(segment: Path) -> None:
    with suppress(OSError):
        segment.with_suffix(".json").unlink(missing_ok=True)
        segment.unlink(missing_ok=True)


def remove_if_abandoned(segment: Path) -> None:
    """Remove a segment without a good table, unless another process may still be writing it."""
    with suppress(OSError):
        if time.time() - segment.stat().st_mtime > _ABANDONED_SECONDS:
            remove_segment(segment)


def remove_unused_caches(own_folder: Path) -> None:
    """Mark this workspace's cache as used, and remove those that nobody has used for two weeks."""
    with suppress(OSError):
        os.utime(own_folder)
    for folder in own_folder.parent.parent.glob(f"*/{own_folder.name}"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder)
