"""Plugins. A plugin is a folder with a manifest that declares tools and hooks.

Enabling a plugin pins it: Creor copies the folder, and only that copy ever runs.
"""

import fnmatch
import hashlib
import os
import shlex
import shutil
import stat
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from creor.addons.documents import entries
from creor.config.checking import parse
from creor.config.home import Home
from creor.config.versioned_file import Versioned, VersionedJsonFile
from creor.gate.path_patterns import path_pattern
from creor.protocol.base import ConfigError, Model, describe_invalid
from creor.protocol.decoding import decode
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, tool_named
from creor.protocol.tool_traits import OUTSIDE_PREFIXES
from creor.util.ids import new_id

MANIFEST = "plugin.json"
MAX_FILES = 1_000
MAX_BYTES = 20 * 2**20
_FOLDER_PLACEHOLDER = "${PLUGIN}"
FILES_PLACEHOLDER = "${FILES}"

HookEvent = Literal["before_call", "after_edit", "session_start", "turn_end"]
_OCCASIONS = {
    "after_edit": "After an edit",
    "session_start": "At a session's start",
    "turn_end": "At a turn's end",
}


class _CommandEntry(Model):
    """An entry of the manifest that runs a command."""

    model_config = ConfigDict(extra="forbid")

    command: list[str] = Field(min_length=1)

    def argv(self, folder: Path) -> list[str]:
        return [word.replace(_FOLDER_PLACEHOLDER, str(folder)) for word in self.command]


class PluginToolManifest(_CommandEntry):
    """A tool that a plugin offers. The model calls it as `plugin_NAME`."""

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,56}$")
    description: str = Field(max_length=2_000)
    parameters: dict[str, Any] = {}
    network: bool = False


class Hook(_CommandEntry):
    """A command that Creor itself runs, each time that the event `on` happens."""

    on: HookEvent = "before_call"
    tools: list[str] = ["*"]  # Each is a tool's name, a category or a pattern.
    paths: list[str] = []  # These patterns select among the changed files.
    timeout_seconds: float | None = Field(None, gt=0)
    network: bool = False

    @model_validator(mode="after")
    def _check_keys_fit_the_event(self) -> Self:
        """Refuse a key that would have no effect."""
        if self.on != "before_call" and "tools" in self.model_fields_set:
            raise ValueError("`tools` is only for a hook on before_call")
        if self.on == "before_call" and self.network:
            raise ValueError("a hook on before_call cannot have `network`")
        if self.needs_files and self.on not in ("after_edit", "turn_end"):
            raise ValueError(f"`paths` and {FILES_PLACEHOLDER} need `on`: after_edit or turn_end")
        if any(FILES_PLACEHOLDER in word and word != FILES_PLACEHOLDER for word in self.command):
            raise ValueError(f"{FILES_PLACEHOLDER} must be an item of `command` by itself")
        return self

    @property
    def needs_files(self) -> bool:
        """Tell whether the hook runs only if a file that it selects has changed."""
        return self.on == "after_edit" or bool(self.paths) or FILES_PLACEHOLDER in self.command

    def selects(self, name: str) -> bool:
        """Match a file, given relative to the workspace. A folder's pattern takes all its files."""
        if not self.paths:
            return True
        folders = [folder.as_posix() for folder in Path(name).parents[:-1]]
        for text in self.paths:
            pattern = path_pattern(text, ignore_case=True)
            if pattern.matches(name, is_folder=False):
                return True
            if any(pattern.matches(folder, is_folder=True) for folder in folders):
                return True
        return False

    def describe(self) -> str:
        occasion = _OCCASIONS.get(self.on) or f"Before {', '.join(self.tools)}"
        if self.paths:
            occasion += f", for {', '.join(self.paths)}"
        line = f"{occasion}: {shlex.join(self.command)}"
        return f"{line}, with network" if self.network else line

    @field_validator("tools")
    @classmethod
    def _check_tool_names(cls, names: list[str]) -> list[str]:
        """Refuse a misspelt name, which would leave a guard that never fires."""
        patterns = [(tool_named(name) or name).lower() for name in names]
        for pattern in patterns:
            may_match_outside_tool = pattern.startswith((*OUTSIDE_PREFIXES, "*"))
            matches_built_in = fnmatch.filter([*TOOL_NAMES, *CATEGORIES], pattern)
            if not (may_match_outside_tool or matches_built_in):
                raise ValueError(f"`{pattern}` is no tool or category")
        return patterns

    def watches(self, names: Iterable[str]) -> bool:
        return any(
            fnmatch.fnmatchcase(name.lower(), pattern) for name in names for pattern in self.tools
        )


class Manifest(Model):
    """The contents of plugin.json."""

    model_config = ConfigDict(extra="forbid")

    name: str = ""
    version: str = ""
    description: str = ""
    tools: list[PluginToolManifest] = []
    hooks: list[Hook] = []


@dataclass(frozen=True)
class Plugin:
    """An enabled plugin."""

    name: str
    folder: Path  # This is the pinned copy, which is named after its digest.
    manifest: Manifest
    is_users: bool  # It came from the user's own folder, and not from the project.

    def describe(self) -> str:
        lines = [f"{self.name} is pinned at SHA-256 {self.folder.name}."]
        for tool in self.manifest.tools:
            line = f"plugin_{tool.name}: {shlex.join(tool.command)}"
            if tool.network:
                line += ", with network"
            lines.append(line)
        lines += [hook.describe() for hook in self.manifest.hooks]
        return "\n".join(lines)


class _Pinned(Model):
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    is_users: bool


class _Enabled(Versioned):
    plugins: dict[str, _Pinned] = {}


class _PluginSource(NamedTuple):
    """The folder in which a plugin is written, and from which it is pinned."""

    folder: Path
    is_users: bool


class Plugins:
    """Lists, enables and disables a workspace's plugins. Call its methods from a worker thread."""

    def __init__(self, home: Home, root: Path) -> None:
        self._user_folder = home.config / "plugins"
        self._project_folder = root / ".creor/plugins"
        self._pinned_folder = home.folder_for("pinned", root)
        self._file = VersionedJsonFile(self._pinned_folder / "plugins.json", _Enabled)

    def enabled(self) -> list[Plugin]:
        return [self._load(name, pin) for name, pin in self._file.load().plugins.items()]

    def states(self) -> dict[str, str]:
        """Return each plugin's state, as words that can follow "The plugin is"."""
        pins = self._file.load().plugins
        sources = self._sources()
        states = dict.fromkeys(sources, "not enabled")
        for name, pin in pins.items():
            if name in sources and _has_digest(sources[name].folder, pin.sha256):
                states[name] = "enabled"
            else:
                states[name] = "changed since it was enabled; the enabled version still runs"
        return states

    def enable(self, name: str) -> Plugin:
        source = self._sources().get(name)
        if not source:
            raise ConfigError(f"There is no plugin {name} in .creor/plugins, or among your own.")
        _read_manifest(source.folder)  # Report a fault with the path that the user can edit.
        pin = self._pin(source)
        plugin = self._load(name, pin)
        self._check_tool_names_are_unique(plugin)
        self._file.update(lambda old: _Enabled(plugins=old.plugins | {name: pin}))
        return plugin

    def disable(self, name: str) -> None:
        if name not in self._file.load().plugins:
            raise ConfigError(f"The plugin {name} is not enabled.")

        def without_plugin(old: _Enabled) -> _Enabled:
            others = {other: pin for other, pin in old.plugins.items() if other != name}
            return _Enabled(plugins=others)

        self._file.update(without_plugin)

    def _pin(self, source: _PluginSource) -> _Pinned:
        """Copy a plugin. The digest is taken of the copy, since the source may change meanwhile."""
        staging = self._pinned_folder / new_id()
        try:
            for file in _plugin_files(source.folder):
                target = staging / file.relative_to(source.folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, target)
            pin = _Pinned(sha256=_digest(staging), is_users=source.is_users)
            destination = self._pinned_folder / pin.sha256
            if not destination.exists():
                staging.rename(destination)
            return pin
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _check_tool_names_are_unique(self, plugin: Plugin) -> None:
        pins = self._file.load().plugins
        others = [self._load(name, pin) for name, pin in pins.items() if name != plugin.name]
        counts = Counter(
            tool.name.lower() for each in (plugin, *others) for tool in each.manifest.tools
        )
        for tool_name, count in counts.items():
            if count > 1:
                raise ConfigError(
                    f"There would be two tools named plugin_{tool_name}. Rename one of them."
                )

    def _load(self, name: str, pin: _Pinned) -> Plugin:
        folder = self._pinned_folder / pin.sha256
        if not folder.is_dir():
            raise ConfigError(
                f"The pinned copy of the plugin {name} is gone. Enable it again, or disable it."
            )
        manifest = _read_manifest(folder)
        return Plugin(name=name, folder=folder, manifest=manifest, is_users=pin.is_users)

    def _sources(self) -> dict[str, _PluginSource]:
        """Return the plugins that can be enabled. The project's wins over the user's namesake."""
        sources = {}
        for parent, is_users in ((self._user_folder, True), (self._project_folder, False)):
            for folder in entries(parent):
                if (folder / MANIFEST).is_file():
                    sources[folder.name] = _PluginSource(folder, is_users)
        return sources


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    with path.open("rb") as file:
        text = decode(file.read(MAX_BYTES)).text or ""
    parsed = parse(text)
    if isinstance(parsed, list):
        first_error = parsed[0]
        line = text.count("\n", 0, first_error.start) + 1
        raise ConfigError(f"{path}:{line}: {first_error.message}")
    try:
        return Manifest.model_validate(parsed.data)
    except ValidationError as error:
        raise ConfigError(f"{path}: {describe_invalid(error)}") from error


def _plugin_files(folder: Path) -> list[Path]:
    """Return the files to pin, or raise if there are too many or one cannot be copied safely."""
    files: list[Path] = []
    total_bytes = 0
    for parent, subfolders, file_names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name not in (".git", "__pycache__")]
        for name in subfolders + file_names:
            path = Path(parent, name)
            is_ordinary = path.is_file() or path.is_dir()
            if path.is_symlink() or not is_ordinary:
                raise ConfigError(
                    f"{path} is a link or a special file, and cannot be pinned. "
                    "Remove it, or replace it with an ordinary file."
                )
            if path.is_file():
                files.append(path)
                total_bytes += path.stat().st_size
            if len(files) > MAX_FILES or total_bytes > MAX_BYTES:
                raise ConfigError(
                    f"The plugin is too large. It may hold {MAX_FILES:,} files and "
                    f"{MAX_BYTES // 2**20} MiB at most."
                )
    return sorted(files)


def _digest(folder: Path) -> str:
    """Return a digest of each file's name, contents and executable bit."""
    digest = hashlib.sha256()
    for file in _plugin_files(folder):
        name = file.relative_to(folder).as_posix()
        is_executable = bool(file.stat().st_mode & stat.S_IXUSR)
        content_digest = hashlib.sha256(file.read_bytes()).hexdigest()
        digest.update(repr((name, is_executable, content_digest)).encode())
    return digest.hexdigest()


def _has_digest(folder: Path, sha256: str) -> bool:
    try:
        return _digest(folder) == sha256
    except (ConfigError, OSError):
        return False
