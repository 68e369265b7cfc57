"""Helpers for the tools that list and search files."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from creor.protocol.base import CreorError
from creor.util.text import plural
from creor.workspace.files.tree import Tree
from creor.workspace.files.workspace import Workspace


def glob_matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Return a function that says whether a relative path matches the globs.

    A glob may use `**` and braces. One without a `/` matches a name at any depth.
    """
    if not patterns:
        return lambda _: False

    from wcmatch import glob  # The import is slow, so it waits until a glob is used.

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.FORCEUNIX
    flags |= glob.NEGATE | glob.NEGATEALL
    relative_patterns = [pattern.removeprefix("./") for pattern in patterns]
    try:
        return glob.compile(relative_patterns, flags=flags).match
    except Exception as error:
        raise CreorError(f"The glob cannot be used: {error}") from error


def existing_folder(path: Path, workspace: Workspace) -> Path:
    """Return the path, or raise an error for the model if it is not a folder."""
    if not path.exists():
        raise workspace.missing(path)
    if not path.is_dir():
        raise CreorError(f"{workspace.display(path)} is not a folder.")
    return path


def files_below(folder: Path, workspace: Workspace) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each file that is not ignored, with its path relative to `folder`."""
    if folder != workspace.root and folder.is_relative_to(workspace.root):
        # The tree starts at the root, so that the ignore files above the folder apply.
        subfolder = workspace.display(folder)
        entries = Tree(workspace.root).walk(subfolder)
        prefix_length = len(subfolder) + len("/")
    else:
        entries = Tree(folder).walk("")
        prefix_length = 0
    for name, entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield name[prefix_length:], entry


def search_target(query: str, path: str) -> str:
    """Describe a search for the user."""
    return query if path == "." else f"{query} in {path}"


def footnotes(*, cut: int = 0, withheld: int = 0) -> list[str]:
    """Tell the model how many results were over the limit, and how many files the rules hid."""
    notes = []
    if cut > 0:
        notes.append(f"[{cut:,} more. Narrow the search.]")
    if withheld:
        notes.append(f"[{plural(withheld, 'file')} left out: the rules do not allow reading.]")
    return notes
