"""The workspace's regular files that are not ignored, and what has changed among them."""

import os
import stat
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from creor.workspace.files.tree import GIT_EXCLUDES, Tree, sets_ignore_rules
from creor.workspace.index.tree_index import TreeIndex, file_signature, signature_at
from creor.workspace.index.watcher import TreeWatcher

MAX_ENTRIES = 250_000
Change = Literal["created", "changed", "deleted"]


class Follower:
    """One reader's place in the stream of changes."""

    def __init__(self, folders: set[str]) -> None:
        # For each changed name, this says whether the file existed when the reader last asked.
        self.existed: dict[str, bool] = {}
        self.folders = folders  # These are the folders as the reader last knew them.


class Inventory:
    """Nothing is read or watched before the first call. Call it from a worker thread."""

    def __init__(
        self,
        root: Path,
        skip: Path,
        index: TreeIndex | None = None,
        *,
        inotify: bool = sys.platform == "linux",
    ) -> None:
        self.root = root
        self._skip = skip
        self._index = index or TreeIndex(str(root))
        self._reader = self._index.new_reader()
        self._uses_inotify = inotify
        self._lock = threading.Lock()
        self._watcher: TreeWatcher | None = None  # This stands in where there is no inotify.
        self._tree = Tree(root, skip, may_exist=self._index.may_exist)
        self._files: dict[str, str] = {}
        self._folders = {""}
        self._followers: set[Follower] = set()
        self._closed = False
        self._was_cut_short = False
        self._excludes_signature: str | None = None

    @property
    def is_complete(self) -> bool:
        """Tell whether the last call saw all files, and the kernel reports changes as they come."""
        is_live = self._uses_inotify and self._index.is_watching
        return is_live and not (self._was_cut_short or self._closed)

    def files(self) -> dict[str, str]:
        """Return each file's name from the root, with a stamp that changes with the file."""
        with self._lock:
            self._catch_up()
            return dict(self._files)

    def count(self, prefix: str = "") -> int:
        """Return the number of files whose names start with `prefix`."""
        with self._lock:
            self._catch_up()
            if not prefix:
                return len(self._files)
            return sum(name.startswith(prefix) for name in self._files)

    def follow(self) -> Follower:
        with self._lock:
            self._catch_up()
            follower = Follower(set(self._folders))
            self._followers.add(follower)
            return follower

    def unfollow(self, follower: Follower) -> None:
        self._followers = self._followers - {follower}

    def changes(self, follower: Follower, hints: Iterable[str] = ()) -> dict[str, Change]:
        """Return what has changed since the follower last asked.

        `hints` names files that may have changed so recently that no event has come yet.
        """
        with self._lock:
            self._catch_up(hints)
            changes: dict[str, Change] = {}
            for name, existed in follower.existed.items():
                if name not in self._files:
                    changes[name] = "deleted"
                elif existed:
                    changes[name] = "changed"
                else:
                    changes[name] = "created"
            follower.existed = {}
            return changes

    def changes_with_folders(self, follower: Follower, hints: Iterable[str]) -> dict[str, Change]:
        files = self.changes(follower, hints)
        if set(files.values()) <= {"changed"}:
            return files
        with self._lock:
            old = follower.folders
            follower.folders = set(self._folders)
        folders: dict[str, Change] = dict.fromkeys(sorted(old - follower.folders), "deleted")
        folders.update(dict.fromkeys(sorted(follower.folders - old), "created"))
        return folders | files

    def close(self) -> None:
        self._closed = True
        with self._lock:
            self._index.close()
            if self._watcher:
                self._watcher.close()

    def _catch_up(self, hints: Iterable[str] = ()) -> None:
        if self._closed:
            return
        names = self._changed_names()
        have_excludes_changed = self._have_excludes_changed()
        if names is None or have_excludes_changed or any(map(sets_ignore_rules, names)):
            self._tree = Tree(self.root, self._skip, may_exist=self._index.may_exist)
            self._was_cut_short = False
            with self._index.walking_alone():
                self._scan("")
        reported = names or set()
        for name in sorted({*reported, *hints}):
            if name.rpartition("/")[0] in self._folders:
                self._look(name, is_certain=name in reported)

    def _have_excludes_changed(self) -> bool:
        """Nothing in `.git` is watched, so its file of ignore rules is looked at each time."""
        previous = self._excludes_signature
        self._excludes_signature = signature_at(f"{self.root}/{GIT_EXCLUDES}")
        return self._excludes_signature != previous

    def _changed_names(self) -> set[str] | None:
        names = self._index.changes(self._reader)
        if self._uses_inotify:
            return names
        if self._watcher is None:
            self._watcher = TreeWatcher(str(self.root))
            return None
        return self._watcher.drain()

    def _look(self, name: str, *, is_certain: bool) -> None:
        """Update one path. After an event it counts as changed even if its stamp is the same."""
        try:
            status = os.lstat(os.path.join(self.root, name))
        except OSError:
            status = None
        is_folder = bool(status and stat.S_ISDIR(status.st_mode))
        if status and self._tree.is_ignored(name, is_folder=is_folder):
            status = None
            is_folder = False
        stamp = file_signature(status) if status and stat.S_ISREG(status.st_mode) else None
        if stamp != self._files.get(name) or (stamp and is_certain):
            self._set(name, stamp)
        if is_folder or name in self._folders:
            self._tree.forget_rules_in(name)
            self._scan(name, exists=is_folder)

    def _scan(self, folder: str, *, exists: bool = True) -> None:
        prefix = f"{folder}/" if folder else ""
        found: dict[str, str] = {}
        pending = [folder] if exists else []
        folders = set(pending)
        while pending and len(found) + len(folders) < MAX_ENTRIES:
            if self._closed:
                return
            parent = pending.pop()
            listing = self._index.listing(parent)
            found |= self._tree.unignored_files(parent, listing.files)
            for name in listing.folders:
                if not self._tree.is_ignored(name, is_folder=True):
                    folders.add(name)
                    pending.append(name)
        if pending:
            self._was_cut_short = True
        if folder in self._folders:
            gone = [name for name in self._files if name.startswith(prefix) and name not in found]
            for name in gone:
                self._set(name, None)
            self._folders = {name for name in self._folders if not f"{name}/".startswith(prefix)}
        self._folders |= folders
        if not (self._files or self._followers):
            self._files = found
            return
        for name, stamp in found.items():
            if stamp != self._files.get(name):
                self._set(name, stamp)

    def _set(self, name: str, stamp: str | None) -> None:
        for follower in self._followers:
            follower.existed.setdefault(name, name in self._files)
        if stamp:
            self._files[name] = stamp
        else:
            del self._files[name]
