"""Creor's own files under a workspace's `.creor/`. They never follow a link."""

import os
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.workspace.files import disk


def write(root: Path, name: str, text: str) -> Path:
    path = root / name
    for folder in reversed(path.relative_to(root).parents[:-1]):
        if not os.path.lexists(root / folder):
            disk.put(root / folder, Content(kind="folder"))
    if path.is_symlink() or (path.exists() and (not path.is_file() or path.stat().st_nlink > 1)):
        raise CreorError(f"{name} is not a plain file.")
    disk.put(path, Content(text.encode(errors="replace")))
    return path


def keep_out_of_git(root: Path, folder: str) -> None:
    # The pattern is anchored, so that a search that starts deeper does not apply it there too.
    write(root, f"{folder}/.gitignore", "/*\n")
