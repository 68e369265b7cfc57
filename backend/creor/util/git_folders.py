"""Finds the folders in which git keeps a repository."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from creor.util.links import real_path
from creor.util.repository import repository_top

_MAX_POINTER_BYTES = 4096


class GitFolders(NamedTuple):
    top: Path  # This holds the working files.
    own: Path  # This holds HEAD and the index.
    shared: Path  # This holds the objects, the settings and the hooks of every worktree.


def git_folders(folder: Path) -> GitFolders | None:
    """Return the folders of the repository around `folder`.

    A `.git` file could point anywhere, so it counts only if it leads into another `.git`, or to a
    repository that lists this very worktree, as a bare one does.
    """
    top = repository_top(folder)
    if top is None:
        return None
    dot_git = top / ".git"
    own = path_named_in(dot_git) or real_path(dot_git)
    shared = path_named_in(own / "commondir") or own
    if not ((shared / "HEAD").is_file() and (shared / "objects").is_dir()):
        return None
    is_listed = own.parent == shared / "worktrees" and path_named_in(own / "gitdir") == dot_git
    if ".git" in shared.parts or is_listed:
        return GitFolders(top, own, shared)
    return None


def git_folder_outside(root: Path) -> Path | None:
    """Return the folder that commits are written to, if it lies outside the workspace.

    That happens when the workspace is a subfolder of a repository, a worktree or a submodule.
    """
    folders = git_folders(root)
    if folders is None or folders.shared.is_relative_to(root):
        return None
    return folders.shared


def path_named_in(file: Path) -> Path | None:
    """Read a `.git`, `gitdir` or `commondir` file, which holds a path."""
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                text = os.fsdecode(opened.read(_MAX_POINTER_BYTES))
            return real_path(file.parent / text.removeprefix("gitdir:").strip())
    return None
