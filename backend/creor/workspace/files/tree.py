"""Lists a tree as git would see it, with or without git."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from creor.gate.path_patterns import any_of, path_pattern
from creor.protocol.decoding import decode
from creor.workspace.files.paths import display

NEVER_LISTED = frozenset({".git", ".hg", ".svn", ".jj"})
TOOL_FOLDERS = frozenset(
    {"node_modules", "__pycache__", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"}
)
GIT_EXCLUDES = ".git/info/exclude"
GIT_IGNORE_FILES = (GIT_EXCLUDES, ".gitignore")
IGNORE_FILES = (*GIT_IGNORE_FILES, ".ignore")  # The last hides files only from searches.
_ENVIRONMENT_MARK = "pyvenv.cfg"
_NAMES_THAT_SET_RULES = (".gitignore", ".ignore", ".git", _ENVIRONMENT_MARK)


def sets_ignore_rules(name: str) -> bool:
    """Tell whether a change to this entry can change which other paths are ignored."""
    return name.rpartition("/")[2] in _NAMES_THAT_SET_RULES


def is_python_environment(folder: str | Path) -> bool:
    return os.path.exists(os.path.join(folder, _ENVIRONMENT_MARK))


class _Rules:
    """The rules in one folder's ignore files."""

    def __init__(self, lines: list[str]) -> None:
        self._rules = [(line[0] != "!", path_pattern(line.removeprefix("!"))) for line in lines]
        self._may_match = any_of(pattern for _, pattern in self._rules)

    def ignores(self, path: str, is_folder: bool) -> bool | None:
        """Return the last matching rule's verdict, or None if no rule matches."""
        if self._may_match(path):
            for ignored, pattern in reversed(self._rules):
                if pattern.matches(path, is_folder=is_folder):
                    return ignored
        return None


def _read_rules(files: list[str]) -> _Rules | None:
    lines: list[str] = []
    for path in files:
        if os.path.isfile(path):
            with suppress(OSError):
                lines += re.split(
                    r"(?<!\\) *\r?(?:\n|$)", decode(Path(path).read_bytes()).text or ""
                )
    rules = [line for line in lines if line and not line.startswith("#")]
    return _Rules(rules) if rules else None


class Tree:
    """Paths are relative to the root, with `/`. A folder's ignore files are read once."""

    def __init__(
        self,
        root: Path,
        skip: Path | None = None,
        ignore_files: Sequence[str] = IGNORE_FILES,
        *,
        may_exist: Callable[[str], bool] | None = None,
    ) -> None:
        """`may_exist` spares a look at the disk for a name that is known to be missing."""
        self.root = str(root)
        self._may_exist = may_exist or (lambda _: True)
        self._ignore_files = ignore_files
        self._skipped = display(skip, root) if skip else None
        self._chains: dict[str, list[tuple[int, _Rules]]] = {}

    def forget_rules_in(self, folder: str) -> None:
        """Have the ignore files in and below a folder read again, as another may have its name."""
        if folder in self._chains:
            self._chains = {
                name: chain
                for name, chain in self._chains.items()
                if not f"{name}/".startswith(f"{folder}/")
            }

    def exists(self, name: str) -> bool:
        return self._may_exist(name) and os.path.exists(f"{self.root}/{name}")

    def is_ignored(self, name: str, *, is_folder: bool) -> bool:
        """Judge the entry itself, and not the folders above it."""
        parent, _, last = name.rpartition("/")
        if last in NEVER_LISTED or name == self._skipped:
            return True
        if is_folder and (last in TOOL_FOLDERS or self.exists(f"{name}/{_ENVIRONMENT_MARK}")):
            return True
        for start, rules in self._chain(parent):
            if (verdict := rules.ignores(name[start:], is_folder)) is not None:
                return verdict
        return False

    def unignored_files(self, folder: str, files: dict[str, str]) -> dict[str, str]:
        """Return those of one folder's files that are not ignored, with their values."""
        prefix = f"{folder}/" if folder else ""
        has_special_name = any(prefix + last in files for last in NEVER_LISTED)
        if not self._chain(folder) and not has_special_name:
            return files
        return {
            name: value
            for name, value in files.items()
            if not self.is_ignored(name, is_folder=False)
        }

    def walk(self, start: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Yield everything below `start` that is not ignored, without following links."""
        folders = [start]
        while folders:
            folder = folders.pop()
            try:
                entries = list(os.scandir(os.path.join(self.root, folder)))
            except OSError:
                continue
            for entry in entries:
                name = f"{folder}/{entry.name}" if folder else entry.name
                is_folder = entry.is_dir(follow_symlinks=False)
                if not self.is_ignored(name, is_folder=is_folder):
                    yield name, entry
                    if is_folder:
                        folders.append(name)

    def _chain(self, folder: str) -> list[tuple[int, _Rules]]:
        """Return the rules for a folder's entries, innermost first.

        Each comes with the length of its own folder's prefix, which its patterns do not see.
        """
        if folder not in self._chains:
            prefix = f"{folder}/" if folder else ""
            starts_a_repository = not folder or self.exists(f"{prefix}.git")
            outer = [] if starts_a_repository else self._chain(folder.rpartition("/")[0])
            own = _read_rules(
                [
                    f"{self.root}/{prefix}{name}"
                    for name in self._ignore_files
                    if self._may_exist(prefix + name.partition("/")[0])
                ]
            )
            self._chains[folder] = [(len(prefix), own), *outer] if own else outer
        return self._chains[folder]
