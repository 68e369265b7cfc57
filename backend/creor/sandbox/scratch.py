"""A folder that lasts as long as one sandbox."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from creor.config.home import Home


class Scratch:
    def __init__(self, home: Home, root: Path) -> None:
        """It also clears what a killed Creor left."""
        parent = home.folder_for("sandbox", root)
        for other in parent.iterdir():
            owner = other.name.partition("-")[0]
            if owner.isdigit() and not psutil.pid_exists(int(owner)):
                _remove(other)
        self.path = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=parent))
        self.temporary = self.path / "tmp"
        self.temporary.mkdir()

    def remove(self) -> None:
        _remove(self.path)


def _remove(top: Path) -> None:
    # Overlays and Go's cache make folders that their owner may not write in.
    for folder, names, _ in os.walk(top):
        for path in (os.path.join(folder, name) for name in names):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(top, ignore_errors=True)
