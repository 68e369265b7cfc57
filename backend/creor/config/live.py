"""Reloads the settings when their files change. A file that breaks keeps its last good rules."""

import os
from pathlib import Path

from creor.config.draft_places import Locator, same_path
from creor.config.home import Home
from creor.config.layers import FILE_NAMES, Config, Layer, load_layer, project_folder
from creor.config.mcp_files import MCP_FILE_NAMES, import_servers
from creor.config.schema import ConfigFile
from creor.protocol.base import ConfigError

_MAX_COMPARED_BYTES = 2**16


class LiveConfig:
    """Provides the current settings of one workspace."""

    def __init__(self, home: Home, root: Path, locate: Locator = same_path) -> None:
        self._root = root
        self._locate = locate
        self._folders = (home.config, project_folder(root, locate))
        self.files = [folder / name for folder in self._folders for name in FILE_NAMES]
        self.files += [root / name for name in MCP_FILE_NAMES]
        self._fingerprints: list[bytes | None] | None = None
        self._last_good: dict[Path, Layer] = {}
        self._config: Config | None = None
        self.problem: str | None = None  # This says why the last good rules are in force.

    def current(self) -> Config:
        """Return the settings. Raise ConfigError if a file is broken and has never been good."""
        fingerprints = [_fingerprint(self._locate(file)) for file in self.files]
        if fingerprints != self._fingerprints:
            self._fingerprints = fingerprints
            self._reload()
        if self._config is None:
            raise ConfigError(self.problem)
        return self._config

    def blank(self) -> Config:
        """Return the settings that would apply if neither file existed."""
        user, project = (Layer(folder / FILE_NAMES[0], ConfigFile()) for folder in self._folders)
        return Config(user, project)

    def _reload(self) -> None:
        self.problem = None
        for folder in self._folders:
            try:
                self._last_good[folder] = load_layer(folder, self._locate)
            except ConfigError as error:
                self.problem = str(error)
        user, project = (self._last_good.get(folder) for folder in self._folders)
        if user and project:
            imported = import_servers(self._root, self._locate)
            self._config = Config(user, project.with_imported(imported))


def _fingerprint(path: Path) -> bytes | None:
    """Return a value that changes when a file does, or None if there is no such file.

    A time stamp can be too coarse, so a small file, which is the usual case, is compared in full.
    """
    if not os.path.lexists(path):
        return None
    try:
        status = path.stat()
        if path.is_file() and status.st_size < _MAX_COMPARED_BYTES:
            return path.read_bytes()
        return repr((status.st_ctime_ns, status.st_size)).encode()
    except OSError:
        return b"?"  # It is a broken link, or it may not be read.
