"""Decides what undo keeps a copy of, and what comes first when space is short."""

import os
import stat
from collections import Counter
from enum import IntEnum, StrEnum
from pathlib import Path

from creor.config.places import WORKTREES
from creor.workspace.files.paths import display
from creor.workspace.files.tree import GIT_IGNORE_FILES, NEVER_LISTED, Tree
from creor.workspace.index.tree_index import TreeIndex

MAX_FILE_BYTES = 8 * 2**20
MAX_ENTRIES = 250_000
MAX_ENTRIES_OF_IGNORED_FOLDER = 10_000
_MAX_SOURCE_BYTES = 2**20

# These are skipped whatever the ignore rules say.
_DEPENDENCY_FOLDERS = frozenset({"node_modules", ".venv", ".tox"})
_CACHE_FOLDERS = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_SWAP_FILE_SUFFIXES = (".swp", ".swo", ".swx")

# These are skipped only where they are ignored, since some projects keep source under such names.
_IGNORED_BUILD_FOLDERS = frozenset({
    "build", "_build", "dist", "dist-newstyle", "out", "target", "bin", "obj", "_site", "htmlcov",
    "coverage", "vendor", "deps", "Pods", "DerivedData", "bower_components", "site-packages",
    "elm-stuff", "zig-out", ".build", ".dart_tool", ".eggs", ".gradle", ".next", ".nox", ".nuxt",
    ".output", ".pnpm-store", ".stack-work", ".svelte-kit", ".terraform", ".yarn",
})  # fmt: skip
_IGNORED_CACHE_FOLDERS = frozenset({
    ".cache", ".hypothesis", ".nyc_output", ".parcel-cache", ".turbo", ".vite", ".vite-temp",
    ".zig-cache",
})  # fmt: skip
_IGNORED_CACHE_SUFFIXES = (".o", ".pyc", ".pyo", ".class", ".tsbuildinfo", ".DS_Store")

_DATABASE_SUFFIXES = (".db", ".db-wal", ".sqlite", ".sqlite-wal", ".sqlite3", ".sqlite3-wal")
_DATA_SUFFIXES = (
    ".7z", ".avif", ".bin", ".bmp", ".bz2", ".csv", ".dat", ".dll", ".flac", ".gif", ".gz", ".h5",
    ".heic", ".ico", ".jar", ".jpeg", ".jpg", ".jsonl", ".log", ".mov", ".mp3", ".mp4", ".npy",
    ".npz", ".ogg", ".otf", ".parquet", ".pdf", ".pkl", ".png", ".pt", ".so", ".tar", ".tif",
    ".tiff", ".tsv", ".ttf", ".wav", ".webm", ".webp", ".woff", ".woff2", ".xz", ".zip", ".zst",
)  # fmt: skip


class Gap(StrEnum):
    """Why undo cannot restore a path. The values are stored in the journal."""

    TOO_LARGE = "too_large"
    NO_SPACE = "no_space"
    UNREADABLE = "unreadable"
    LARGE_FOLDER = "large_folder"
    BUILD_FOLDER = "build_folder"
    REPOSITORY = "repository"
    DISPOSABLE = "disposable"  # Nobody misses a cache or a socket, so it is never mentioned.
    MOVED_IN = "moved_in"
    AFTER_CRASH = "after_crash"
    UNKNOWN = "unknown"  # Format 1 of the journal kept no reasons.


EXPLANATIONS = {
    Gap.TOO_LARGE: f"larger than {MAX_FILE_BYTES >> 20} MiB",
    Gap.NO_SPACE: "no room in the undo journal",
    Gap.UNREADABLE: "not readable",
    Gap.LARGE_FOLDER: f"an ignored folder of more than {MAX_ENTRIES_OF_IGNORED_FOLDER:,} files",
    Gap.BUILD_FOLDER: "dependencies or build output",
    Gap.REPOSITORY: "a repository's own data",
    Gap.MOVED_IN: "older than the command, so perhaps the only copy",
    Gap.AFTER_CRASH: "changed after Creor was killed, so perhaps by you",
    Gap.UNKNOWN: "ignored, very large or moved in",
}


class Priority(IntEnum):
    """Files with a lower number are stored first. The values are stored in the journal."""

    SOURCE = 0
    DATABASE = 1
    DATA = 2
    IGNORED_FOLDER = 3


class Budget:
    """The snapshot's space. Each priority stops early, leaving room for those before it."""

    _STOPS_AT_PERCENT = {
        Priority.SOURCE: 100,
        Priority.DATABASE: 85,
        Priority.DATA: 70,
        Priority.IGNORED_FOLDER: 70,
    }

    def __init__(self, total_bytes: int, used_bytes: Counter[Priority]) -> None:
        self._total_bytes = total_bytes
        self._used_bytes = used_bytes

    def has_room(self, priority: Priority, size: int) -> bool:
        # Copying a whole ignored data set would only delay the first command.
        exceeds_an_eighth = self._used_bytes[priority] + size > self._total_bytes // 8
        if priority is Priority.IGNORED_FOLDER and exceeds_an_eighth:
            return False
        limit = self._total_bytes * self._STOPS_AT_PERCENT[priority] // 100
        return self._used_bytes.total() + size <= limit

    def add(self, priority: Priority, size: int) -> None:
        self._used_bytes[priority] += size


def priority_of(name: str, size: int, *, in_ignored_folder: bool) -> Priority:
    lowered = name.lower()
    if lowered.endswith(_DATABASE_SUFFIXES):
        return Priority.DATABASE
    if in_ignored_folder:
        return Priority.IGNORED_FOLDER
    if size > _MAX_SOURCE_BYTES or lowered.endswith(_DATA_SUFFIXES):
        return Priority.DATA
    return Priority.SOURCE


def is_cache_name(name: str) -> bool:
    """Tell whether an entry inside a dependency or build folder is only a cache."""
    return name in _CACHE_FOLDERS or name in _IGNORED_CACHE_FOLDERS


class Coverage:
    """Classifies paths by one reading of the ignore files. Names are relative to the root."""

    def __init__(self, root: Path, state_folder: Path, index: TreeIndex | None = None) -> None:
        self._root = str(root)
        may_exist = index.may_exist if index else None
        self._tree = Tree(root, ignore_files=GIT_IGNORE_FILES, may_exist=may_exist)
        # A worktree has a snapshot of its own, and Creor's state may lie in the workspace.
        self._own_folders = {WORKTREES, display(state_folder, root)}

    def is_ignored(self, name: str) -> bool:
        """Tell whether git's ignore rules name this file, or a folder above it."""
        parent = name.rpartition("/")[0]
        while parent:
            if self._tree.is_ignored(parent, is_folder=True):
                return True
            parent = parent.rpartition("/")[0]
        return self._tree.is_ignored(name, is_folder=False)

    def gap_of_file(self, name: str, status: os.stat_result) -> Gap | None:
        last = name.rpartition("/")[2]
        if last in NEVER_LISTED:
            return Gap.REPOSITORY
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
            return Gap.DISPOSABLE
        if last.startswith(".") and last.endswith(_SWAP_FILE_SUFFIXES):
            return Gap.DISPOSABLE
        if last.endswith(_IGNORED_CACHE_SUFFIXES) and self.is_ignored(name):
            return Gap.DISPOSABLE
        if status.st_size > MAX_FILE_BYTES:
            return Gap.TOO_LARGE
        return None

    def classify_folder(self, name: str, *, in_ignored_folder: bool) -> tuple[Gap | None, bool]:
        """Return why the folder is skipped, if it is, and whether it is ignored."""
        last = name.rpartition("/")[2]
        if last in NEVER_LISTED:
            return Gap.REPOSITORY, False
        if last in _CACHE_FOLDERS or name in self._own_folders:
            return Gap.DISPOSABLE, True
        if last in _DEPENDENCY_FOLDERS or self._holds(name, "pyvenv.cfg"):
            return Gap.BUILD_FOLDER, True
        if not in_ignored_folder and not self._is_ignored_folder(name):
            return None, False
        if last in _IGNORED_CACHE_FOLDERS:
            return Gap.DISPOSABLE, True
        if self._looks_like_build_output(name):
            return Gap.BUILD_FOLDER, True
        if not in_ignored_folder and self._has_too_many_entries(name):
            return Gap.LARGE_FOLDER, True
        return None, True

    def _is_ignored_folder(self, name: str) -> bool:
        if self._tree.is_ignored(name, is_folder=True):
            return True
        # A rule such as `build/*` ignores whatever is in the folder, but not the folder itself.
        return self._tree.is_ignored(f"{name}/~any file~", is_folder=False)

    def _looks_like_build_output(self, name: str) -> bool:
        last = name.rpartition("/")[2]
        if last in _IGNORED_BUILD_FOLDERS or last.endswith(".egg-info"):
            return True
        return self._holds(name, "CACHEDIR.TAG") or self._holds(name, "CMakeCache.txt")

    def _holds(self, folder: str, file: str) -> bool:
        return self._tree.exists(f"{folder}/{file}")

    def _has_too_many_entries(self, name: str) -> bool:
        skipped = NEVER_LISTED | _DEPENDENCY_FOLDERS | _CACHE_FOLDERS
        count = 0
        for _, folders, files in os.walk(os.path.join(self._root, name)):
            folders[:] = [folder for folder in folders if folder not in skipped]
            count += len(folders) + len(files)
            if count > MAX_ENTRIES_OF_IGNORED_FOLDER:
                return True
        return False
