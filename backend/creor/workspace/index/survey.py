"""Finds the paths of a tree that the sandbox must treat unlike the folder around them."""

import os
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from creor.gate.paths import ANY_NAME, FileAccess, PathJudge
from creor.workspace.files.tree import TOOL_FOLDERS
from creor.workspace.index.quiet_folders import QuietFolders
from creor.workspace.index.tree_index import TreeIndex, settling_nanoseconds

_GIT_BULK = re.compile(r"/\.git/(?:.*/)?(?:objects|refs|logs|lfs|rr-cache)$")


class Guard(NamedTuple):
    """What the rules let a command do with a path."""

    access: FileAccess
    is_free_to_read: bool
    link: str | None = None  # This is the target of a protected link, which no mount can cover.


@dataclass(frozen=True)
class _Listing:
    """One folder's entries, which are reused for as long as the folder keeps its stamp."""

    stamp: tuple[int, int] | None
    guards: dict[str, Guard]  # These are the subfolders, and the files that had to be judged.
    unusual: list[str]  # These entries have another guard than the folder itself.
    folders: list[str]


class Survey:
    """Serves one set of rules. After the first time, it costs at most a `stat` for each folder."""

    def __init__(self, judge: PathJudge, index: TreeIndex | None = None) -> None:
        self._judge = judge
        self._listings: dict[str, _Listing] = {}
        self._quiet = QuietFolders(index)
        self._lock = threading.Lock()

    def guards(self, top: Path) -> dict[Path, Guard]:
        """Return the guard of `top`, and of each path below it that differs from its folder's."""
        with self._lock:
            self._quiet.catch_up()
            return {Path(path): guard for path, guard in self._walk(top.as_posix())}

    def guard_of(self, path: Path) -> Guard:
        return self._guard(path.as_posix(), is_folder=os.path.isdir(path))

    def _walk(self, top: str) -> Iterator[tuple[str, Guard]]:
        folders = [(top, self._guard(top, is_folder=True))]
        yield folders[0]
        while folders:
            folder, around = folders.pop()
            listing = self._list(folder, around)
            for path in listing.unusual:
                yield path, listing.guards[path]
            for path in listing.folders:
                folders.append((path, listing.guards[path]))

    def _list(self, folder: str, around: Guard) -> _Listing:
        old = self._listings.get(folder) or _Listing(None, {}, [], [])
        if folder in self._quiet.folders:
            return old
        is_watched = self._quiet.is_watched(folder)  # This comes first, so that nothing is missed.
        try:
            status = os.lstat(folder)
            if old.stamp == (status.st_ino, status.st_ctime_ns):
                if is_watched:
                    self._quiet.add(folder, status)
                return old
            is_settled = time.time_ns() - status.st_ctime_ns > settling_nanoseconds(status)
            entries = list(os.scandir(folder))
        except OSError:
            return _Listing(None, {}, [], [])
        new = _Listing((status.st_ino, status.st_ctime_ns) if is_settled else None, {}, [], [])
        were_folders = set(old.folders)
        singled_out = self._judge.singled_out(folder, [entry.name for entry in entries])
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if not is_folder and entry.name not in singled_out:
                continue
            path = entry.path
            guard = old.guards.get(path) if is_folder == (path in were_folders) else None
            guard = (guard or self._guard(path, is_folder=is_folder))._replace(link=None)
            new.guards[path] = guard
            if guard != around and not entry.is_symlink():
                new.unusual.append(path)
            elif guard != around and guard.access == "protected":
                new.guards[path] = guard._replace(link=os.readlink(path))
                new.unusual.append(path)
            if is_folder and self._is_worth_entering(entry):
                new.folders.append(path)
        self._listings[folder] = new
        if is_watched:
            self._quiet.add(folder, status)
        return new

    def _is_worth_entering(self, entry: os.DirEntry[str]) -> bool:
        if entry.name in TOOL_FOLDERS:
            return any(entry.name in (rule.pattern or "") for rule in self._judge.patterns)
        if _GIT_BULK.search(self._judge.with_usual_git_folder(entry.path)):
            return False
        return not self._judge.is_out_of_reach(entry.path)

    def _guard(self, path: str, *, is_folder: bool) -> Guard:
        return Guard(*self._judge.access(f"{path}/{ANY_NAME}" if is_folder else path))


class SharedSurveys:
    """Lends one survey to a project's sessions and language servers while their rules agree."""

    def __init__(self, index: TreeIndex | None = None) -> None:
        self._index = index
        self._latest: tuple[PathJudge, Survey] | None = None

    def survey_for(self, judge: PathJudge) -> Survey:
        latest = self._latest  # Another thread may replace this meanwhile.
        if latest is None or latest[0].basis != judge.basis:
            latest = (judge, Survey(judge, self._index))
            self._latest = latest
        return latest[1]
