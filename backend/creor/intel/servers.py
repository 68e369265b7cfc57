"""Starts language servers when they are needed, and keeps them current and alive."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from creor.config.layers import Config
from creor.gate.verdicts import Gate
from creor.intel.languages import Language
from creor.intel.rpc import Unavailable
from creor.intel.server import LanguageServer
from creor.protocol.base import describe_error
from creor.sandbox.environment import find_virtual_environment
from creor.sandbox.spawning import Launch
from creor.util.tasks import run_uninterrupted
from creor.workspace.index.inventory import Follower, Inventory

MAX_RUNNING = 8
_LONGEST_PAUSE_SECONDS = 60

# Gives the launch as it is to run, and whether that is in the sandbox.
Confine = Callable[[Gate, Launch], Awaitable[tuple[Launch, bool]]]


class NoServer(Unavailable):
    """None is installed or allowed, so the editor may stand in."""


@dataclass
class _Running:
    server: LanguageServer
    started: "asyncio.Task[Follower]"
    basis: tuple[Config, list[int]]  # a change of these needs a new process


@dataclass
class _Seat:
    """One server's place, which outlasts its processes."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    running: _Running | None = None
    failures: int = 0
    last_failure: str = ""
    not_before: float = 0


def no_server_for(path: Path) -> NoServer:
    return NoServer(f"no language server is set for {path.suffix or path.name}")


def command_for(language: Language, folder: Path, gate: Gate) -> list[str]:
    if not language.enabled:
        raise NoServer(f"{language.server} is switched off in creor.json")
    if not (argv := language.find(folder, gate.root)):
        raise NoServer(f"no language server was found ({language.server})")
    if language.runs_project_code and not gate.config.trusted:
        raise NoServer(f"{language.server} may run the project's code, so it needs `creor trust`")
    return argv


def _installed(root: Path, folder: Path) -> list[int]:
    """Changes when packages are installed. Their folders are ignored, so no event tells."""
    places = [folder / "node_modules", root / "node_modules"]
    if environment := find_virtual_environment(root, folder):
        places += [*environment.glob("lib/*/site-packages"), environment / "Lib/site-packages"]
    return [os.stat(place).st_mtime_ns for place in places if os.path.isdir(place)]


class LanguageServers:
    def __init__(self, root: Path, inventory: Inventory, confine: Confine) -> None:
        self._root, self._inventory, self._confine = root, inventory, confine
        self._seats: dict[tuple[str, Path], _Seat] = {}  # the one used last comes last

    @asynccontextmanager
    async def use(
        self, language: Language, folder: Path, gate: Gate, changed: Iterable[str] = ()
    ) -> AsyncIterator[LanguageServer]:
        """The server, knowing the disk as it is now, for one caller at a time."""
        key, seconds = (language.server, folder), gate.config.timeouts.language_server_seconds
        seat = self._seats[key] = self._seats.pop(key, _Seat())
        async with seat.lock:
            running = await self._ensure(seat, language, folder, gate)
            try:
                async with asyncio.timeout(seconds):
                    follower = await asyncio.shield(running.started)
                    news = await run_uninterrupted(
                        asyncio.to_thread(self._inventory.changes_with_folders, follower, changed)
                    )
                    running.server.files_changed({self._root / n: c for n, c in news.items()})
                    yield running.server
                seat.failures = 0
            except TimeoutError:
                cause = f"{language.server} did not answer in {seconds:g} s"
                raise await self._fail(seat, cause) from None
            except Unavailable as error:
                if not self._is_alive(running):
                    await self._fail(seat, str(error))
                raise
            except (LookupError, TypeError, AttributeError, ValueError) as error:
                raise await self._fail(seat, f"{language.server} gave a bad answer") from error

    async def close(self) -> None:
        await asyncio.gather(*map(self._stop, self._seats.values()))

    async def _ensure(self, seat: _Seat, language: Language, folder: Path, gate: Gate) -> _Running:
        basis = gate.config, _installed(self._root, folder)
        if seat.running and seat.running.basis != basis:
            await self._stop(seat)
        elif seat.running and not self._is_alive(seat.running):
            await self._fail(seat, f"{language.server} stopped")
        if seat.running:
            return seat.running
        argv = command_for(language, folder, gate)
        if time.monotonic() < seat.not_before:
            raise Unavailable(f"{seat.last_failure}, and will be tried again later")
        idle = [each for each in self._seats.values() if each.running and not each.lock.locked()]
        for other in idle[: max(len(idle) + 1 - MAX_RUNNING, 0)]:
            await self._stop(other)
        server, launch = (
            LanguageServer(language, folder),
            Launch(argv, folder, language.environment, 0),
        )
        seat.running = _Running(
            server, asyncio.create_task(self._start(server, launch, gate)), basis
        )
        return seat.running

    async def _start(self, server: LanguageServer, launch: Launch, gate: Gate) -> Follower:
        """A task of its own: a caller that stops waiting does not stop a slow start."""
        follower = await asyncio.to_thread(self._inventory.follow)
        try:
            launch, is_confined = await self._confine(gate, launch)
            await server.start(launch, shares_process_ids=not is_confined)
        except BaseException as error:
            self._inventory.unfollow(follower)
            if isinstance(error, Exception) and not isinstance(error, Unavailable):
                cause = f"{server.language.server} did not start: {describe_error(error)}"
                raise Unavailable(cause) from error
            raise
        return follower

    @staticmethod
    def _is_alive(running: _Running) -> bool:
        if not running.started.done():
            return True
        return not running.started.exception() and not running.server.channel.ended.done()

    async def _fail(self, seat: _Seat, cause: str) -> Unavailable:
        """The first failure is tried again at once, and later ones after 1, 2, 4… seconds."""
        pause = min(2 ** min(seat.failures, 10) // 2, _LONGEST_PAUSE_SECONDS)
        seat.failures, seat.last_failure = seat.failures + 1, cause
        seat.not_before = time.monotonic() + pause
        await self._stop(seat)
        return Unavailable(cause)

    async def _stop(self, seat: _Seat) -> None:
        running, seat.running = seat.running, None
        if running:
            running.started.cancel()
            await asyncio.wait([running.started])
            with suppress(asyncio.CancelledError, Unavailable):
                self._inventory.unfollow(running.started.result())
            await running.server.stop()
