"""Copies a tree for a draft. Where the file system can, the copy shares the original's blocks."""

import ctypes
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError
from creor.sandbox.git import read_from_git
from creor.util.git_folders import GitFolders
from creor.workspace.drafts.selection import Selection
from creor.workspace.files import disk
from creor.workspace.files.paths import display

MAX_ENTRIES = 500_000
_FICLONE = 0x40049409
_COPIED_FROM_GIT = ("HEAD", "config", "hooks", "info", "modules", "packed-refs", "refs", "shallow")
_EDITABLE_INSTALL_FILES = ("*.pth", "*.egg-link", "__editable__*.py")


def clone_tree(source: Path, target: Path, *, without: Path) -> None:
    """Copy all but the folder `without`, and the repository's own data at the top."""
    left_out = {str(without), str(source / ".git")}
    entries = []
    pending = [str(source)]
    while pending:
        with suppress(PermissionError), os.scandir(pending.pop()) as listing:
            found = [entry for entry in listing if entry.path not in left_out]
            entries += found
            pending += [entry.path for entry in found if entry.is_dir(follow_symlinks=False)]
        if len(entries) > MAX_ENTRIES:
            raise CreorError(
                f"{source} holds more than {MAX_ENTRIES:,} files, which is too many to copy "
                "for a draft. Work without one, or in a smaller folder."
            )
    target.mkdir(parents=True)
    for entry in entries:
        # The user may delete a file meanwhile, and what cannot be read is of no use to a command.
        with suppress(FileNotFoundError, PermissionError):
            _clone_entry(entry, target / os.path.relpath(entry.path, source))


def clone_selected(source: Path, target: Path, selection: Selection) -> None:
    """Copy the files that a review would offer or name, and leave the other folders empty."""
    target.mkdir()
    pending = [source]
    while pending:
        with os.scandir(pending.pop()) as listing:
            for entry in listing:
                name = display(Path(entry.path), source)
                if entry.is_dir(follow_symlinks=False):
                    _clone_entry(entry, target / name)
                    if selection.should_enter(name):
                        pending.append(Path(entry.path))
                elif entry.stat(follow_symlinks=False).st_size > disk.MAX_EDIT_BYTES:
                    _leave_placeholder(entry, target / name)
                elif selection.skipped_folder_of(name) is None or name == ".git/config":
                    _clone_entry(entry, target / name)


def clone_repository(real: GitFolders, top: Path) -> None:
    """Give the copy a repository of its own, which borrows the real one's objects."""
    git_folder = top / ".git"
    (git_folder / "objects/info").mkdir(parents=True)
    (git_folder / "objects/info/alternates").write_bytes(os.fsencode(real.shared / "objects"))
    shared_indexes = [path.name for path in real.shared.glob("sharedindex.*")]
    for name in (*_COPIED_FROM_GIT, *shared_indexes):
        source = real.shared / name
        if source.is_dir():
            shutil.copytree(source, git_folder / name, symlinks=True, copy_function=_clone_file)
        elif source.is_file():
            _clone_file(str(source), str(git_folder / name))
    # The real repository may be a bare one, or a submodule's, which names its working folder.
    edit_settings = ("config", "--file", str(git_folder / "config"))
    read_from_git(top, Path(top.anchor), *edit_settings, "core.bare", "false")
    with suppress(CreorError):
        read_from_git(top, Path(top.anchor), *edit_settings, "--unset", "core.worktree")


def editable_installs(root: Path, origin: Path) -> list[Path]:
    """Return the files of Python environments that name the user's own source by its path."""
    environments = [config.parent for config in root.glob("*/pyvenv.cfg")]
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if value := os.environ.get(variable):
            environments.append(Path(value))
    package_folders = [
        folder
        for environment in environments
        for pattern in ("lib/python*/site-packages", "Lib/site-packages")
        for folder in environment.glob(pattern)
    ]
    found = []
    for folder in package_folders:
        for file in (file for pattern in _EDITABLE_INSTALL_FILES for file in folder.glob(pattern)):
            with suppress(OSError):
                if file.is_file() and str(origin).encode() in file.read_bytes():
                    found.append(file)
    return found


def _clone_entry(entry: os.DirEntry[str], target: Path) -> None:
    """Copy a file or a link, or make a folder. A socket or a pipe is left out."""
    if entry.is_symlink():
        shutil.copy2(entry.path, target, follow_symlinks=False)
    elif entry.is_dir():
        target.mkdir()
        target.chmod(entry.stat().st_mode | 0o700)
    elif entry.is_file():
        _clone_file(entry.path, str(target))


def _leave_placeholder(entry: os.DirEntry[str], target: Path) -> None:
    """A very large file is only ever compared by its size and time, so a sparse file will do."""
    with target.open("wb") as file:
        file.truncate(entry.stat().st_size)
    shutil.copystat(entry.path, target)


def _clone_file(source: str, target: str) -> None:
    if _share_blocks(source, target):
        shutil.copystat(source, target)
    else:
        shutil.copy2(source, target)


def _share_blocks(source: str, target: str) -> bool:
    """Make a reflink, as APFS, Btrfs and XFS can. Return whether that worked."""
    if sys.platform == "darwin":
        paths = map(os.fsencode, (source, target))
        return bool(ctypes.CDLL(None).clonefile(*paths, 0) == 0)
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), open(source, "rb") as original, open(target, "wb") as copy:
            fcntl.ioctl(copy, _FICLONE, original.fileno())
            return True
    return False
