"""Tells the editor when a creor.json has changed, and the user when that has broken it."""

import asyncio
from contextlib import suppress
from pathlib import Path

from lsprotocol import types as lsp

from creor.config.live import LiveConfig
from creor.lsp.client.window import Window
from creor.lsp.rpc import wire
from creor.protocol.base import ConfigError
from creor.workspace.index.watcher import Watcher

_SETTLE_SECONDS = 0.1  # A file can be empty for a moment while it is saved.


class ConfigWatch:
    def __init__(self, window: Window, live: LiveConfig, folder_uri: str) -> None:
        self._connection = window.connection
        self._has_plugin = window.client.events
        self._folder_uri = folder_uri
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
        if self._has_plugin:
            params = wire.InFolder(folder=self._folder_uri)
            self._connection.send_notification("creor/configChanged", params)

    def _load(self) -> str | None:
        """Load the configuration, and return what is wrong with it, if anything."""
        with suppress(ConfigError):
            self._live.current()
        return self._live.problem
