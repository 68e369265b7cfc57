"""The git repository around a folder."""

import os
from pathlib import Path


def repository_top(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)
