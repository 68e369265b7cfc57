"""Runs a local MCP server, and ends it with its children when Creor ends, even by `kill -9`.

Creor runs this file as a script. The server inherits the script's input and output, so no message
passes through here, and the script cannot watch that input as `supervised_process.py` does.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

_POLL_SECONDS = 0.25
_GRACE_SECONDS = 1.5  # The SDK kills this script two seconds after it has asked it to end.


def supervised(argv: list[str]) -> list[str]:
    """Return the command that runs `argv` for no longer than this process lives."""
    if sys.platform == "win32":
        return argv  # The SDK puts the server into a job object, which ends with Creor.
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), *argv]


if sys.platform != "win32":

    def _supervise(creor_pid: int, argv: list[str]) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            server = subprocess.Popen(argv, process_group=0)
        except OSError as error:
            sys.exit(f"{argv[0]} cannot be started: {error.strerror}")
        try:
            # Creor must see the pipes close when the server closes them.
            os.close(0)
            os.close(1)
            while server.poll() is None and os.getppid() == creor_pid:
                with suppress(subprocess.TimeoutExpired):
                    server.wait(_POLL_SECONDS)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            _end_process_group(server)

    def _end_process_group(server: "subprocess.Popen[bytes]") -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        with suppress(ProcessLookupError, PermissionError):  # Either means that the group is gone.
            os.killpg(server.pid, signal.SIGTERM)
            while time.monotonic() < deadline:
                server.poll()
                os.killpg(server.pid, 0)
                time.sleep(0.02)
            os.killpg(server.pid, signal.SIGKILL)

    if __name__ == "__main__":
        _supervise(int(sys.argv[1]), sys.argv[2:])
