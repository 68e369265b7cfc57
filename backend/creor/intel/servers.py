"""Starts language servers when they are needed, keeps them up to date, and restarts them."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from creor.config.layers import Config
from creor.gate.verdicts import Gate
from creor.intel.adapters.selection import channel_type_for
from creor.intel.checkers.cargo import CargoCheck
from creor.intel.interpreter import environment_of
from creor.intel.languages import Language
from creor.intel.rpc import ServerUnavailable, StillLoading
from creor.intel.server import LanguageServerClient
from creor.protocol.base import CreorError, describe_error
from creor.sandbox.environment import find_virtual_environment
from creor.sandbox.spawning import Launch
from creor.util.tasks import run_uninterrupted
from creor.workspace.index.inventory import Follower, Inventory

MAX_RUNNING = 8
_MAX_BACKOFF_SECONDS = 60
# Code that reads an answer of the wrong shape raises one of these.
_MALFORMED_ANSWER_ERRORS = (LookupError, TypeError, AttributeError, ValueError)
_logger = logging.getLogger(__name__)

# This returns the launch as it is to run, and whether it then runs in the sandbox.
SandboxLaunch = Callable[[Gate, Launch], Awaitable[tuple[Launch, bool]]]


class NoServer(ServerUnavailable):
    """No server is installed or allowed for a file, so the editor may be asked instead."""


@dataclass
class _ServerInstance:
    """One process of a language server."""

    server: LanguageServerClient
    startup: "asyncio.Task[Follower]"
    # The server needs a new process when the config, the interpreter or the packages change.
    started_with: tuple[Config, Path | None, list[int]]

    def is_alive(self) -> bool:
        if not self.startup.done():
            return True
        return not self.startup.exception() and not self.server.channel.ended.done()


@dataclass
class _ServerSlot:
    """The state of one language's server in one folder, which outlasts restarts."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    instance: _ServerInstance | None = None
    failures: int = 0
    last_failure: str = ""
    retry_at: float = 0


def no_server_for(path: Path) -> NoServer:
    return NoServer(f"no language server is set for {path.suffix or path.name}")


def command_for(language: Language, folder: Path, gate: Gate) -> list[str]:
    """Return the command that starts a server, or raise `NoServer` if it cannot be used."""
    if not language.enabled:
        raise NoServer(f"{language.server} is switched off in creor.json")
    command = language.find(folder, gate.root)
    if not command:
        advice = f"; to get it, {language.how_to_get}" if language.how_to_get else ""
        cause = f"no language server was found ({language.server}{advice})"
        raise NoServer(cause, installer=language.installer(gate.root))
    if language.runs_project_code and not gate.config.trusted:
        raise NoServer(
            f"{language.server} may run the project's code, so it needs /trust or `creor trust`"
        )
    return command


def _package_folder_times(language: Language, folder: Path, root: Path) -> list[int]:
    """Return modification times that change when packages are installed.

    The folders of packages are ignored, so the file watcher sends no event for them.
    """
    folders = [folder / "node_modules", root / "node_modules"]
    if language.interpreter:
        environment: Path | None = environment_of(language.interpreter)
    else:
        environment = find_virtual_environment(root, folder)
    if environment:
        folders += environment.glob("lib/*/site-packages")
        folders.append(environment / "Lib/site-packages")
    return [os.stat(path).st_mtime_ns for path in folders if os.path.isdir(path)]


def _settings_times(language: Language, folder: Path) -> list[int]:
    """Return the modification times of the files that a server reads only when it starts."""
    paths = [path for pattern in language.restarts_on for path in sorted(folder.glob(pattern))]
    return [path.lstat().st_mtime_ns for path in paths]


class LanguageServerPool:
    """Holds a project's running servers, one for each language and folder."""

    def __init__(self, root: Path, inventory: Inventory, sandbox_launch: SandboxLaunch) -> None:
        self._root = root
        self._inventory = inventory
        self._sandbox_launch = sandbox_launch
        # The slot that was used most recently comes last.
        self._slots: dict[tuple[str, Path], _ServerSlot] = {}
        self.cargo = CargoCheck(sandbox_launch)

    @asynccontextmanager
    async def use(
        self, language: Language, folder: Path, *, gate: Gate, changed: Iterable[str] = ()
    ) -> AsyncIterator[LanguageServerClient]:
        """Lend a server to one caller at a time, after telling it what has changed on disk.

        `changed` names files that may have changed too recently for the file watcher to know.
        """
        key = (language.server, folder)
        slot = self._slots.pop(key, _ServerSlot())
        self._slots[key] = slot
        seconds = gate.config.timeouts.language_server_seconds
        async with slot.lock:
            instance = await self._ensure_started(slot, language=language, folder=folder, gate=gate)
            try:
                async with asyncio.timeout(seconds):
                    follower = await asyncio.shield(instance.startup)
                    await self._send_file_changes(instance.server, follower, changed)
                    yield instance.server
                slot.failures = 0
            except TimeoutError:
                if instance.server.is_loading:
                    raise StillLoading(f"{language.server} is still loading the project") from None
                cause = f"{language.server} did not answer in {seconds:g} s"
                await self._stop_after_failure(slot, cause)
                raise ServerUnavailable(cause) from None
            except ServerUnavailable as error:
                if not instance.is_alive():
                    await self._stop_after_failure(slot, str(error))
                raise
            except _MALFORMED_ANSWER_ERRORS as error:
                cause = f"{language.server} gave a bad answer"
                await self._stop_after_failure(slot, cause)
                raise ServerUnavailable(cause) from error

    async def close(self) -> None:
        await asyncio.gather(*map(self._stop, self._slots.values()), self.cargo.close())

    async def _send_file_changes(
        self, server: LanguageServerClient, follower: Follower, hints: Iterable[str]
    ) -> None:
        # The inventory reports each change only once, so a cancel must not lose its answer.
        changes = await run_uninterrupted(
            asyncio.to_thread(self._inventory.changes_with_folders, follower, hints)
        )
        server.files_changed({self._root / name: change for name, change in changes.items()})

    async def _ensure_started(
        self, slot: _ServerSlot, *, language: Language, folder: Path, gate: Gate
    ) -> _ServerInstance:
        """Return the slot's process. Start one if there is none, or if it is outdated or dead."""
        times = _package_folder_times(language, folder, self._root)
        times += _settings_times(language, folder)
        conditions = (gate.config, language.interpreter, times)
        if slot.instance:
            if slot.instance.started_with != conditions:
                await self._stop(slot)
            elif slot.instance.is_alive():
                return slot.instance
            else:
                if error := slot.instance.startup.exception():
                    # The start failed after its caller had stopped waiting, so nobody was told.
                    _logger.warning("A language server failed to start: %s", error)
                await self._stop_after_failure(slot, f"{language.server} stopped")

        command = command_for(language, folder, gate)
        if time.monotonic() < slot.retry_at:
            raise ServerUnavailable(f"{slot.last_failure}, and will be tried again later")
        await self._make_room()
        server = LanguageServerClient(language, folder, channel_type_for(command))
        launch = Launch(
            argv=command, workdir=folder, environment=language.environment, timeout_seconds=0
        )
        # The start is a task of its own, so that it goes on when a caller stops waiting for it.
        startup = asyncio.create_task(self._start(server, launch, gate))
        slot.instance = _ServerInstance(server, startup, conditions)
        return slot.instance

    async def _make_room(self) -> None:
        """Stop the least recently used idle servers, so that one more stays within the limit."""
        idle = [slot for slot in self._slots.values() if slot.instance and not slot.lock.locked()]
        excess = max(len(idle) + 1 - MAX_RUNNING, 0)
        for slot in idle[:excess]:
            await self._stop(slot)

    async def _start(self, server: LanguageServerClient, launch: Launch, gate: Gate) -> Follower:
        """Start a server, and return the follower that collects file changes for it."""
        follower = await asyncio.to_thread(self._inventory.follow)
        try:
            launch, is_sandboxed = await self._sandbox_launch(gate, launch)
            await server.start(launch, shares_process_ids=not is_sandboxed)
        except BaseException as error:
            self._inventory.unfollow(follower)
            if isinstance(error, ServerUnavailable) and server.language.how_to_get:
                # The program may be only a stand-in, such as those that rustup installs.
                advice = f"if it is not fully installed, {server.language.how_to_get}"
                installer = server.language.installer(self._root)
                raise ServerUnavailable(f"{error}; {advice}", installer=installer) from error
            if isinstance(error, ServerUnavailable) or not isinstance(error, Exception):
                raise
            if not isinstance(error, CreorError | OSError):
                _logger.exception("Starting %s failed", server.language.server)
            cause = f"{server.language.server} did not start: {describe_error(error)}"
            raise ServerUnavailable(cause) from error
        return follower

    async def _stop_after_failure(self, slot: _ServerSlot, cause: str) -> None:
        """Stop a server. It may restart at once the first time, then after 1, 2, 4… seconds."""
        backoff_seconds = min(2 ** min(slot.failures, 10) // 2, _MAX_BACKOFF_SECONDS)
        slot.failures += 1
        slot.last_failure = cause
        slot.retry_at = time.monotonic() + backoff_seconds
        await self._stop(slot)

    async def _stop(self, slot: _ServerSlot) -> None:
        instance = slot.instance
        if not instance:
            return
        slot.instance = None
        instance.startup.cancel()
        await asyncio.wait([instance.startup])
        # A start that failed or was cancelled has already given up its follower.
        with suppress(asyncio.CancelledError, ServerUnavailable):
            self._inventory.unfollow(instance.startup.result())
        await instance.server.stop()
