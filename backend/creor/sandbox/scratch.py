"""A private folder for one sandbox's temporary files and overlays."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from creor.config.home import Home
from creor.util.links import real_path

SHORT_FOLDER_PREFIX = "creor-"


class Scratch:
    """Creates the folder, which lasts until `remove`. Its name starts with the process's id."""

    def __init__(self, home: Home, root: Path) -> None:
        parent = home.folder_for("sandbox", root)
        _remove_abandoned_folders(parent)
        self.path = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=parent))
        self.temporary = self.path / "tmp"
        if sys.platform == "darwin":
            self.temporary = _link_to_short_folder(self.temporary)
        else:
            self.temporary.mkdir()

    def remove(self) -> None:
        _remove_scratch(self.path)


def _link_to_short_folder(link: Path) -> Path:
    """Make a private folder in /tmp, and return it. The link records it for its removal.

    On macOS, commands see their temporary folder at its real path, and a socket's whole path must
    fit in 104 bytes. The state folder alone would take most of them.
    """
    folder = real_path(tempfile.mkdtemp(prefix=f"{SHORT_FOLDER_PREFIX}{os.getpid()}-", dir="/tmp"))
    link.symlink_to(folder)
    return folder


def _remove_abandoned_folders(parent: Path) -> None:
    """Remove the folders of Creor processes that were killed before they could clean up."""
    for folder in parent.iterdir():
        owner_pid = folder.name.partition("-")[0]
        if owner_pid.isdigit() and not psutil.pid_exists(int(owner_pid)):
            _remove_scratch(folder)


def _remove_scratch(folder: Path) -> None:
    with suppress(OSError):  # This is a link only on macOS.
        short_folder = (folder / "tmp").readlink()
        if not short_folder.is_symlink():
            remove_tree(short_folder)
    remove_tree(folder)


def remove_tree(top: Path) -> None:
    # Overlays and Go's cache make folders that their owner may not write in.
    for parent, folder_names, _ in os.walk(top):
        for name in folder_names:
            folder = os.path.join(parent, name)
            with suppress(OSError):
                if not os.path.islink(folder):
                    os.chmod(folder, 0o700)
    shutil.rmtree(top, ignore_errors=True)
