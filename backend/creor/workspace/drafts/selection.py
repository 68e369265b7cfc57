"""Decides which of a draft's changes its review offers, and which it only names."""

import os
from pathlib import Path

from creor.config.draft_places import GIT_HOOKS
from creor.workspace.journal.coverage import Coverage, Gap
from creor.workspace.journal.repositories import Repositories

_TODO_LISTS = ".creor/todos"  # These are Creor's own, and belong to one chat.


class Selection:
    """Offers what undo would cover. It serves one reading of the ignore rules."""

    def __init__(
        self,
        root: Path,
        real_root: Path,
        state_folder: Path,
        repositories: Repositories | None = None,
    ) -> None:
        self.coverage = Coverage(root, state_folder)
        self._real_coverage = Coverage(real_root, state_folder)
        self._root = root
        self._repositories = repositories or Repositories(root)
        # For each folder, this has the reason to skip it, and whether git ignores it.
        self._folders: dict[str, tuple[Gap | None, bool]] = {"": (None, False)}
        # The hooks of a repository that the draft has made have no place among the user's files.
        self.offers_hooks = os.path.isdir(real_root / ".git")
        if self.offers_hooks:
            self._folders[GIT_HOOKS] = (None, False)

    def gap_of_folder(self, name: str) -> Gap | None:
        return self._classify(name)[0]

    def should_enter(self, folder: str) -> bool:
        """A skipped folder is entered only for the files in it that git tracks, or for hooks."""
        gap = self.gap_of_folder(folder)
        if gap is None:
            return True
        if gap is Gap.REPOSITORY:
            return self.offers_hooks and folder == ".git"
        return bool(self._repositories.tracked_inside(self._root / folder))

    def skipped_folder_of(self, name: str) -> str | None:
        """Return the outermost skipped folder around a file, unless git tracks that file."""
        if self.offers_hooks and f"{name}/".startswith(f"{GIT_HOOKS}/"):
            return None
        parts = name.split("/")
        for depth in range(1, len(parts)):
            folder = "/".join(parts[:depth])
            if self.gap_of_folder(folder):
                return None if self._repositories.is_tracked(self._root / name) else folder
        return None

    def is_disposable(self, name: str, status: os.stat_result | None) -> bool:
        """Tell whether a file is a cache or a socket, which nobody would miss."""
        if status is None or self.coverage.gap_of_file(name, status) is not Gap.DISPOSABLE:
            return False
        return not self._repositories.is_tracked(self._root / name)

    def is_ignored(self, name: str) -> bool:
        if name.startswith(GIT_HOOKS) or not self.coverage.is_ignored(name):
            return False
        return not self._repositories.is_tracked(self._root / name)

    def _classify(self, name: str) -> tuple[Gap | None, bool]:
        if name not in self._folders:
            gap, is_ignored = self._classify(name.rpartition("/")[0])
            if gap is None and name == _TODO_LISTS:
                gap = Gap.DISPOSABLE
            elif gap is None:
                # A folder that the draft has deleted can only be judged by the user's own.
                is_there = os.path.isdir(self._root / name)
                coverage = self.coverage if is_there else self._real_coverage
                gap, is_ignored = coverage.classify_folder(name, in_ignored_folder=is_ignored)
            self._folders[name] = (gap, is_ignored)
        return self._folders[name]
