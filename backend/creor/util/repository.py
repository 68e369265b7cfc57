"""Finds the git repository that contains a folder."""

import os
from pathlib import Path


def repository_top(folder: Path) -> Path | None:
    """Return the nearest folder that has a `.git`, from this one upwards."""
    for candidate in (folder, *folder.parents):
        if os.path.lexists(candidate / ".git"):
            return candidate
    return None
