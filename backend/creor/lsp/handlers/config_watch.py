"""Tells the editor when a creor.json has changed, and the user when that has broken it.

The few files are polled. A watch on their folders would end when a folder is deleted or moved,
could not begin before the folder exists, and would miss a change to a file behind a link.
"""

import asyncio
from contextlib import suppress
from pathlib import Path

from lsprotocol import types as lsp

from creor.config.live import LiveConfig
from creor.lsp.client.window import Window
from creor.lsp.rpc import wire
from creor.protocol.base import ConfigError
from creor.workspace.index.tree_index import signature_at

_POLL_SECONDS = 0.5
_SETTLE_SECONDS = 0.1  # A file can be empty for a moment while it is saved.


class ConfigWatch:
    def __init__(self, window: Window, live: LiveConfig, folder_uri: str) -> None:
        self._connection = window.connection
        self._has_plugin = window.client.events
        self._folder_uri = folder_uri
        self._live = live
        signatures = _signatures_of(live.files)  # This comes first, so that no change is missed.
        self._is_broken = self._load() is not None
        self._polling = self._connection.spawn(self._poll(signatures))

    def close(self) -> None:
        self._polling.cancel()

    async def _poll(self, previous: list[str | None]) -> None:
        """Reload after each change, once the files have stopped changing."""
        is_reload_due = False
        while True:
            await asyncio.sleep(_SETTLE_SECONDS if is_reload_due else _POLL_SECONDS)
            current = await asyncio.to_thread(_signatures_of, self._live.files)
            if current != previous:
                previous = current
                is_reload_due = True
            elif is_reload_due:
                is_reload_due = False
                # As a callback, a reload that fails is logged and does not end this loop.
                asyncio.get_running_loop().call_soon(self._reload)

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


def _signatures_of(files: list[Path]) -> list[str | None]:
    """Return a text for each file that changes with it, or None where there is no file."""
    return [signature_at(file) for file in files]
