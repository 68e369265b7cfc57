"""Reads what a command changed on a copy-on-write view."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def changed_paths(lower: Path, upper: Path) -> Iterator[tuple[Path, Path | None]]:
    """Each touched path of `lower`, with where its new form lies. None: it was deleted."""
    folders = [(lower, upper, False)]
    while folders:
        old, new, replaced = folders.pop()
        new.chmod(new.stat().st_mode | stat.S_IRWXU)
        replaced = replaced or _is_opaque(new)
        names = set(os.listdir(new))
        for name in sorted(set(_listing(old)) - names if replaced else ()):
            yield from _deleted(old / name)
        for name in sorted(names):
            mode = (new / name).lstat().st_mode
            if stat.S_ISCHR(mode):  # how an overlay marks a deletion
                yield from _deleted(old / name)
                continue
            yield old / name, new / name
            if stat.S_ISDIR(mode):
                folders.append((old / name, new / name, replaced))
            else:
                for below in _listing(old / name):
                    yield from _deleted(old / name / below)


def _listing(path: Path) -> list[str]:
    return os.listdir(path) if path.is_dir() and os.path.realpath(path) == str(path) else []


def _deleted(top: Path) -> Iterator[tuple[Path, None]]:
    paths = [top]
    while paths:
        path = paths.pop()
        yield path, None
        paths += [path / name for name in _listing(path)]


def _is_opaque(folder: Path) -> bool:
    """It was removed and made again, so nothing below shows through."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False
