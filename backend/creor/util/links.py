"""Where a path really leads."""

import os
from pathlib import Path


def real(path: Path | str) -> Path:
    """A link that may not be read, such as another user's in /proc, stands for itself."""
    try:
        return Path(os.path.realpath(path))
    except PermissionError:
        whole = Path(path).absolute()
        return real(whole.parent) / whole.name
