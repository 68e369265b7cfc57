"""A stored copy of the tree, kept current, so that a command's changes can be told and undone."""

import shutil
import stat
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from creor.protocol.base import CreorError
from creor.workspace.files.paths import display
from creor.workspace.index.tree_index import TreeIndex, file_signature
from creor.workspace.journal.attribution import Attribution
from creor.workspace.journal.borrowing import borrow_from_git, release_old_packs
from creor.workspace.journal.capturing import Capturer, Outdated
from creor.workspace.journal.coverage import (
    MAX_ENTRIES,
    Budget,
    Coverage,
    Gap,
    Priority,
    is_cache_name,
)
from creor.workspace.journal.entries import (
    EntryTable,
    SnapshotEntry,
    folder_signature,
)
from creor.workspace.journal.listings import Listings
from creor.workspace.journal.repositories import Repositories
from creor.workspace.journal.running_commands import RunningCommand, running_commands
from creor.workspace.journal.scanning import Found, Scanner
from creor.workspace.journal.store import Journal

_PATHS_IN_ONE_TRANSACTION = 200
_RECOUNT_SECONDS = 600


class WorkspaceTooLarge(CreorError):
    def __init__(self) -> None:
        super().__init__(
            f"The workspace holds more than {MAX_ENTRIES:,} files. Open a smaller folder."
        )


class Snapshot:
    """Its methods block, so call them from a worker thread.

    The entries live in the journal alone. So all processes share them, and a write that fails
    cannot leave this one believing in a copy that was never stored.
    """

    def __init__(self, root: Path, journal: Journal, state_folder: Path, index: TreeIndex) -> None:
        self.root = root
        self.entries = EntryTable(journal, root)
        self.repositories = Repositories(root)
        self.own_commands: set[int] = set()  # These run in this process, and its feed serves them.
        self.progress = "looking at the files"  # This says what a long update is doing.
        self._journal = journal
        self._state_folder = state_folder
        self._lock = threading.Lock()
        self._is_closing = False
        self._index = index
        self._reader = index.new_reader()
        self._too_large_until = 0.0  # Until this time, the tree is not counted again.
        self._scanner: Scanner | None = None  # This is None while a whole scan is due.
        self._listings = Listings()
        self._budget = Budget(0, Counter())
        self._rules_have_changed = False
        self._hard_linked: set[str] = set()  # These can change with no event in their folder.

    def rescan(self) -> None:
        """Look at every path. This finds the changes that send no event, as on a network drive."""
        with self._lock:
            self._index.forget()
            self._update(())
            release_old_packs(self._journal, self.root)

    def update(self, killed: Sequence[RunningCommand] = ()) -> None:
        """Store what has changed, and record it as the work of the commands that are running."""
        with self._lock:
            self._update(killed)

    def close(self) -> None:
        self._is_closing = True
        with self._lock:
            self._index.close()

    def _update(self, killed: Sequence[RunningCommand]) -> None:
        if time.monotonic() < self._too_large_until:
            raise WorkspaceTooLarge
        is_frozen = any(
            command.root == self.root and command.started_at is not None
            for command in running_commands(self._journal)
        )
        scanner = self._scanner
        # If this update fails, the events that it has drained are gone. So a whole scan is due.
        self._scanner = None
        events = self._index.changes(self._reader)
        changed = events or set()
        if any(name.rpartition("/")[2] == ".gitignore" for name in changed):
            self._rules_have_changed = True
        if self._rules_have_changed and not is_frozen:
            self._rules_have_changed = False
            scanner = None
        newly_tracked = set() if is_frozen else self._newly_tracked()
        tops = self._tops_of(changed | newly_tracked | self._hard_linked, newly_tracked)
        if scanner is None or events is None:
            coverage = Coverage(self.root, self._state_folder, self._index)
            scanner = Scanner(self.root, coverage, self.repositories, self._index)
            if not is_frozen and self.entries.is_empty():
                for count in scanner.count_entries():
                    self._check_entry_count(count)
                self.progress = "asking git about the files"
                borrow_from_git(self._journal, self.root)
            self._budget = self._new_budget()
            tops = {"": False}
        self.progress = "looking at the files"
        with self._index.walking_alone() if "" in tops else nullcontext():
            gone, outdated = self._compare(scanner, tops, is_frozen=is_frozen)
        if events is None:
            # The whole scan has found all else, so this only records changes in skipped folders.
            self._tops_of(scanner.listings.changed_since(self._listings), newly_tracked)
            self._listings = scanner.listings
        self._write(scanner, gone, sorted(outdated), killed)
        self._scanner = scanner

    def _newly_tracked(self) -> set[str]:
        paths = self.repositories.newly_tracked()
        return {display(path, self.root) for path in paths if path.is_relative_to(self.root)}

    def _new_budget(self) -> Budget:
        """The snapshot may take half of the journal's quota, and half of the disk's free space."""
        used = self.entries.stored_bytes()
        free = shutil.disk_usage(self._journal.folder).free
        return Budget(min(self._journal.quota_bytes, used.total() + free) // 2, used)

    def _tops_of(self, changed: set[str], newly_tracked: set[str]) -> dict[str, bool]:
        """Return the paths to walk from, each with whether it lies in an ignored folder."""
        tops: dict[str, bool] = {}
        changed_inside: dict[str, Gap] = {}
        folders: dict[str, SnapshotEntry | None] = {}
        for name in sorted(changed):
            parts = name.split("/")
            in_ignored_folder = False
            for depth in range(1, len(parts) + 1):
                folder = "/".join(parts[:depth])
                if folder in tops:
                    break
                if folder != name and folder not in folders:
                    folders[folder] = self.entries.peek(folder)
                entry = folders.get(folder)
                if folder == name or entry is None or not entry.is_folder:
                    tops[folder] = in_ignored_folder
                    break
                if entry.gap:
                    # A tracked file is covered even inside a skipped folder.
                    if name in newly_tracked or self.entries.peek(name):
                        tops[folder] = in_ignored_folder
                    elif not any(map(is_cache_name, parts[depth:])):
                        changed_inside[folder] = entry.gap
                    break
                in_ignored_folder = entry.priority is Priority.IGNORED_FOLDER
        self._record_changes_inside(changed_inside)
        return tops

    def _record_changes_inside(self, skipped_folders: dict[str, Gap]) -> None:
        for folder, gap in skipped_folders.items():
            if self.own_commands and gap in (Gap.BUILD_FOLDER, Gap.LARGE_FOLDER):
                with self._journal.transaction():
                    attribution = Attribution(self._journal, self.root)
                    attribution.record_change_inside(folder, gap, self.own_commands)

    def _compare(
        self, scanner: Scanner, tops: dict[str, bool], *, is_frozen: bool
    ) -> tuple[list[str], list[Outdated]]:
        """Return the known paths that are gone, and the paths that are new or have changed."""
        gone = []
        outdated = []
        for top, in_ignored_folder in tops.items():
            known = self.entries.known_at(top)
            walk = scanner.walk(
                top, in_ignored_folder=in_ignored_folder, known=known, is_frozen=is_frozen
            )
            for found in walk:
                self._check_entry_count(scanner.entry_count)
                if self._is_outdated(found, known.pop(found.name)):
                    outdated.append(Outdated.of(found, scanner))
            for name, entry in known.unmet().items():
                still_there = scanner.find_again(name) if is_frozen else None
                if still_there is None:
                    gone.append(name)
                elif self._is_outdated(still_there, entry):
                    outdated.append(Outdated.of(still_there, scanner))
        return gone, outdated

    def _check_entry_count(self, count: int) -> None:
        """Show how far a walk has come, and end it if the tree is too large."""
        self._stop_if_closing()
        self.progress = f"{count:,} files are found"
        if count > MAX_ENTRIES:
            self._too_large_until = time.monotonic() + _RECOUNT_SECONDS
            self._index.forget()
            raise WorkspaceTooLarge

    def _is_outdated(self, found: Found, entry: SnapshotEntry | None) -> bool:
        status = found.status
        if stat.S_ISDIR(status.st_mode):
            return (
                entry is None
                or entry.signature != folder_signature(status, found.folder_gap)
                or entry.gap != found.folder_gap
                or found.in_ignored_folder != (entry.priority is Priority.IGNORED_FOLDER)
            )
        if status.st_nlink > 1:
            self._hard_linked.add(found.name)
        if entry is None or entry.signature != file_signature(status):
            return True
        return entry.gap is Gap.NO_SPACE and self._budget.has_room(entry.priority, status.st_size)

    def _write(
        self,
        scanner: Scanner,
        gone: list[str],
        outdated: list[Outdated],
        killed: Sequence[RunningCommand],
    ) -> None:
        """Deletions come first, since they make room. Other processes get in between batches."""
        capturer = Capturer(self.root, self._journal, scanner, self._budget)
        work: list[str | Outdated] = [*gone, *outdated]
        for start in range(0, len(work), _PATHS_IN_ONE_TRANSACTION):
            self._stop_if_closing()
            with self._journal.transaction():
                attribution = Attribution(self._journal, self.root)
                for command in killed:
                    attribution.treat_as_killed(command)
                batch = work[start : start + _PATHS_IN_ONE_TRANSACTION]
                self.progress = f"{start:,} of {len(work):,} files are copied"
                if attribution.has_commands:  # This asks git once, and not for each file.
                    names = [item.name if isinstance(item, Outdated) else item for item in batch]
                    self.entries.copy_from_git(names)
                for item in batch:
                    if isinstance(item, Outdated):
                        capturer.capture(item, attribution)
                    else:
                        capturer.forget(item, attribution)

    def _stop_if_closing(self) -> None:
        if self._is_closing:
            raise CreorError("Creor is shutting down.")
