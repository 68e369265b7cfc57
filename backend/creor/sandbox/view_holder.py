"""A small program that holds a private view: a mount namespace in which overlays cover folders.

It is run as a script, and imports little so that it starts quickly. Each user of the view keeps a
connection to it open, and it exits when the last one is closed. `private_view.py` is its client.
"""

import ctypes
import marshal
import os
import select
import sys

assert sys.platform == "linux"  # This also tells mypy to skip the file for other systems.

from _socket import AF_UNIX, socket  # noqa: E402

SOCKET_NAME = "view.socket"

_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_MS_RDONLY = 0x1
_MS_REMOUNT = 0x20
_MS_BIND = 0x1000
_MS_REC = 0x4000
_MS_SLAVE = 0x80000
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> None:
    """Call a function of the C library, and raise OSError if it fails."""
    if getattr(_libc, function)(*arguments) < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")


def _mount(source: str, target: str, *, flags: int = 0, options: str = "") -> None:
    kind = b"overlay" if options else None
    paths = map(os.fsencode, (source, target))
    _call("mount", *paths, kind, ctypes.c_ulong(flags), options.encode() or None)


def _make_namespace() -> None:
    """Root needs no user namespace, in which it would lose its rights over other users' files."""
    try:
        _call("unshare", _CLONE_NEWNS)
    except PermissionError:
        user = os.geteuid()
        group = os.getegid()
        _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
        maps = {
            "setgroups": "deny",
            "uid_map": f"{user} {user} 1",
            "gid_map": f"{group} {group} 1",
        }
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    _mount("none", "/", flags=_MS_REC | _MS_SLAVE)


def _handle(folder: str) -> str:
    """Return a name for the folder that holds no comma or colon, and that no later mount covers."""
    return f"/proc/self/fd/{os.open(folder, os.O_PATH)}"


def _bind_read_only(source: str, target: str) -> None:
    _mount(source, target, flags=_MS_BIND)
    # The kernel refuses to drop these flags. They have the same values for `mount`.
    kept_flags = os.statvfs(target).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
    _mount("none", target, flags=_MS_REMOUNT | _MS_BIND | _MS_RDONLY | kept_flags)


def _mount_all(
    overlays: list[tuple[str, list[str], str, str]], binds: list[tuple[str, str]]
) -> None:
    """Each overlay is its folder, its lower layers from the top down, its upper and its work."""
    options_by_folder = {}
    for folder, lowers, upper, work in overlays:
        lower = ":".join(map(_handle, lowers))
        layers = f"lowerdir={lower},upperdir={_handle(upper)},workdir={_handle(work)}"
        # Without `volatile`, each remount and the unmount would sync the whole disk.
        options_by_folder[folder] = f"{layers},userxattr,volatile"
    for source, target in binds:
        _bind_read_only(source, target)
    for folder in sorted(options_by_folder):  # An outer folder comes before one inside it.
        _mount("overlay", folder, options=options_by_folder[folder])


def _serve(listener: socket, first_user: int, folders: list[str]) -> None:
    """Greet each user with this process's id, and answer each of its bytes with a refresh."""
    greeting = b"%d\n" % os.getpid()
    os.write(first_user, greeting)
    users = {first_user}
    while users:
        readable, _, _ = select.select([listener.fileno(), *users], [], [])
        for descriptor in readable:
            is_new = descriptor == listener.fileno()
            user = listener._accept()[0] if is_new else descriptor  # type: ignore[attr-defined]
            users.add(user)
            try:
                if is_new:
                    os.write(user, greeting)
                elif os.read(user, 1):
                    _refresh(folders)
                    os.write(user, b"\n")
                else:
                    raise ConnectionResetError
            except OSError:
                users.remove(user)
                os.close(user)


def _refresh(folders: list[str]) -> None:
    """An overlay remembers what each name led to. A remount makes it look again."""
    for folder in folders:
        _mount("none", folder, flags=_MS_REMOUNT)


def _hold(request: str) -> None:
    overlays, binds = marshal.loads(bytes.fromhex(request))
    listener = socket(AF_UNIX)
    try:
        listener.bind(SOCKET_NAME)  # The whole path could be too long for a socket.
        listener.listen()
        os.chdir("/")
        _make_namespace()
        _mount_all(overlays, binds)
    except OSError as error:
        os.write(0, f"{error.strerror}\n".encode())
        return
    _serve(listener, 0, [overlay[0] for overlay in overlays])


def enter(holder_pid: int) -> None:
    """Move this process into a holder's view. The kernel allows that only if it has no threads."""
    for name in ("user", "mnt"):
        path = f"/proc/{holder_pid}/ns/{name}"
        if os.readlink(path) != os.readlink(f"/proc/self/ns/{name}"):
            with open(path, "rb") as namespace:
                _call("setns", namespace.fileno(), 0)
    if os.geteuid() != 0:  # A user namespace gives every capability to a process that enters it.
        header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
        _call("capset", header, (ctypes.c_uint32 * 6)())


if __name__ == "__main__":
    if sys.argv[1] == "hold":
        _hold(sys.argv[2])
    else:
        enter(int(sys.argv[2]))
        os.execv(sys.argv[3], sys.argv[3:])
