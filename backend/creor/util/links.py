"""Resolves symbolic links."""

import os
from pathlib import Path


def real_path(path: Path | str) -> Path:
    """Return the absolute path with its links resolved.

    A link that may not be read, such as another user's in /proc, is left as it is.
    """
    try:
        return Path(os.path.realpath(path))
    except PermissionError:
        absolute = Path(path).absolute()
        return real_path(absolute.parent) / absolute.name
