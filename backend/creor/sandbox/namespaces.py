"""Reaches into a Linux sandbox's namespaces, with the help of `namespace_server.py`."""

import marshal
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_SERVER = Path(__file__).with_name("namespace_server.py")
_ANSWER_SECONDS = 10


class Namespaces:
    """The namespaces of one holder process. The methods that make something block."""

    def __init__(self, holder_pid: int) -> None:
        self.holder_pid = holder_pid
        self._lock = threading.Lock()
        self._server: subprocess.Popen[bytes] | None = None
        self._channel: socket.socket | None = None

    def make_socket(self, family: int, address: tuple[str, int] | None = None) -> socket.socket:
        """Return a TCP socket in the sandbox's network. With an address, it is bound to that."""
        return socket.socket(fileno=self._request("socket", (int(family), address)))

    def make_mount_namespace(self, binds: Sequence[tuple[Path, Path]]) -> int:
        """Return the descriptor of a mount namespace in which each source covers its target."""
        pairs = [(os.fsencode(source), os.fsencode(target)) for source, target in binds]
        return self._request("mounts", pairs)

    def has_processes(self) -> bool:
        """Return whether anything but the holder, which is process 1 there, runs in the sandbox."""
        try:
            names = os.listdir(f"/proc/{self.holder_pid}/root/proc")
        except OSError:
            return False
        return any(name.isdigit() and name != "1" for name in names)

    def close(self) -> None:
        with self._lock:
            self._stop_server()

    def _request(self, kind: str, arguments: Any) -> int:
        if sys.platform != "linux":
            raise NotImplementedError("Only Linux has namespaces.")
        with self._lock:
            channel = self._channel or self._start_server()
            try:
                channel.send(marshal.dumps((kind, arguments)))
                answer, descriptors, _, _ = socket.recv_fds(channel, bufsize=16, maxfds=1)
            except OSError:
                answer = b""
            if not answer:
                self._stop_server()
                raise OSError("The sandbox's helper process did not answer.")
        if not descriptors:
            raise OSError(int(answer), os.strerror(int(answer)))
        os.set_inheritable(descriptors[0], False)
        return descriptors[0]

    def _start_server(self) -> socket.socket:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-I", "-S", _SERVER, str(self.holder_pid)],
                cwd="/",
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        ours.settimeout(_ANSWER_SECONDS)
        self._channel = ours
        return ours

    def _stop_server(self) -> None:
        if self._channel:
            self._channel.close()
        if self._server:
            self._server.kill()
            # A thread does the waiting, because the last process to leave unmounts the overlays.
            threading.Thread(target=self._server.wait, daemon=True).start()
        self._channel = None
        self._server = None
