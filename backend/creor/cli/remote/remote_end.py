"""The remote end of `--host`, which SSH starts as `creor attend`."""

import os
import signal
import sys
import threading
from pathlib import Path

from pydantic import ValidationError

from creor.cli.remote.handshake import (
    GREETING_PREFIX,
    HANDSHAKE_VERSION,
    Greeting,
    RemoteInvocation,
)
from creor.config.home import find_home
from creor.protocol.base import ConfigError


def accept_invocation() -> RemoteInvocation:
    """Read what to run, enter its folder, and greet the local end."""
    try:
        invocation = RemoteInvocation.model_validate_json(sys.stdin.buffer.readline())
    except ValidationError as error:
        raise ConfigError("`creor attend` is what --host runs on the other machine.") from error
    if invocation.version != HANDSHAKE_VERSION:
        raise ConfigError(
            "The two machines have releases of Creor that do not fit each other. "
            "Install the same release on both."
        )
    os.chdir(os.path.expanduser(invocation.folder))
    root = Path.cwd().resolve()
    greeting = Greeting(root=str(root), sessions=str(find_home().folder_for("sessions", root)))
    print(f"\n{GREETING_PREFIX.decode()}{greeting.model_dump_json()}", flush=True)
    return invocation


def watch_connection() -> int:
    """Interrupt this process when the connection ends.

    Return a file descriptor from which the user's answers can be read until then.
    """
    read_end, write_end = os.pipe()

    def forward_input() -> None:
        while typed := os.read(0, 4096):
            os.write(write_end, typed)
        os.kill(os.getpid(), signal.SIGINT)

    # sshd may have started this process with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=forward_input, daemon=True).start()
    return read_end
