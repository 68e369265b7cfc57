"""Starts one process, with its output and its end reported to the event loop."""

import asyncio
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from creor.sandbox.output import BoundedOutput
from creor.util.tasks import run_uninterrupted


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    workdir: Path
    environment: dict[str, str]
    timeout_seconds: float
    input: bytes = b""
    granted: dict[str, str] = field(default_factory=dict, repr=False)  # variables from the user
    restrict: Callable[[], None] | None = None  # binds the calling thread, and what it starts
    descriptors: tuple[int, ...] = ()  # handed over to the child
    # Given the output of a failed start: another launch, if the sandbox was at fault.
    mend: "Callable[[str], Launch | None] | None" = None


class Child(asyncio.Protocol, asyncio.SubprocessProtocol):
    pid: int
    transport: asyncio.BaseTransport

    def __init__(self, output: BoundedOutput) -> None:
        loop = asyncio.get_running_loop()
        self.output: BoundedOutput | None = output
        self.exited: asyncio.Future[int] = loop.create_future()
        self.drained: asyncio.Future[None] = loop.create_future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        if self.output:
            self.output.add(data)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.drained.done():
            self.drained.set_result(None)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.data_received(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.connection_lost(exc)

    def process_exited(self) -> None:
        assert isinstance(self.transport, asyncio.SubprocessTransport)
        self.exited.set_result(self.transport.get_returncode() or 0)


async def spawn(launch: Launch, output: BoundedOutput, variables: dict[str, str]) -> Child:
    child, loop = Child(output), asyncio.get_running_loop()
    with ExitStack() as stack:
        for number in launch.descriptors:
            stack.callback(os.close, number)
        stdin = stack.enter_context(tempfile.TemporaryFile()) if launch.input else None
        if stdin:  # a file, so that a program which reads none of it holds nothing up
            stdin.write(launch.input)
            stdin.seek(0)
        options: dict[str, Any] = {
            "cwd": launch.workdir,
            "env": launch.environment | launch.granted | variables,
            "stdin": stdin or subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "start_new_session": True,
            "pass_fds": launch.descriptors,
        }
        if launch.restrict:
            process = _from_own_thread(launch.restrict, launch.argv, options, child.exited)
            child.pid = process.pid
            await run_uninterrupted(loop.connect_read_pipe(lambda: child, process.stdout))
        else:
            transport, _ = await loop.subprocess_exec(lambda: child, *launch.argv, **options)
            child.pid = transport.get_pid()
    return child


def _from_own_thread(
    restrict: Callable[[], None],
    argv: Sequence[str],
    options: dict[str, Any],
    exited: "asyncio.Future[int]",
) -> "subprocess.Popen[bytes]":
    """`preexec_fn` would copy this process's memory map, which takes as long as a short command."""
    started = Future[subprocess.Popen[bytes]]()

    def attend() -> None:
        try:
            restrict()
            started.set_result(process := subprocess.Popen(argv, **options))
        except Exception as error:
            started.set_exception(error)
            return
        code = process.wait()
        with suppress(RuntimeError):  # the loop has closed
            exited.get_loop().call_soon_threadsafe(exited.set_result, code)

    threading.Thread(target=attend, daemon=True).start()
    return started.result()
