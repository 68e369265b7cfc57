"""A copy-on-write view of some folders, at their own paths. Drafts and previews work in one.

It needs Linux 5.11 and user namespaces. `view_holder.py` is the process that holds it.
"""

import marshal
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from creor.protocol.base import CreorError
from creor.sandbox.cache_layers import Overlay
from creor.sandbox.scratch import remove_tree

_HOLDER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("view_holder.py"))]
_SOCKET_NAME = "view.socket"
_ANSWER_SECONDS = 30


class NoOverlay(CreorError):
    """The system cannot make a view of this folder. The text says why."""


class ViewLost(CreorError):
    """The view can no longer be refreshed. A new process can open it again."""


class PrivateView:
    """The view lasts for as long as any process has it open. The methods block."""

    def __init__(
        self, folder: Path, overlays: Sequence[Overlay], originals: Mapping[Path, Path]
    ) -> None:
        """Open the view whose own files lie in `folder`, and mount it if nobody else has.

        `originals` maps a covered folder to an empty one, at which its real files stay readable.
        """
        self._lock = threading.Lock()
        for overlay in overlays:
            if reason := why_not_coverable(overlay.folder, folder):
                raise NoOverlay(reason)
        with FileLock(folder / "view.lock"):
            joined = _join_holder(folder)
            self._connection, self._pid = joined or _start_holder(folder, overlays, originals)

    @property
    def command_prefix(self) -> list[str]:
        """These words run the program whose absolute path follows them inside the view."""
        return [*_HOLDER, "enter", str(self._pid)]

    def enter(self) -> None:
        """Move this process, which must have no other thread, into the view."""
        assert sys.platform == "linux"
        from creor.sandbox.view_holder import enter

        enter(self._pid)

    def refresh(self) -> None:
        """Let the view see the files that were made or replaced outside it."""
        with self._lock, suppress(OSError):
            self._connection.send(b"r")
            if self._connection.recv(1):
                return
        raise ViewLost(
            "Something has ended the process that held the draft's view. "
            "The draft itself is kept, so try again."
        )

    def close(self) -> None:
        self._connection.close()


def mount_points() -> list[Path]:
    """Return the folders on which something is mounted. Only Linux lists them."""
    try:
        lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    except OSError:
        return []

    def unescape(field: bytes) -> bytes:
        return re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), field)

    return [Path(os.fsdecode(unescape(line.split()[4]))) for line in lines]


def why_not_coverable(covered: Path, own_folder: Path) -> str | None:
    """Return what is known in advance to stand against an overlay on this folder."""
    if sys.platform != "linux":
        return "Only Linux has a copy-on-write view of a folder."
    if own_folder.is_relative_to(covered):
        return f"Creor's own state lies in {covered}."
    for point in mount_points():
        if covered in point.parents:
            return f"{point} is a mount, which an overlay would hide."
    # In a user namespace, a file of another user or group cannot be copied for writing.
    status = covered.stat()
    if os.geteuid() != 0 and (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
        return f"{covered} belongs to another user or group."
    return None


def _join_holder(folder: Path) -> tuple[socket.socket, int] | None:
    assert sys.platform == "linux"
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(_ANSWER_SECONDS)
    descriptor = os.open(folder, os.O_PATH)  # The whole path could be too long for a socket.
    try:
        with suppress(FileNotFoundError, ConnectionError):
            connection.connect(f"/proc/self/fd/{descriptor}/{_SOCKET_NAME}")
            if greeting := connection.recv(64):
                return connection, int(greeting)
    finally:
        os.close(descriptor)
    connection.close()
    return None


def _start_holder(
    folder: Path, overlays: Sequence[Overlay], originals: Mapping[Path, Path]
) -> tuple[socket.socket, int]:
    (folder / _SOCKET_NAME).unlink(missing_ok=True)
    for old_work in folder.glob("work-*"):  # The kernel refuses one that was used before.
        remove_tree(old_work)
    layers = []
    for overlay in overlays:
        if not overlay.upper.exists():
            overlay.upper.mkdir()
            overlay.upper.chmod(overlay.folder.stat().st_mode)  # The view's top gets this mode.
        lowers = [str(layer) for layer in (*reversed(overlay.between), overlay.folder)]
        work = tempfile.mkdtemp(prefix="work-", dir=folder)
        layers.append((str(overlay.folder), lowers, str(overlay.upper), work))
    for target in originals.values():
        target.mkdir(exist_ok=True)
    binds = [(str(source), str(target)) for source, target in originals.items()]

    ours, theirs = socket.socketpair()
    with theirs:
        holder = subprocess.Popen(
            [*_HOLDER, "hold", marshal.dumps((layers, binds)).hex()],
            cwd=folder,
            env={},
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    ours.settimeout(_ANSWER_SECONDS)
    greeting = ours.recv(1024).decode(errors="replace").strip()
    if not greeting.isdigit():
        ours.close()
        holder.wait()
        cause = greeting or "its helper process ended"
        raise NoOverlay(f"It needs Linux 5.11 and user namespaces, and here it failed ({cause}).")
    return ours, holder.pid
