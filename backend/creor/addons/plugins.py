"""Plugins: a folder with a manifest of tools and hooks. What runs is the copy that was enabled."""

import fnmatch
import hashlib
import os
import shlex
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, ValidationError, field_validator

from creor.addons.documents import entries
from creor.config.checking import parse
from creor.config.home import Home
from creor.config.ledger import Ledger, Versioned
from creor.protocol.base import ConfigError, Model, describe_invalid
from creor.protocol.decoding import decode
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, tool_named
from creor.protocol.tool_traits import OUTSIDE_PREFIXES
from creor.util.ids import new_id

MANIFEST = "plugin.json"
MAX_FILES, MAX_BYTES = 1_000, 20 * 2**20
_FOLDER = "${PLUGIN}"


class _Runs(Model):
    model_config = ConfigDict(extra="forbid")

    command: list[str] = Field(min_length=1)

    def argv(self, folder: Path) -> list[str]:
        return [word.replace(_FOLDER, str(folder)) for word in self.command]


class PluginToolManifest(_Runs):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,56}$")
    description: str = Field(max_length=2_000)
    parameters: dict[str, Any] = {}
    network: bool = False


class Hook(_Runs):
    tools: list[str] = ["*"]  # names, categories or patterns

    @field_validator("tools")
    @classmethod
    def _known(cls, words: list[str]) -> list[str]:
        """A misspelt name would leave a guard that never fires."""
        patterns = [(tool_named(word) or word).lower() for word in words]
        for each in patterns:
            is_open = each.startswith((*OUTSIDE_PREFIXES, "*"))
            if not (is_open or fnmatch.filter([*TOOL_NAMES, *CATEGORIES], each)):
                raise ValueError(f"`{each}` is no tool or category")
        return patterns

    def watches(self, names: Iterable[str]) -> bool:
        return any(fnmatch.fnmatchcase(name.lower(), each) for name in names for each in self.tools)


class Manifest(Model):
    model_config = ConfigDict(extra="forbid")

    name: str = ""
    version: str = ""
    description: str = ""
    tools: list[PluginToolManifest] = []
    hooks: list[Hook] = []


@dataclass(frozen=True)
class Plugin:
    name: str
    folder: Path  # of the pinned copy
    manifest: Manifest
    is_users: bool

    def describe(self) -> str:
        lines = [f"{self.name} is pinned at SHA-256 {self.folder.name}."]
        for tool in self.manifest.tools:
            lines.append(
                f"plugin_{tool.name}: {shlex.join(tool.command)}" + ", with network" * tool.network
            )
        for hook in self.manifest.hooks:
            lines.append(f"Before {', '.join(hook.tools)}: {shlex.join(hook.command)}")
        return "\n".join(lines)


class _Pinned(Model):
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    is_users: bool


class _Enabled(Versioned):
    plugins: dict[str, _Pinned] = {}


class Plugins:
    """Its methods block."""

    def __init__(self, home: Home, root: Path) -> None:
        self._folders = {home.config / "plugins": True, root / ".creor/plugins": False}
        self._store = home.folder_for("pinned", root)
        self._ledger = Ledger(self._store / "plugins.json", _Enabled)

    def enabled(self) -> list[Plugin]:
        return [self._pinned(name, pin) for name, pin in self._ledger.load().plugins.items()]

    def states(self) -> dict[str, str]:
        pins, sources = self._ledger.load().plugins, self._sources()
        states = dict.fromkeys(sources, "not enabled")
        for name, pin in pins.items():
            try:
                is_same = name in sources and _digest(sources[name][0]) == pin.sha256
            except (ConfigError, OSError):
                is_same = False
            states[name] = "enabled" if is_same else "changed since; the enabled version still runs"
        return states

    def enable(self, name: str) -> Plugin:
        if name not in (sources := self._sources()):
            raise ConfigError(f"There is no plugin {name} in .creor/plugins, or among your own.")
        source, is_users = sources[name]
        _manifest(source)
        draft = self._store / new_id()
        try:
            for file in _files(source):
                (target := draft / file.relative_to(source)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copy(file, target)
            pin = _Pinned(sha256=_digest(draft), is_users=is_users)
            if not (folder := self._store / pin.sha256).exists():
                draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        plugin, pins = self._pinned(name, pin), self._ledger.load().plugins
        others = (self._pinned(other, pins[other]) for other in pins.keys() - {name})
        names = [tool.name.lower() for each in (plugin, *others) for tool in each.manifest.tools]
        if twice := [tool for tool, count in Counter(names).items() if count > 1]:
            raise ConfigError(f"There would be two tools named plugin_{twice[0]}.")
        self._ledger.update(lambda old: _Enabled(plugins=old.plugins | {name: pin}))
        return plugin

    def disable(self, name: str) -> None:
        if name not in self._ledger.load().plugins:
            raise ConfigError(f"The plugin {name} is not enabled.")
        self._ledger.update(
            lambda old: _Enabled(plugins={n: pin for n, pin in old.plugins.items() if n != name})
        )

    def _pinned(self, name: str, pin: _Pinned) -> Plugin:
        if not (folder := self._store / pin.sha256).is_dir():
            raise ConfigError(f"The copy of the plugin {name} is gone. Enable or disable it.")
        return Plugin(name, folder, _manifest(folder), pin.is_users)

    def _sources(self) -> dict[str, tuple[Path, bool]]:
        return {
            folder.name: (folder, is_users)
            for parent, is_users in self._folders.items()
            for folder in entries(parent)
            if (folder / MANIFEST).is_file()
        }


def _manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    with path.open("rb") as file:
        text = decode(file.read(MAX_BYTES)).text or ""
    if isinstance(parsed := parse(text), list):
        line = text.count("\n", 0, parsed[0].start) + 1
        raise ConfigError(f"{path}:{line}: {parsed[0].message}")
    try:
        return Manifest.model_validate(parsed.data)
    except ValidationError as error:
        raise ConfigError(f"{path}: {describe_invalid(error)}") from error


def _files(folder: Path) -> list[Path]:
    files, size = list[Path](), 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        for path in (Path(parent, name) for name in folders + names):
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                raise ConfigError(f"{path} is a link or a special file, and cannot be pinned.")
            if path.is_file():
                files.append(path)
                size += path.stat().st_size
            if len(files) > MAX_FILES or size > MAX_BYTES:
                raise ConfigError(
                    f"A plugin holds {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB at most."
                )
    return sorted(files)


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in _files(folder):
        name, runs = file.relative_to(folder).as_posix(), bool(file.stat().st_mode & 0o100)
        digest.update(repr((name, runs, hashlib.sha256(file.read_bytes()).hexdigest())).encode())
    return digest.hexdigest()
