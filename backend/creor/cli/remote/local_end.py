"""The local end of `--host`, which starts SSH. Whatever goes wrong, nothing is run locally."""

import io
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from creor.cli.remote.handshake import GREETING_PREFIX, Greeting, RemoteInvocation
from creor.config.home import find_home
from creor.protocol.base import ConfigError, CreorError
from creor.sandbox.programs import program_in

_ADDRESS = re.compile(r"(ssh://(?:[^\s/:@]+@)?(?:\w[\w.-]*|\[[\da-f:.]+\])(?::\d+)?)(/.*)", re.I)
_SSH_OPTIONS = [
    "-T",
    "-a",
    "-oRemoteCommand=none",
    "-oConnectTimeout=20",
    "-oServerAliveInterval=15",
]
# A shell that SSH starts often lacks the folder where pip and pipx put programs.
_DEFAULT_PROGRAM = ["sh", "-c", 'PATH="$PATH:$HOME/.local/bin" exec creor "$0"']
_SSH_FAILED = 255
_COMMAND_NOT_FOUND = 127


@dataclass(frozen=True)
class _SshConnection:
    machine: str
    process: "subprocess.Popen[bytes]"
    to_remote: IO[bytes]
    from_remote: io.BufferedReader
    greeting: Greeting

    def hang_up(self) -> None:
        with suppress(OSError):
            self.to_remote.close()

    def wait(self) -> int:
        """Return the exit status of the remote command."""
        status = self.process.wait()
        if status == _SSH_FAILED or status < 0:
            raise CreorError(f"The connection to {self.machine} was lost.")
        return status


def run_remotely(host: str, prompt: str | None = None, terminal: int | None = None) -> int:
    """Run this process's own command line on `host`, and return its exit status.

    What is typed on the file descriptor `terminal` answers its questions.
    """
    connection = _connect(host, prompt)

    def interrupt(*_: object) -> None:
        # A second Ctrl+C does not wait for the remote end.
        signal.signal(signal.SIGINT, lambda *_: connection.process.kill())
        connection.hang_up()  # The remote end stops its turn, and still says how that ended.

    def forward_answers(source: int) -> None:
        with suppress(OSError, ValueError):
            while typed := os.read(source, 4096):
                connection.to_remote.write(typed)
                connection.to_remote.flush()
        connection.hang_up()

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if terminal is not None:
        threading.Thread(target=forward_answers, args=[terminal], daemon=True).start()
    while data := connection.from_remote.read1():
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    return connection.wait()


def serve_remotely(host: str) -> int:
    """Run the language server on `host`, and relay between it and the editor."""
    from creor.lsp.relay import Relay  # This imports pygls, which the other commands do not need.

    connection = _connect(host, None)
    relay = Relay(
        server=connection.to_remote,
        editor=sys.stdout.buffer,
        remote_root=connection.greeting.root,
        local_chats=find_home().folder_for("remote-chats", Path(host)),
        remote_chats=connection.greeting.sessions,
    )

    def forward_requests() -> None:
        # This avoids sys.stdin, whose lock this thread would still hold at the exit.
        try:
            with suppress(OSError), open(0, "rb", closefd=False) as editor:
                relay.forward_from_editor(editor)
        finally:
            connection.hang_up()

    threading.Thread(target=forward_requests, daemon=True).start()
    relay.forward_from_server(connection.from_remote)
    return connection.wait()


def _connect(host: str, prompt: str | None) -> _SshConnection:
    machine, folder = _parse_address(host)
    process = _start_ssh(machine)
    assert process.stdin and isinstance(process.stdout, io.BufferedReader)
    invocation = RemoteInvocation(folder=folder, arguments=sys.argv[1:], prompt=prompt)
    try:
        greeting = _shake_hands(invocation, process.stdin, process.stdout)
    except KeyboardInterrupt:
        process.kill()
        raise
    if greeting:
        return _SshConnection(
            machine=machine,
            process=process,
            to_remote=process.stdin,
            from_remote=process.stdout,
            greeting=greeting,
        )

    status = process.wait()
    with suppress(OSError):
        process.stdin.close()
    message = f"Creor did not start on {machine}, and nothing was run."
    if status == _COMMAND_NOT_FOUND:
        message += " Install it there, or name it in CREOR_REMOTE_PROGRAM."
    raise CreorError(message)


def _parse_address(host: str) -> tuple[str, str]:
    """Split the value of --host into the machine, as `ssh` takes it, and the folder there."""
    address = _ADDRESS.fullmatch(host)
    if not address:
        raise ConfigError(f"--host takes ssh://[USER@]HOST[:PORT]/PATH, and not `{host}`.")
    folder = re.sub(r"^/~", "~", unquote(address[2]))
    return address[1], folder


def _start_ssh(machine: str) -> "subprocess.Popen[bytes]":
    search_path = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    ssh = program_in("ssh", *search_path)
    if not ssh:
        raise CreorError("--host needs `ssh` on PATH. Nothing was run.")
    chosen_program = os.environ.get("CREOR_REMOTE_PROGRAM")
    program = [chosen_program] if chosen_program else _DEFAULT_PROGRAM
    command = [ssh, *_SSH_OPTIONS, machine, shlex.join([*program, "attend"])]
    # ssh inherits the ignored signal, and so outlives Ctrl+C.
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _shake_hands(
    invocation: RemoteInvocation, to_remote: IO[bytes], from_remote: IO[bytes]
) -> Greeting | None:
    """Send the invocation, and return the greeting, or None if the connection ends without one."""
    with suppress(BrokenPipeError):
        to_remote.write(invocation.model_dump_json().encode() + b"\n")
        to_remote.flush()
    for line in from_remote:
        if line.startswith(GREETING_PREFIX):
            return Greeting.model_validate_json(line.removeprefix(GREETING_PREFIX))
    return None
