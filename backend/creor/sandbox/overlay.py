"""Reads what a command changed in an overlay, which is a copy-on-write view of a folder.

The real folder is the overlay's lower layer. All that the command wrote is in the upper layer.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def changed_paths(lower: Path, upper: Path) -> Iterator[tuple[Path, Path | None]]:
    """Yield each changed path of `lower` with its new version, which is None for a deletion."""
    pending = [(lower, upper, False)]
    while pending:
        old_folder, new_folder, parent_was_replaced = pending.pop()
        # The command may have left the folder unreadable.
        new_folder.chmod(new_folder.stat().st_mode | stat.S_IRWXU)
        was_replaced = parent_was_replaced or _is_opaque(new_folder)
        new_names = set(os.listdir(new_folder))
        if was_replaced:
            for name in sorted(set(_names_in(old_folder)) - new_names):
                yield from _deletions(old_folder / name)

        for name in sorted(new_names):
            old = old_folder / name
            new = new_folder / name
            mode = new.lstat().st_mode
            if stat.S_ISCHR(mode):  # An overlay marks a deletion with a character device.
                yield from _deletions(old)
                continue
            yield old, new
            if stat.S_ISDIR(mode):
                pending.append((old, new, was_replaced))
            else:
                # If a file has taken the place of a folder, what the folder held is gone.
                for child_name in _names_in(old):
                    yield from _deletions(old / child_name)


def _names_in(path: Path) -> list[str]:
    """List a folder. A file, or a path that leads through a link, holds nothing."""
    if path.is_dir() and os.path.realpath(path) == str(path):
        return os.listdir(path)
    return []


def _deletions(top: Path) -> Iterator[tuple[Path, None]]:
    """Yield a deletion for a path and for everything below it."""
    pending = [top]
    while pending:
        path = pending.pop()
        yield path, None
        pending += [path / name for name in _names_in(path)]


def _is_opaque(folder: Path) -> bool:
    """Return whether a folder was removed and made again, so that no old entry shows through."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False
