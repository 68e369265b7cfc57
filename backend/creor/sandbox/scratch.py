"""A private folder for one sandbox's temporary files and overlays."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from creor.config.home import Home


class Scratch:
    """Creates the folder, which lasts until `remove`. Its name starts with the process's id."""

    def __init__(self, home: Home, root: Path) -> None:
        parent = home.folder_for("sandbox", root)
        _remove_abandoned_folders(parent)
        self.path = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=parent))
        self.temporary = self.path / "tmp"
        self.temporary.mkdir()

    def remove(self) -> None:
        _remove_tree(self.path)


def _remove_abandoned_folders(parent: Path) -> None:
    """Remove the folders of Creor processes that were killed before they could clean up."""
    for folder in parent.iterdir():
        owner_pid = folder.name.partition("-")[0]
        if owner_pid.isdigit() and not psutil.pid_exists(int(owner_pid)):
            _remove_tree(folder)


def _remove_tree(top: Path) -> None:
    # Overlays and Go's cache make folders that their owner may not write in.
    for parent, folder_names, _ in os.walk(top):
        for name in folder_names:
            folder = os.path.join(parent, name)
            with suppress(OSError):
                if not os.path.islink(folder):
                    os.chmod(folder, 0o700)
    shutil.rmtree(top, ignore_errors=True)
