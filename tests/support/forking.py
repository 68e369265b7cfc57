"""Starts real `creor` processes without their imports, which are most of a short test's time.

`fork_server.py` does the imports once, and then forks for each process that a test asks for.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path


class Forker:
    """Owns the fork server."""

    def __init__(self):
        self._requests, server_end = socket.socketpair()
        script = Path(__file__).with_name("fork_server.py")
        with server_end:
            self._server = subprocess.Popen(
                [sys.executable, "-P", script, str(server_end.fileno())],
                env={"LANG": "C.UTF-8"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[server_end.fileno()],
            )

    def start(self, arguments, *, cwd, env, stdin=None, stdout=None, stderr=None):
        """Each stream is a file. By default stdin and stdout are pipes, and stderr is ours."""
        control, server_end = socket.socketpair()
        process = ForkedProcess(control)
        handed_over = [server_end]
        if not stdin:
            stdin, process.stdin = _pipe()
            handed_over.append(stdin)
        if not stdout:
            process.stdout, stdout = _pipe()
            handed_over.append(stdout)
        descriptors = [
            server_end.fileno(),
            stdin.fileno(),
            stdout.fileno(),
            stderr.fileno() if stderr else 2,
        ]
        socket.send_fds(self._requests, [b"."], descriptors)
        for file in handed_over:
            file.close()
        request = {"arguments": list(map(str, arguments)), "cwd": str(cwd), "env": env}
        control.sendall(json.dumps(request, default=str).encode() + b"\n")
        process.pid = _read_number(control, timeout=60)
        return process

    def close(self):
        self._requests.close()
        self._server.wait()


class ForkedProcess:
    """Offers as much of `Popen` as the tests use."""

    def __init__(self, control):
        self._control = control  # The server sends the process's ID here, and later its status.
        self.pid = None
        self.stdin = None
        self.stdout = None
        self.returncode = None

    def wait(self, timeout=None):
        if self.returncode is None:
            self.returncode = _read_number(self._control, timeout)
            self._control.close()
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _pipe():
    read_end, write_end = os.pipe()
    return os.fdopen(read_end, "rb"), os.fdopen(write_end, "wb")


def _read_number(control, timeout):
    """Read one line a byte at a time, so that nothing of the next line is taken."""
    control.settimeout(timeout)
    digits = b""
    while byte := control.recv(1).strip():
        digits += byte
    return int(digits)
