"""Runs a server that ends with Creor, even after `kill -9`. This file is also the go-between."""

import subprocess
import sys
import threading
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio.subprocess import Process


async def start(argv: list[str], environment: dict[str, str], log: IO[bytes]) -> "Process":
    import asyncio

    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-S", __file__, *argv),
        env=environment,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,  # Ctrl+C is for the turn
    )


async def release(process: "Process") -> None:
    assert process.stdin
    process.stdin.close()
    await process.wait()


def _hold(argv: list[str]) -> None:
    """The system closes Creor's end of the pipe, however Creor ends."""
    child = subprocess.Popen(argv, stdin=subprocess.DEVNULL)

    def follow() -> None:
        with open(0, "rb", buffering=0) as pipe:
            pipe.read()
        child.kill()

    threading.Thread(target=follow, daemon=True).start()
    sys.exit(child.wait())


if __name__ == "__main__":
    _hold(sys.argv[1:])
