"""Translates what a command may touch into bwrap's mount options.

The order matters, because a later mount covers an earlier one at the same path or below it.
"""

import os
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from creor.sandbox import machine
from creor.sandbox.confinement import Confinement, PathAccess

Argument = str | Path

# The sandbox has its own versions of these folders, so the real ones are already out of sight.
_PRIVATE_FOLDERS = (Path("/tmp"), Path("/run"), Path("/dev"))
# Name lookups, and programs on NixOS, lead into the real /run.
_NEEDED_FROM_RUN = ("/etc/resolv.conf", "/run/current-system")
# These have to be read-only, because root needs no capability to write them.
_KERNEL_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger")


def mount_arguments(
    confinement: Confinement, temporary: Path, *, covered_already: Collection[Path] = ()
) -> list[Argument]:
    """Return the options for one command. The folder `temporary` becomes its /tmp."""
    paths = {
        path: reach for path, reach in confinement.paths.items() if path not in covered_already
    }
    for socket in _sockets_to_hide(confinement):
        paths[socket] = "hidden"
    if sys.platform == "linux" and os.geteuid() == 0:
        _hide_closed_folders_instead(paths)
    is_root_writable = paths.pop(Path("/"), None) == "writable"
    return [
        *_system_mounts(temporary, is_root_writable=is_root_writable),
        *_pinning_mounts(confinement.pinned(), paths),
        *_path_mounts(paths),
    ]


def covered_paths(arguments: list[Argument]) -> list[Argument]:
    """Return the paths that mount options cover with /dev/null or with an empty folder."""
    return [path for previous, path in pairwise(arguments) if previous in (os.devnull, "--tmpfs")]


def _sockets_to_hide(confinement: Confinement) -> Iterator[Path]:
    """Yield the Unix sockets that the command could otherwise connect to."""
    for socket in machine.unix_sockets():
        reach = confinement.reach(socket)
        if reach == "hidden":
            continue
        if reach is None and any(socket.is_relative_to(folder) for folder in _PRIVATE_FOLDERS):
            continue
        yield socket


def _hide_closed_folders_instead(paths: dict[Path, PathAccess]) -> None:
    """Replace each hidden path that lies in another user's closed folder with that folder.

    In the sandbox, root loses its way into such folders, so it cannot mount anything in them.
    """
    for path in list(paths):
        if paths[path] != "hidden":
            continue
        if folder := _closed_folder_above(path):
            del paths[path]
            paths[folder] = "hidden"


def _closed_folder_above(path: Path) -> Path | None:
    """Return the outermost folder above a path that root may enter only by its capabilities."""
    with suppress(OSError):
        for folder in reversed(path.parents):
            status = folder.stat()
            if status.st_uid == 0:
                continue
            search_permission = stat.S_IXGRP if status.st_gid == 0 else stat.S_IXOTH
            if not status.st_mode & search_permission:
                return folder
    return None


def _system_mounts(temporary: Path, *, is_root_writable: bool) -> Iterator[Argument]:
    yield from ("--bind" if is_root_writable else "--ro-bind", "/", "/")
    yield from ("--dev", "/dev")
    yield from ("--bind", "/proc", "/proc")
    yield from ("--tmpfs", "/run")
    yield from ("--bind", temporary, "/tmp")
    for path in _KERNEL_SETTINGS:
        yield from ("--ro-bind-try", path, path)
    for path in _NEEDED_FROM_RUN:
        target = path if path.startswith("/run/") else os.path.realpath(path)
        if target.startswith("/run/"):
            yield from ("--ro-bind-try", target, target)


def _pinning_mounts(pinned: list[Path], paths: dict[Path, PathAccess]) -> Iterator[Argument]:
    """Make each pinned folder a mount point, so that it cannot be renamed.

    The kernel refuses to rename a mount point even when a later mount covers it. Once covered, it
    is not a border between file systems, so moving a file into the folder still works.
    """
    enclosing = {parent for folder in pinned for parent in folder.parents if parent in paths}
    for folder in sorted([*enclosing, *pinned]):
        yield from ("--bind-try", folder, folder)


def _path_mounts(paths: dict[Path, PathAccess]) -> Iterator[Argument]:
    hidden_folders = []
    for path, reach in sorted(paths.items()):  # Sorting puts a folder before what it holds.
        if reach == "writable":
            yield from ("--bind-try", path, path)
        elif reach == "read-only":
            yield from ("--ro-bind-try", path, path)
        elif os.path.isdir(path):
            has_mounts_below = any(path in other.parents for other in paths)
            permissions = "555" if has_mounts_below else "000"
            yield from ("--perms", permissions, "--tmpfs", path)
            hidden_folders.append(path)
        elif os.path.exists(path):
            yield from ("--ro-bind", os.devnull, path)
    # These become read-only last, because bwrap first has to create the mount points in them.
    for folder in hidden_folders:
        yield from ("--remount-ro", folder)
