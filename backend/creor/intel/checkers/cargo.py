"""Runs `cargo check` on texts that need not be on disk.

rust-analyzer misses many of the compiler's errors, such as all those of the borrow checker.
"""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from creor.gate.verdicts import Gate
from creor.intel.checkers.mirror import Mirror
from creor.intel.rpc import ServerUnavailable
from creor.sandbox.programs import find_program
from creor.sandbox.spawning import Launch
from creor.util.tasks import run_uninterrupted

_ARGUMENTS = (
    "check", "--workspace", "--all-targets", "--keep-going", "--offline", "--quiet",
    "--message-format=json",
    "--locked",  # Without a sandbox, cargo could otherwise rewrite the project's own Cargo.lock.
)  # fmt: skip
_TIMEOUT_SECONDS = 600  # The first run also checks every dependency.


class CompilerError(NamedTuple):
    """Lines and columns count from 1, in characters."""

    path: Path
    line: int
    column: int
    message: str
    source_line: str
    is_in_benchmark: bool


class CargoCheck:
    """Checks a project's crates in a mirror, with a build folder of its own."""

    def __init__(
        self, sandbox_launch: Callable[[Gate, Launch], Awaitable[tuple[Launch, bool]]]
    ) -> None:
        self._sandbox_launch = sandbox_launch
        self._lock = asyncio.Lock()
        self._mirror: Mirror | None = None

    async def errors(
        self, folder: Path, texts: Mapping[Path, str | None], gate: Gate
    ) -> list[CompilerError]:
        """Return the errors of the Cargo workspace in `folder`, as it would be with `texts`."""
        cargo = find_program("cargo", gate.root)
        if not cargo:
            raise ServerUnavailable("cargo is not installed")
        if not (folder / "Cargo.lock").exists():
            raise ServerUnavailable("there is no Cargo.lock (`cargo check` makes one)")
        async with self._lock:
            if self._mirror is None:
                self._mirror = Mirror()
            mirror = self._mirror
            await run_uninterrupted(asyncio.to_thread(mirror.show, texts))
            launch = Launch(
                argv=[cargo, *_ARGUMENTS],
                workdir=mirror.path_of(folder),
                environment={"CARGO_TARGET_DIR": str(mirror.folder / "target")},
                timeout_seconds=_TIMEOUT_SECONDS,
                readable=(mirror.folder,),
            )
            launch, _ = await self._sandbox_launch(gate, launch)
            has_failed, output, log = await _run(launch)
        errors = list(dict.fromkeys(_errors_in(output, folder, mirror)))
        if has_failed and not errors:
            complaints = [line for line in log.splitlines() if line.startswith("error")]
            complaint = complaints[0] if complaints else log.strip().rpartition("\n")[2]
            raise ServerUnavailable(f"cargo failed ({complaint.removeprefix('error: ')[:200]})")
        return errors

    async def close(self) -> None:
        if self._mirror:
            await asyncio.to_thread(self._mirror.remove)


async def _run(launch: Launch) -> tuple[bool, bytes, str]:
    """Return whether the program failed, its stdout and its stderr."""
    process = await asyncio.create_subprocess_exec(
        *launch.argv,
        cwd=launch.workdir,
        env=launch.environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        output, log = await asyncio.wait_for(process.communicate(), launch.timeout_seconds)
    except TimeoutError:
        raise ServerUnavailable(f"cargo did not end in {launch.timeout_seconds:g} s") from None
    finally:
        if process.returncode is None:
            _kill(process)
            await run_uninterrupted(process.wait())
    return process.returncode != 0, output, log.decode(errors="replace")


def _kill(process: asyncio.subprocess.Process) -> None:
    """End cargo, and the compilers that it has started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _errors_in(output: bytes, folder: Path, mirror: Mirror) -> Iterator[CompilerError]:
    for line in output.splitlines():
        if not line.startswith(b'{"reason":"compiler-message"'):
            continue
        record = json.loads(line)
        message = record["message"]
        spans = [span for span in message["spans"] if span["is_primary"]]
        if message["level"] != "error" or not spans:
            continue
        span = _outside_macros(spans[0])
        path = Path(os.path.normpath(folder / span["file_name"]))
        label = spans[0]["label"]
        yield CompilerError(
            path=mirror.real_path_of(path),
            line=span["line_start"],
            column=span["column_start"],
            message=f"{message['message']}: {label}" if label else message["message"],
            source_line=span["text"][0]["text"] if span["text"] else "",
            is_in_benchmark="bench" in record["target"]["kind"],
        )


def _outside_macros(span: dict[str, Any]) -> dict[str, Any]:
    """Return the place where a macro was used, if the span is in one."""
    while span["expansion"]:
        span = span["expansion"]["span"]
    return span
