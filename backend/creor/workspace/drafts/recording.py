"""Records a draft's edits and commands in a journal of its own, without copying the whole tree."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from creor.protocol.changes import Content
from creor.util.links import real_path
from creor.workspace.drafts.files import DraftFiles
from creor.workspace.files.paths import display
from creor.workspace.index.tree_index import TreeIndex
from creor.workspace.journal.capturing import Outdated
from creor.workspace.journal.entries import SnapshotEntry
from creor.workspace.journal.recorder import Recorder
from creor.workspace.journal.running_commands import RunningCommand
from creor.workspace.journal.scanning import Found, Scanner
from creor.workspace.journal.snapshot import Snapshot
from creor.workspace.journal.store import Journal, JournalTurn, Step


class DraftSnapshot(Snapshot):
    """Holds only the files that the draft has written. Each one starts out as its base."""

    def __init__(
        self, files: DraftFiles, journal: Journal, state_folder: Path, index: TreeIndex
    ) -> None:
        super().__init__(files.tree.root, journal, state_folder, index)
        self.repositories = files.repositories
        self._files = files
        files.on_first_write = self._start_from

    def _start_from(self, bases: Mapping[str, Content | None]) -> None:
        with self._journal.transaction():
            for name, base in bases.items():
                entry = SnapshotEntry("", len(base.data), self._journal.put(base)) if base else None
                self.entries.set(name, entry)

    def _update(self, killed: Sequence[RunningCommand]) -> None:
        written = self._files.scan()
        coverage = written.selection.coverage
        scanner = Scanner(self.root, coverage, self.repositories, self._index)
        known = self.entries.at_and_below("")
        gone = []
        outdated = []
        names = written.offered | known.keys()
        folders = {name.rpartition("/")[0] for name in names}
        behind_links = {name for name in folders if real_path(self.root / name) != self.root / name}
        for name in names:
            is_behind_link = name.rpartition("/")[0] in behind_links
            status = None if is_behind_link else scanner.status_of(name)
            if status is None:
                if name in known:
                    gone.append(name)
            elif self._is_outdated(found := Found(name, status, False), known.get(name)):
                outdated.append(Outdated.of(found, scanner))
        if gone or outdated:
            self._budget = self._new_budget()
            self._write(scanner, gone, sorted(outdated), killed)


class DraftRecorder(Recorder):
    def __init__(
        self,
        files: DraftFiles,
        journal: Journal,
        *,
        real_journal: Journal,
        state_folder: Path,
        index: TreeIndex,
    ) -> None:
        super().__init__(files.tree.root, journal, state_folder)
        self.snapshot = DraftSnapshot(files, journal, state_folder, index)
        self._files = files
        self._real_journal = real_journal

    def record_edit(self, turn: JournalTurn, steps: list[Step]) -> None:
        """An approved edit outside the workspace is real, so the workspace's own undo gets it."""
        contents_before: dict[str, Content | None] = {}
        outside = []
        for step in steps:
            parts = step.without_rename()
            for part in parts:
                if part.path.is_relative_to(self._root):
                    name = display(part.path, self._root)
                    contents_before.setdefault(name, self._journal.get(part.before))
            if not any(part.path.is_relative_to(self._root) for part in parts):
                outside.append(step)
        self._files.note_edits(contents_before)
        super().record_edit(turn, [step for step in steps if step not in outside])
        if outside:
            changes = list(map(self._journal.change_of, outside))
            with self._real_journal.transaction():
                self._real_journal.record(turn, self._real_journal.steps_for(changes))

    def close(self) -> None:
        super().close()
        self._real_journal.close()
