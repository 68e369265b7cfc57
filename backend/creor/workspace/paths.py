"""From what a model or a user wrote to a real path, and back."""

import os
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.links import real


def resolve(text: str, root: Path, *, follow: bool = True) -> Path:
    """Resolves `..` and links. Without `follow`, a link at the very end stands for itself."""
    if "\0" in text:
        raise CreorError("A path cannot hold a NUL character.")
    path = root / os.path.expanduser(text)
    if follow or path.name in ("", ".."):
        return real(path)
    return real(path.parent) / path.name


def display(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)
