"""Tells running commands which changes are not theirs: the user's saves, edits and undos.

The commands may belong to another process, and to a workspace above or below this one.
"""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from creor.config.home import Home
from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange
from creor.workspace.files import disk
from creor.workspace.files.buffers import shows
from creor.workspace.files.paths import display
from creor.workspace.index.tree_index import file_signature
from creor.workspace.journal.attribution import Attribution
from creor.workspace.journal.database import FILE_NAME
from creor.workspace.journal.entries import EntryTable, SnapshotEntry
from creor.workspace.journal.running_commands import RunningCommand, running_commands
from creor.workspace.journal.saved_versions import save_versions
from creor.workspace.journal.store import Journal, Step, same_bytes

_logger = logging.getLogger(__name__)
_BEFORE_A_SAVE = "before a save that was made while a command ran"


class _Save(NamedTuple):
    path: Path
    text: str | None  # This is None if the editor has not shared the file's text.
    heard_at: int
    is_by_user: bool


class Claims:
    def __init__(self, home: Home, own_journal: Journal) -> None:
        self.saved_for_creor: set[Path] = set()  # The editor is saving these because Creor asked.
        self._home = home
        self._own_journal = own_journal
        # One thread takes the saves in their order, and keeps them off the event loop.
        self._saves = ThreadPoolExecutor(1, thread_name_prefix="claims")
        self._has_had_a_save = False

    def claim_save(self, path: Path, text: str | None) -> None:
        """Note that the editor has just saved `text` in this file. This returns at once."""
        self._has_had_a_save = True
        save = _Save(path, text, time.time_ns(), path not in self.saved_for_creor)
        self._saves.submit(self._claim_save, save)

    def wait_for_saves(self) -> None:
        if self._has_had_a_save:
            self._saves.submit(lambda: None).result()

    def claim_writes(self, changes: ChangeSet, began_at: int) -> None:
        """Note that Creor itself has written these changes, which hold no renames. This blocks."""
        for journal in self._journals_around([change.path for change in changes]):
            try:
                _claim_writes(journal, changes, began_at)
            except CreorError as error:
                _logger.warning("A running command may take an edit for its own. %s", error)

    def close(self) -> None:
        self._saves.shutdown()

    def _claim_save(self, save: _Save) -> None:
        for journal in self._journals_around([save.path]):
            try:
                _claim_save(journal, save)
            except (CreorError, OSError) as error:
                _logger.warning("A running command may take a save for its own. %s", error)

    def _journals_around(self, paths: list[Path]) -> Iterator[Journal]:
        for root in {parent for path in paths for parent in path.parents}:
            folder = self._home.place_of("undo", root)
            if folder == self._own_journal.folder:
                if (folder / FILE_NAME).exists():
                    yield self._own_journal
            elif (folder / FILE_NAME).exists():
                with closing(Journal(folder)) as journal:
                    yield journal


def _claim_writes(journal: Journal, changes: ChangeSet, began_at: int) -> None:
    if not running_commands(journal) and not _command_steps_since(journal, began_at):
        return
    with journal.transaction():
        commands = running_commands(journal)
        mistaken = _command_steps_since(journal, began_at)
        for change in changes:
            before = journal.put(change.before)
            after = journal.put(_with_mode_on_disk(change))
            step = mistaken.get(change.path)
            if step and not same_bytes(step.after, before):
                _hand_back(journal, step, after)
                continue
            for root in _roots_around(change.path, commands):
                name = display(change.path, root)
                table = EntryTable(journal, root)
                known = table.get(name)
                if not _is_followed(table, name, known):
                    continue
                if known is None or known.gap is None:
                    # What the file held before this write is a running command's work.
                    Attribution(journal, root).record(name, known, _entry(before, known))
                table.set(name, _claimed_entry(change.path, after, known))


def _claim_save(journal: Journal, save: _Save) -> None:
    path = save.path
    if not running_commands(journal) and not _command_steps_since(journal, _written_at(save)):
        return
    content, saved_at = _saved_content(save)
    if content is None:
        return
    with journal.transaction():
        version = journal.put(content)
        step = _command_steps_since(journal, saved_at).get(path)
        # A file's time stamp lags a little, so a step from just before the save may be found.
        if step and (saved_at == save.heard_at or same_bytes(step.after, version)):
            save_versions(journal, [(path, step.before)], _BEFORE_A_SAVE)
            _hand_back(journal, step, version)
            return
        commands = running_commands(journal)
        for root in _roots_around(path, commands):
            name = display(path, root)
            table = EntryTable(journal, root)
            known = table.get(name)
            if not _is_followed(table, name, known):
                continue
            if known and not same_bytes(known.version, version):
                # A command may have overwritten that version unseen, before the save.
                save_versions(journal, [(path, known.version)], _BEFORE_A_SAVE)
                for command in commands if save.is_by_user else ():
                    journal.mark(command.turn_id, "saved", [str(path)])
            table.set(name, _claimed_entry(path, version, known))


def _written_at(save: _Save) -> int:
    try:
        return min(save.path.lstat().st_mtime_ns, save.heard_at)
    except OSError:
        return save.heard_at


def _saved_content(save: _Save) -> tuple[Content | None, int]:
    """Return what the editor wrote, and when. A command may have replaced it already."""
    on_disk = None
    with suppress(CreorError, OSError):
        on_disk = disk.read_raw(save.path)
    if save.text is None or (on_disk and shows(save.text, on_disk)):
        return on_disk, _written_at(save)
    # With the file gone its mode is unknown, and a private one can do no harm.
    mode = on_disk.mode if on_disk and on_disk.kind == "file" else 0o600
    return Content(save.text.encode(errors="replace"), mode=mode), save.heard_at


def _command_steps_since(journal: Journal, moment: int) -> dict[Path, Step]:
    """Return each path's first step since then. A claim can come after a command has ended."""
    steps = reversed(journal.steps_recorded_since(moment))
    return {step.path: step for step in steps if step.command and not step.moved_from}


def _hand_back(journal: Journal, step: Step, claimed: str | None) -> None:
    """Leave to the command only what it did after the claimed version was written."""
    if same_bytes(step.after, claimed):
        journal.replace_steps([step], [])
    else:
        journal.replace_steps([step], [step._replace(before=claimed)])


def _roots_around(path: Path, commands: list[RunningCommand]) -> set[Path]:
    return {command.root for command in commands if command.root in path.parents}


def _is_followed(table: EntryTable, name: str, known: SnapshotEntry | None) -> bool:
    """Tell whether the snapshot follows this path, or would once it existed."""
    while known is None and "/" in name:
        name = name.rpartition("/")[0]
        known = table.get(name)
    return known is None or not (known.is_folder and known.gap)


def _claimed_entry(
    path: Path, version: str | None, known: SnapshotEntry | None
) -> SnapshotEntry | None:
    """A file that the snapshot does not store stays so, and only its signature is renewed."""
    if version and known and known.gap:
        with suppress(OSError):
            return known._replace(signature=file_signature(path.lstat()))
    return _entry(version, known)


def _entry(version: str | None, known: SnapshotEntry | None) -> SnapshotEntry | None:
    """Return an entry with no signature, so that the next scan reads the file again."""
    if version is None:
        return None
    if known is None:
        return SnapshotEntry("", 0, version)
    return SnapshotEntry("", known.size, version, priority=known.priority)


def _with_mode_on_disk(change: FileChange) -> Content | None:
    """A new file's mode comes from the umask, so the change itself does not know it."""
    if change.after is None or change.after.mode is not None or change.after.kind == "link":
        return change.after
    try:
        return replace(change.after, mode=change.path.lstat().st_mode & 0o7777)
    except OSError:
        return change.after
