"""A small program that joins a sandbox's namespaces, and makes sockets and mounts there for Creor.

Creor cannot do that itself, because a process with threads may not join a user namespace. The
program stays out of the sandbox's process namespace, so no command can see or signal it. It is run
as a script, imports little so that it starts quickly, and exits when Creor closes its input.
`namespaces.py` is its client.
"""

import ctypes
import marshal
import os
import struct
import sys
from ctypes import c_long

assert sys.platform == "linux"  # This also tells mypy to skip the file for other systems.

from _socket import SCM_RIGHTS, SO_REUSEADDR, SOL_SOCKET, socket  # noqa: E402

_MAX_MESSAGE_BYTES = 2**16

_CLONE_NEWNS = 0x20000
_SYS_OPEN_TREE = 428
_SYS_MOVE_MOUNT = 429
_SYS_MOUNT_SETATTR = 442
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_AT_EMPTY_PATH = 0x1000
_OPEN_TREE_CLONE = 1
_MOVE_MOUNT_F_EMPTY_PATH = 4
_READ_ONLY_NOSUID_NODEV = 7

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes) -> int:
    """Call a function of the C library, and raise OSError if it fails."""
    values = [c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, function)(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _make_socket(family: int, address: tuple[str, int] | None) -> int:
    """Return a TCP socket in the sandbox's network. With an address, it is bound to that."""
    made = socket(family)
    try:
        if address:
            made.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
            made.bind(address)
        return os.dup(made.fileno())
    finally:
        made.close()


def _bind(source: bytes, target: bytes) -> None:
    """Mount a folder on a folder, or a symbolic link itself on a file. bwrap can do only the first.

    A link's mount gets every flag that bwrap might want to set. bwrap then leaves it alone, where
    it would otherwise follow the link and fail.
    """
    flags = _OPEN_TREE_CLONE | _AT_SYMLINK_NOFOLLOW
    mount = _call("syscall", _SYS_OPEN_TREE, _AT_FDCWD, source, flags)
    try:
        if os.path.islink(source):
            attributes = struct.pack("QQQQ", _READ_ONLY_NOSUID_NODEV, 0, 0, 0)
            size = len(attributes)
            _call("syscall", _SYS_MOUNT_SETATTR, mount, b"", _AT_EMPTY_PATH, attributes, size)
        _call("syscall", _SYS_MOVE_MOUNT, mount, b"", _AT_FDCWD, target, _MOVE_MOUNT_F_EMPTY_PATH)
    finally:
        os.close(mount)


def _make_mount_namespace(binds: list[tuple[bytes, bytes]], holder: int, own_entry: int) -> int:
    """Return a copy of the holder's mount namespace, with more mounts in it."""
    _call("setns", holder, 0)
    _call("unshare", _CLONE_NEWNS)
    try:
        for source, target in binds:
            _bind(source, target)
        return os.open("ns/mnt", os.O_RDONLY, dir_fd=own_entry)
    finally:
        _call("setns", holder, 0)


def _serve(holder_pid: str) -> None:
    """Answer each request with a file descriptor, or else with the number of an error."""
    channel = socket(fileno=0)
    own_entry = os.open("/proc/self", os.O_RDONLY)  # The sandbox's own /proc does not list us.
    namespaces = {
        name: os.open(f"/proc/{holder_pid}/ns/{name}", os.O_RDONLY)
        for name in ("user", "net", "mnt")
    }
    _call("setns", namespaces["user"], 0)
    _call("setns", namespaces["net"], 0)
    while message := channel.recv(_MAX_MESSAGE_BYTES):
        kind, arguments = marshal.loads(message)
        try:
            if kind == "socket":
                descriptor = _make_socket(*arguments)
            else:
                descriptor = _make_mount_namespace(arguments, namespaces["mnt"], own_entry)
        except OSError as error:
            channel.send(str(error.errno).encode())
            continue
        channel.sendmsg([b"0"], [(SOL_SOCKET, SCM_RIGHTS, struct.pack("i", descriptor))])
        os.close(descriptor)


if __name__ == "__main__":
    _serve(sys.argv[1])
