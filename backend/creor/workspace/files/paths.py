"""Turns what a model or a user wrote into a real path, and a path into a name to show."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath, PureWindowsPath

from creor.protocol.base import CreorError
from creor.util.links import real_path

_ALIAS = re.compile(r"[:?]|[. ]$")


def resolve(text: str, root: Path, *, follow: bool = True) -> Path:
    """Resolve `..` and links. Without `follow`, a link at the very end stands for itself."""
    if "\0" in text:
        raise CreorError("A path cannot hold a NUL character.")
    if os.name == "nt":
        refuse_windows_aliases(text, root)
    path = root / os.path.expanduser(text)
    if follow or path.name in ("", ".."):
        return real_path(path)
    return real_path(path.parent) / path.name


def refuse_windows_aliases(text: str, root: PurePath) -> None:
    """Refuse a second name for a file, which a rule would miss, and a path on another share.

    Merely looking at a share would send it the user's credentials.
    """
    path = PureWindowsPath(text)
    names = [name for name in path.parts[bool(path.anchor) :] if name != ".."]
    is_share = len(path.drive) > 2 and path.drive.lower() != root.drive.lower()
    is_relative_to_a_drive = bool(path.drive) and not path.root
    if is_share or is_relative_to_a_drive or any(map(_ALIAS.search, names)):
        raise CreorError(
            f"Give a plain path in place of {text}: on a drive or the workspace's share, "
            "with no `:` in a name and no dot or space at its end."
        )


def display(path: PurePath, root: PurePath) -> str:
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)


def by_folder(names: Iterable[str]) -> dict[str, list[str]]:
    """Split names such as `a/b/c.py`, and return the last parts that each folder has."""
    groups = defaultdict(list)
    for name in names:
        folder, _, last = name.rpartition("/")
        groups[folder].append(last)
    return groups
