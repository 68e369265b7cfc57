"""Reads what was changed in an overlay, which is a copy-on-write view of a folder.

The real folder is the overlay's lower layer. All that was written is in the upper layer.
"""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path


def changed_names(
    lower: Path, upper: Path, should_enter: Callable[[str], bool]
) -> Iterator[tuple[str, bool]]:
    """Yield each name that the upper layer holds or hides, and whether it is deleted.

    A folder for which `should_enter` is false is yielded, but what it holds is not.
    """
    pending = [("", False)]
    while pending:
        folder, parent_was_replaced = pending.pop()
        prefix = f"{folder}/" if folder else ""
        entries = _entries_of_upper_folder(upper / folder)
        was_replaced = parent_was_replaced or _is_opaque(upper / folder)
        if was_replaced:
            for last in set(_names_in(lower / folder)) - {entry.name for entry in entries}:
                yield from _deletions(lower, prefix + last, should_enter)

        for entry in entries:
            name = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield name, False
                if should_enter(name):
                    pending.append((name, was_replaced))
                continue
            yield name, _is_whiteout(entry)
            # If a folder was deleted, or a file has taken its place, what it held is gone.
            held = _names_in(os.path.join(lower, name))
            if held and should_enter(name):
                for last in held:
                    yield from _deletions(lower, f"{name}/{last}", should_enter)


def make_readable(folder: Path) -> None:
    """Open up a folder that a command has made unreadable, so that its files can be reviewed."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if not os.access(folder, os.R_OK | os.X_OK):
            folder.chmod(folder.stat().st_mode | stat.S_IRWXU)


def _entries_of_upper_folder(folder: Path) -> list[os.DirEntry[str]]:
    make_readable(folder)
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):  # A running command has just removed it.
        return []


def _is_whiteout(entry: os.DirEntry[str]) -> bool:
    """An overlay marks a deletion with a character device."""
    if entry.is_file(follow_symlinks=False):
        return False
    try:
        return stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode)
    except FileNotFoundError:
        return True


def _names_in(path: Path | str) -> list[str]:
    """List a folder. A file, or a path that leads through a link, holds nothing."""
    if os.path.isdir(path) and os.path.realpath(path) == str(path):
        with suppress(OSError):
            return os.listdir(path)
    return []


def _deletions(
    lower: Path, top: str, should_enter: Callable[[str], bool]
) -> Iterator[tuple[str, bool]]:
    """Yield a deletion for a name and for everything below it."""
    pending = [top]
    while pending:
        name = pending.pop()
        yield name, True
        held = _names_in(lower / name)
        if held and should_enter(name):
            pending += [f"{name}/{last}" for last in held]


def _is_opaque(folder: Path) -> bool:
    """Return whether a folder was removed and made again, so that no old entry shows through."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False
