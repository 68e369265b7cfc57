"""The end that starts SSH. Whatever goes wrong, nothing is run on this machine."""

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

from creor.cli.remote.handshake import MARK, Greeting, RemoteInvocation
from creor.config.home import find_home
from creor.protocol.base import ConfigError, CreorError
from creor.sandbox.programs import program_in

_ADDRESS = re.compile(r"(ssh://(?:[^\s/:@]+@)?(?:\w[\w.-]*|\[[\da-f:.]+\])(?::\d+)?)(/.*)", re.I)
_OPTIONS = ["-T", "-a", "-oRemoteCommand=none", "-oConnectTimeout=20", "-oServerAliveInterval=15"]
# A shell that SSH starts often lacks the folder where pip and pipx put programs.
_USUAL_PROGRAM = ["sh", "-c", 'PATH="$PATH:$HOME/.local/bin" exec creor "$0"']
_SSH_FAILED = 255


@dataclass(frozen=True)
class _Line:
    machine: str
    ssh: "subprocess.Popen[bytes]"
    sent: IO[bytes]
    heard: io.BufferedReader
    greeting: Greeting

    def hang_up(self, *_: object) -> None:
        with suppress(OSError):
            self.sent.close()

    def end(self) -> int:
        if (status := self.ssh.wait()) == _SSH_FAILED or status < 0:
            raise CreorError(f"The connection to {self.machine} was lost.")
        return status


def run_there(host: str, prompt: str | None = None, terminal: int | None = None) -> int:
    """This very command line. What is typed on `terminal` answers its questions."""
    line = _connect(host, prompt)

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: line.ssh.kill())
        line.hang_up()  # the other end stops its turn, and still says how that ended

    def pass_on_answers(source: int) -> None:
        with suppress(OSError, ValueError):
            while typed := os.read(source, 4096):
                line.sent.write(typed)
                line.sent.flush()
        line.hang_up()

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if terminal is not None:
        threading.Thread(target=pass_on_answers, args=[terminal], daemon=True).start()
    while data := line.heard.read1():
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    return line.end()


def serve_there(host: str) -> int:
    from creor.lsp.relay import Relay

    line = _connect(host, None)
    chats = find_home().folder_for("remote-chats", Path(host))
    relay = Relay(line.sent, sys.stdout.buffer, line.greeting.root, (chats, line.greeting.sessions))

    def pass_on_requests() -> None:
        # Not sys.stdin, whose lock this thread would hold at the exit.
        try:
            with suppress(OSError), open(0, "rb", closefd=False) as editor:
                relay.from_editor(editor)
        finally:
            line.hang_up()

    threading.Thread(target=pass_on_requests, daemon=True).start()
    relay.from_server(line.heard)
    return line.end()


def _connect(host: str, prompt: str | None) -> _Line:
    if not (address := _ADDRESS.fullmatch(host)):
        raise ConfigError(f"--host takes ssh://[USER@]HOST[:PORT]/PATH, and not `{host}`.")
    if not (program := program_in("ssh", *filter(os.path.isabs, os.get_exec_path()))):
        raise CreorError("--host needs `ssh` on PATH. Nothing was run.")
    machine, folder = address[1], re.sub(r"^/~", "~", unquote(address[2]))
    chosen = os.environ.get("CREOR_REMOTE_PROGRAM")
    command = shlex.join([*([chosen] if chosen else _USUAL_PROGRAM), "attend"])
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # ssh inherits that, and outlives Ctrl+C
    try:
        pipe = subprocess.PIPE
        ssh = subprocess.Popen([program, *_OPTIONS, machine, command], stdin=pipe, stdout=pipe)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert ssh.stdin and isinstance(ssh.stdout, io.BufferedReader)
    order = RemoteInvocation(folder=folder, arguments=sys.argv[1:], prompt=prompt)
    try:
        with suppress(BrokenPipeError):
            ssh.stdin.write(order.model_dump_json().encode() + b"\n")
            ssh.stdin.flush()
        for said in ssh.stdout:
            if said.startswith(MARK):
                greeting = Greeting.model_validate_json(said.removeprefix(MARK))
                return _Line(machine, ssh, ssh.stdin, ssh.stdout, greeting)
    except KeyboardInterrupt:
        ssh.kill()
        raise
    status = ssh.wait()
    with suppress(OSError):
        ssh.stdin.close()
    hint = " Install it there, or name it in CREOR_REMOTE_PROGRAM." * (status == 127)
    raise CreorError(f"Creor did not start on {machine}, and nothing was run.{hint}")
