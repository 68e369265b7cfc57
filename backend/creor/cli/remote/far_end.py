"""`creor attend`: the end that SSH starts."""

import os
import signal
import sys
import threading
from pathlib import Path

from pydantic import ValidationError

from creor.cli.remote.handshake import MARK, VERSION, Greeting, RemoteInvocation
from creor.config.home import find_home
from creor.protocol.base import ConfigError


def arrive() -> RemoteInvocation:
    try:
        order = RemoteInvocation.model_validate_json(sys.stdin.buffer.readline())
    except ValidationError as error:
        raise ConfigError("`creor attend` is what --host runs on the other machine.") from error
    if order.version != VERSION:
        raise ConfigError("The two machines have releases of Creor that do not fit each other.")
    os.chdir(os.path.expanduser(order.folder))
    root = Path.cwd().resolve()
    greeting = Greeting(root=str(root), sessions=str(find_home().folder_for("sessions", root)))
    print(f"\n{MARK.decode()}{greeting.model_dump_json()}", flush=True)
    return order


def stay_while_connected() -> int:
    """Interrupts this process once the connection ends. Returns where the user's answers come."""
    answers, passed_on = os.pipe()

    def listen() -> None:
        while typed := os.read(0, 4096):
            os.write(passed_on, typed)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # sshd may have had it ignored
    threading.Thread(target=listen, daemon=True).start()
    return answers
