"""What the tools that list and search share."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from creor.protocol.base import CreorError
from creor.util.text import plural
from creor.workspace.files.tree import Tree
from creor.workspace.files.workspace import Workspace


def matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Globs with `**` and braces. One without a `/` matches a name at any depth."""
    if not patterns:
        return lambda _: False

    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.FORCEUNIX
    flags |= glob.NEGATE | glob.NEGATEALL
    try:
        return glob.compile([p.removeprefix("./") for p in patterns], flags=flags).match
    except Exception as error:
        raise CreorError(f"The glob cannot be used: {error}") from error


def existing_folder(path: Path, workspace: Workspace) -> Path:
    if not path.exists():
        raise workspace.missing(path)
    if not path.is_dir():
        raise CreorError(f"{workspace.display(path)} is not a folder.")
    return path


def files_below(folder: Path, workspace: Workspace) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The files that are not ignored, named from `folder`."""
    inside = folder != workspace.root and folder.is_relative_to(workspace.root)
    start = workspace.display(folder) if inside else ""
    for name, entry in Tree(workspace.root if inside else folder).walk(start):
        if not entry.is_dir(follow_symlinks=False):
            yield name[len(start) + bool(start) :], entry


def search_target(wanted: str, path: str) -> str:
    return wanted if path == "." else f"{wanted} in {path}"


def footnotes(*, cut: int = 0, withheld: int = 0) -> list[str]:
    notes = [f"[{cut:,} more. Narrow the search.]"] if cut > 0 else []
    if withheld:
        notes.append(f"[{plural(withheld, 'file')} left out: the rules do not allow reading.]")
    return notes
