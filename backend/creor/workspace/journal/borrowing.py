"""Fills the snapshot with references to git's objects, so that a fresh checkout is not copied."""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError
from creor.util.bulk_reading import turn_to_read
from creor.workspace.index.tree_index import file_signature, settling_nanoseconds
from creor.workspace.journal.coverage import MAX_FILE_BYTES, priority_of
from creor.workspace.journal.entries import EntryTable, SnapshotEntry
from creor.workspace.journal.git_copies import MARK, GitCopies, clean_files
from creor.workspace.journal.running_commands import running_commands
from creor.workspace.journal.store import Journal

MIN_FILES = 300  # Fewer files are copied as quickly as git can be asked about them.
_ROWS_IN_ONE_TRANSACTION = 5_000


def borrow_from_git(journal: Journal, root: Path) -> None:
    """Give an entry to each clean tracked file that has none yet.

    If that cannot be done, as when the state folder is on another disk, the scan copies the files.
    """
    with suppress(CreorError, OSError):
        began_at = time.time_ns()
        ids = clean_files(root)
        if len(ids) < MIN_FILES:
            return
        entries = EntryTable(journal, root)
        copies = GitCopies(journal.folder)
        with (
            copies.linking(root, lambda: entries.borrowed_ids() | set(ids.values())) as sizes,
            turn_to_read(len(ids)),
        ):
            names = list(ids)
            for start in range(0, len(names), _ROWS_IN_ONE_TRANSACTION):
                batch = {}
                for name in names[start : start + _ROWS_IN_ONE_TRANSACTION]:
                    size = sizes.get(ids[name])
                    if entry := _entry_for(root, name, ids[name], size=size, asked_at=began_at):
                        batch[name] = entry
                with journal.transaction():
                    if any(command.started_at for command in running_commands(journal)):
                        return  # A file that has no entry now may be that command's work.
                    entries.add_missing(batch)


def release_old_packs(journal: Journal, root: Path) -> None:
    """After a `git gc`, link the new packs, so that the old ones can leave the disk."""
    copies = GitCopies(journal.folder)
    with suppress(CreorError, OSError):
        if copies.has_outlived_a_pack():
            with suppress(CreorError), copies.linking(root, EntryTable(journal, root).borrowed_ids):
                pass
            copies.keep_what_is_left()


def _entry_for(
    root: Path, name: str, object_id: str, *, size: int | None, asked_at: int
) -> SnapshotEntry | None:
    """Return None unless the file holds the very bytes of the object."""
    try:
        status = os.lstat(f"{root}/{name}")
    except OSError:
        return None
    # A file whose line ends git converts has another size than its object.
    if not stat.S_ISREG(status.st_mode) or status.st_size != size or size > MAX_FILE_BYTES:
        return None
    if status.st_ctime_ns > asked_at - settling_nanoseconds(status):
        return None  # It may have changed since git looked at it.
    version = f"file:{stat.S_IMODE(status.st_mode):o}{MARK}{object_id}"
    priority = priority_of(name, size, in_ignored_folder=False)
    return SnapshotEntry(file_signature(status), 0, version, None, priority)
