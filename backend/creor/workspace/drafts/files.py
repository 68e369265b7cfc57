"""Finds what a draft has changed, and against which version of each file."""

import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange
from creor.sandbox.git import read_from_git
from creor.util.links import real_path
from creor.workspace.drafts.bases import Bases
from creor.workspace.drafts.selection import Selection
from creor.workspace.drafts.store import StoredDraft
from creor.workspace.drafts.trees import DraftTree, UnknownOriginal
from creor.workspace.files import disk
from creor.workspace.journal.coverage import Gap
from creor.workspace.journal.repositories import Repositories

MAX_FILES = 10_000
MAX_BYTES = 256 * 2**20
_BASES_IN_ONE_TRANSACTION = 200


@dataclass
class WrittenNames:
    """The outcome of one look at a draft."""

    selection: Selection
    offered: set[str] = field(default_factory=set)  # Each of these has a base.
    skipped: dict[str, Gap] = field(default_factory=dict)  # The draft may have changed these.


class DraftFiles:
    """Its methods block, so call them from a worker thread."""

    def __init__(self, stored: StoredDraft, tree: DraftTree, state_folder: Path) -> None:
        self.tree = tree
        self.bases = Bases(stored)
        self.repositories = Repositories(tree.root)
        # This is called once for each name, when the draft is first seen to have written it.
        self.on_first_write: Callable[[Mapping[str, Content | None]], None] = lambda _: None
        self._stored = stored
        self._state_folder = state_folder

    def scan(self) -> WrittenNames:
        """Find the written names, and note their bases while those can still be known."""
        tree = self.tree
        selection = Selection(tree.root, tree.real_root, self._state_folder, self.repositories)
        written = WrittenNames(selection)
        with_base = self.bases.names()
        candidates = set(tree.written(selection.should_enter))
        if not tree.shows_users_saves:
            # A file that came after the copy was made leaves no trace when the draft deletes it.
            candidates |= with_base
        for name in candidates:
            self._sort_in(name, written)
        # An edit gives a base to a file in a skipped folder too, and so puts it in the review.
        written.offered |= {name for name in with_base if selection.skipped_folder_of(name)}
        new_names = sorted(written.offered - with_base)
        for start in range(0, len(new_names), _BASES_IN_ONE_TRANSACTION):
            names = new_names[start : start + _BASES_IN_ONE_TRANSACTION]
            self._add_bases({name: self._original(name) for name in names})
        return written

    def note_edits(self, contents_before: Mapping[str, Content | None]) -> None:
        """Note the bases of files that a tool has just written."""
        with_base = self.bases.names()
        bases = {}
        for name, before in contents_before.items():
            if name not in with_base:
                try:
                    bases[name] = self.tree.original(name)
                except UnknownOriginal:
                    bases[name] = before
        self._add_bases(bases)

    def forget_unwritten(self, written: WrittenNames) -> None:
        """A file that the draft made and deleted again is the user's alone once more."""
        self.bases.forget(self.bases.names() - written.offered - written.skipped.keys())

    def changes(self, written: WrittenNames) -> ChangeSet:
        """Return each change from its base to the draft's version, at the draft's paths."""
        changes = []
        total_bytes = 0
        for name in sorted(written.offered):
            path = self.tree.root / name
            base = self.bases.get(name)
            try:
                change = FileChange(path, base, disk.read_raw(path))
            except (CreorError, OSError):
                written.skipped[name] = Gap.UNREADABLE
                continue
            if not change.alters or _is_made_by_its_files(change, self.tree.real_root / name):
                continue
            changes.append(change)
            total_bytes += sum(len(side.data) for side in (change.before, change.after) if side)
            if len(changes) > MAX_FILES or total_bytes > MAX_BYTES:
                raise CreorError(
                    f"The draft changes more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB, "
                    "which is too much to review. Have the agent delete or ignore what is not "
                    "needed, or copy your files out in a terminal: `creor drafts shell`."
                )
        return changes

    def _sort_in(self, name: str, written: WrittenNames) -> None:
        selection = written.selection
        if selection.skipped_folder_of(name):
            return
        own_status = _status(self.tree.root / name)
        real_status = _status(self.tree.real_root / name)
        status = own_status or real_status
        is_folder = status is not None and stat.S_ISDIR(status.st_mode)
        sizes = [each.st_size for each in (own_status, real_status) if each]
        if is_folder and (gap := selection.gap_of_folder(name)):
            written.skipped[name] = gap
        elif name.rpartition("/")[2] == ".git":
            written.skipped[name] = Gap.REPOSITORY
        elif max(sizes, default=0) > disk.MAX_EDIT_BYTES:
            written.skipped[name] = Gap.TOO_LARGE
        elif is_folder or not selection.is_disposable(name, status):
            written.offered.add(name)

    def _add_bases(self, bases: Mapping[str, Content | None]) -> None:
        if added := self.bases.add(bases):
            self.on_first_write({name: bases[name] for name in added})

    def _original(self, name: str) -> Content | None:
        try:
            return self.tree.original(name)
        except (UnknownOriginal, CreorError, OSError):
            return self._committed_version(name)

    def _committed_version(self, name: str) -> Content | None:
        """Return an older version that both sides stem from, which serves a merge as well.

        Without one the file counts as new in the draft, so that applying it is a conflict.
        """
        git_start = self._stored.load().git_start
        status = _status(self.tree.real_root / name)
        if not (git_start and git_start[1] and status and stat.S_ISREG(status.st_mode)):
            return None
        root = self.tree.root
        with suppress(CreorError, OSError):
            data = read_from_git(root, root, "cat-file", "blob", f"{git_start[1]}:./{name}")
            return Content(data, mode=stat.S_IMODE(status.st_mode))
        return None


def _is_made_by_its_files(change: FileChange, users_path: Path) -> bool:
    """A new folder is a change of its own if it is empty, or if a link makes it seem to exist."""
    is_new_folder = change.before is None and not change.is_reviewable
    if not is_new_folder or real_path(users_path.parent) != users_path.parent:
        return False
    return any(change.path.iterdir())


def _status(path: Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
