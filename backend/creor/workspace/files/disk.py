"""Reads and writes single paths, exactly."""

import os
import stat
from pathlib import Path
from typing import overload

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.protocol.decoding import decode

MAX_EDIT_BYTES = 16 * 2**20


def _is_direct(path: Path) -> bool:
    """Tell whether no folder above the path is a link.

    Paths here are already resolved. So such a link has appeared since, and leads somewhere else.
    """
    return os.path.realpath(path.parent) == str(path.parent)


def read_raw(path: Path) -> Content | None:
    """Return what is at `path` itself, not decoded. A pipe or device is refused: it could hang."""
    if not _is_direct(path):
        return None
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        return Content(os.fsencode(os.readlink(path)), "link")
    if stat.S_ISDIR(status.st_mode):
        return Content(kind="folder", mode=mode)
    if not stat.S_ISREG(status.st_mode):
        raise CreorError(f"{path} is a special file (a pipe, socket or device).")
    if status.st_size > MAX_EDIT_BYTES:
        raise CreorError(f"{path} is larger than {MAX_EDIT_BYTES >> 20} MiB, the limit for edits.")
    return Content(path.read_bytes(), mode=mode)


@overload
def decoded(content: Content) -> Content: ...
@overload
def decoded(content: None) -> None: ...
def decoded(content: Content | None) -> Content | None:
    if content is None or content.kind != "file" or content.text is not None:
        return content
    return decode(content.data, content.mode)


def remove(path: Path, content: Content) -> None:
    """Delete a file or link. A folder is deleted only if it is empty."""
    if not _is_direct(path):
        return
    if content.kind != "folder":
        path.unlink(missing_ok=True)
    elif path.is_dir() and not any(path.iterdir()):
        path.rmdir()


def put(path: Path, content: Content) -> None:
    """Write in place, which keeps hard links, the owner and extended attributes."""
    if not _is_direct(path):
        raise CreorError(f"A folder above {path} has become a link.")
    if content.kind == "link":
        path.unlink(missing_ok=True)
        path.symlink_to(os.fsdecode(content.data))
        return
    if content.kind == "folder":
        path.mkdir(exist_ok=True)
    elif not path.exists() or path.read_bytes() != content.data:
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
        with open(os.open(path, flags, content.mode or 0o666), "wb") as file:
            file.write(content.data)
            file.truncate()
    if content.mode is not None and stat.S_IMODE(path.stat().st_mode) != content.mode:
        path.chmod(content.mode)
