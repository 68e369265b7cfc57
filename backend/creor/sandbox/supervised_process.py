"""Runs a server that ends when Creor does, even after `kill -9`.

Creor runs this file as a script, the supervisor, which starts the server. The system closes the
supervisor's input however Creor ends, and the supervisor then kills the server.
"""

import subprocess
import sys
import threading
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio.subprocess import Process


async def start(argv: list[str], environment: dict[str, str], log: IO[bytes]) -> "Process":
    """Start a server, and return its supervisor."""
    import asyncio  # The supervisor does not need this slow import.

    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-S", __file__, *argv),
        env=environment,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,  # Ctrl+C should cancel the turn, and leave the server running.
    )


async def release(process: "Process") -> None:
    """Stop a server, and wait for its supervisor to exit."""
    assert process.stdin
    process.stdin.close()
    await process.wait()


def _supervise(argv: list[str]) -> None:
    server = subprocess.Popen(argv, stdin=subprocess.DEVNULL)

    def kill_server_when_input_closes() -> None:
        with open(0, "rb", buffering=0) as pipe:
            pipe.read()
        server.kill()

    threading.Thread(target=kill_server_when_input_closes, daemon=True).start()
    sys.exit(server.wait())


if __name__ == "__main__":
    _supervise(sys.argv[1:])
