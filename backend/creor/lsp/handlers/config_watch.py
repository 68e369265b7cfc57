"""Tells the user when a change has broken a creor.json that is in force."""

import asyncio
from contextlib import suppress
from pathlib import Path

from lsprotocol import types as lsp

from creor.config.live import LiveConfig
from creor.lsp.rpc.connection import Connection
from creor.protocol.base import ConfigError
from creor.workspace.index.watcher import Watcher

_SETTLE_SECONDS = 0.1  # A file can be empty for a moment while it is saved.


class ConfigWatch:
    def __init__(self, connection: Connection, live: LiveConfig) -> None:
        self._connection = connection
        self._live = live
        self._loop = asyncio.get_running_loop()
        self._reloading: asyncio.TimerHandle | None = None
        self._watcher = Watcher(self._on_disk_change)
        for path in live.files:
            self._watcher.watch(path)
        self._is_broken = self._load() is not None

    def close(self) -> None:
        self._watcher.close()

    def _on_disk_change(self, _: Path) -> None:
        with suppress(RuntimeError):  # The loop may have closed.
            self._loop.call_soon_threadsafe(self._reload_soon)

    def _reload_soon(self) -> None:
        if self._reloading:
            self._reloading.cancel()
        self._reloading = self._loop.call_later(_SETTLE_SECONDS, self._reload)

    def _reload(self) -> None:
        problem = self._load()
        if problem and not self._is_broken:
            text = f"Creor keeps the last good rules. {problem}"
            self._connection.show_message(text, lsp.MessageType.Warning)
        self._is_broken = problem is not None

    def _load(self) -> str | None:
        """Load the configuration, and return what is wrong with it, if anything."""
        with suppress(ConfigError):
            self._live.current()
        return self._live.problem
