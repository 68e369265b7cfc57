"""Starts one process, and reports its output and its exit to the event loop."""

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
from creor.sandbox.terminal import VARIABLES as TERMINAL_VARIABLES
from creor.sandbox.terminal import Terminal
from creor.util.tasks import run_uninterrupted


@dataclass(frozen=True)
class Launch:
    """Everything that is needed to start a process. A sandbox turns one launch into another."""

    argv: Sequence[str]
    workdir: Path
    environment: dict[str, str]
    timeout_seconds: float
    input: bytes = b""
    in_terminal: bool = False  # The command gets a terminal, at which its input is typed.
    is_job: bool = False  # A job's terminal stays open after its input, as a server's must.
    # Creor made these folders for a language server, whose sandbox must therefore show them.
    readable: tuple[Path, ...] = ()
    # The user provided these variables. They may be secrets, so `repr` leaves them out.
    granted: dict[str, str] = field(default_factory=dict, repr=False)
    # This restricts the thread that calls it, and every process that the thread then starts.
    restrict: Callable[[], None] | None = None
    # The process inherits these file descriptors, and `spawn` closes Creor's copies.
    descriptors: tuple[int, ...] = ()
    # This takes the output of a failed run. If the sandbox was at fault, it returns a new launch.
    mend: "Callable[[str], Launch | None] | None" = None


class ChildProcess(asyncio.Protocol, asyncio.SubprocessProtocol):
    """Receives a process's output. It implements a protocol for each way that `spawn` starts one.

    `exited` resolves to the return code. `drained` resolves once the output pipe has closed.
    """

    pid: int
    transport: asyncio.BaseTransport

    def __init__(self, output: BoundedOutput) -> None:
        loop = asyncio.get_running_loop()
        self.output: BoundedOutput | None = output
        self.terminal: Terminal | None = None
        self.exited: asyncio.Future[int] = loop.create_future()
        self.drained: asyncio.Future[None] = loop.create_future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        if self.terminal:
            self.terminal.note_output()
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


async def spawn(launch: Launch, output: BoundedOutput, variables: dict[str, str]) -> ChildProcess:
    """Start a process in a session of its own, with `variables` added to its environment."""
    child = ChildProcess(output)
    loop = asyncio.get_running_loop()
    with ExitStack() as stack:
        for descriptor in launch.descriptors:
            stack.callback(os.close, descriptor)
        options: dict[str, Any] = {
            "cwd": launch.workdir,
            "env": launch.environment | launch.granted | variables,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "start_new_session": True,
            "pass_fds": launch.descriptors,
        }
        if launch.in_terminal:
            await run_uninterrupted(_start_in_terminal(launch, options, child))
            return child
        if launch.input:
            # Unlike a pipe, a file holds nothing up if the program does not read it.
            input_file = stack.enter_context(tempfile.TemporaryFile())
            input_file.write(launch.input)
            input_file.seek(0)
            options["stdin"] = input_file
        if launch.restrict:
            process = _start_from_thread(
                launch.argv, options, restrict=launch.restrict, exited=child.exited
            )
            child.pid = process.pid
            await run_uninterrupted(loop.connect_read_pipe(lambda: child, process.stdout))
        else:
            transport, _ = await loop.subprocess_exec(lambda: child, *launch.argv, **options)
            child.pid = transport.get_pid()
    return child


async def _start_in_terminal(launch: Launch, options: dict[str, Any], child: ChildProcess) -> None:
    terminal = Terminal()
    child.terminal = terminal
    keyboard = open(terminal.keyboard, "rb", buffering=0)  # noqa: SIM115  The transport closes it.
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.device)
    try:
        process = _start_from_thread(
            terminal.controlled_argv(launch.argv),
            options | streams | {"env": options["env"] | TERMINAL_VARIABLES},
            restrict=launch.restrict,
            exited=child.exited,
        )
    except BaseException:
        keyboard.close()
        raise
    finally:
        os.close(terminal.device)
    child.pid = process.pid
    await asyncio.get_running_loop().connect_read_pipe(lambda: child, keyboard)
    typing = asyncio.create_task(terminal.type(launch.input, then_end=not launch.is_job))
    child.exited.add_done_callback(lambda _: typing.cancel())
    child.drained.add_done_callback(lambda _: typing.cancel())


def _start_from_thread(
    argv: Sequence[str],
    options: dict[str, Any],
    *,
    restrict: Callable[[], None] | None,
    exited: "asyncio.Future[int]",
) -> "subprocess.Popen[bytes]":
    """Start a process from a new thread that has called `restrict`, and resolve `exited` later.

    Passing `restrict` as `preexec_fn` would be simpler. But that copies this process's memory map,
    which takes as long as a short command does.
    """
    started = Future[subprocess.Popen[bytes]]()

    def start_and_wait() -> None:
        try:
            if restrict:
                restrict()
            process = subprocess.Popen(argv, **options)
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(process)
        return_code = process.wait()
        with suppress(RuntimeError):  # The event loop may have closed by now.
            exited.get_loop().call_soon_threadsafe(exited.set_result, return_code)

    threading.Thread(target=start_and_wait, daemon=True).start()
    return started.result()
