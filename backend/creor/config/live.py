"""The settings as they are now. A file that breaks keeps its last good rules."""

from pathlib import Path

from creor.config.home import Home
from creor.config.layers import FILE_NAMES, Config, Layer, load_layer, project_folder
from creor.protocol.base import ConfigError


def _content(path: Path) -> bytes | None:
    """Enough to tell a change. A time stamp can be too coarse, and these files are small."""
    try:
        status = path.stat()
        is_small = path.is_file() and status.st_size < 2**16
        return (
            path.read_bytes() if is_small else repr((status.st_ctime_ns, status.st_size)).encode()
        )
    except OSError:
        return b"?" if path.is_symlink() else None


class LiveConfig:
    def __init__(self, home: Home, root: Path) -> None:
        self._folders = (home.config, project_folder(root))
        self.files = [folder / name for folder in self._folders for name in FILE_NAMES]
        self._seen: list[bytes | None] | None = None
        self._good: dict[Path, Layer] = {}
        self.problem: str | None = None  # why the last good rules are in force

    def current(self) -> Config:
        """Raises where a file is broken and has never been good."""
        if (now := [*map(_content, self.files)]) != self._seen:
            self._seen, self.problem = now, None
            for folder in self._folders:
                try:
                    self._good[folder] = load_layer(folder)
                except ConfigError as error:
                    self.problem = str(error)
        if any(folder not in self._good for folder in self._folders):
            raise ConfigError(self.problem)
        user, project = self._folders
        return Config(self._good[user], self._good[project])
