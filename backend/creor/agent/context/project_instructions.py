"""Finds the instructions that a project keeps for agents, in AGENTS.md and files like it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from creor.addons.documents import InstructionReader, entries
from creor.addons.imports import read_with_imports
from creor.agent.state.turn import Turn
from creor.protocol.base import CreorError, describe_error
from creor.protocol.events import Notice
from creor.sessions.records import Pin
from creor.util.links import real_path
from creor.util.repository import repository_top
from creor.workspace.files.tree import TOOL_FOLDERS

MAX_FILES = 100
_PIN_PREFIX = "rules:"  # The key of a file's pin is this, followed by the file's path.


class ProjectInstructions:
    """Each turn reads the files afresh. A subfolder's come when the work first reaches it."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._root = turn.project.root
        self._repository_top = repository_top(self._root) or self._root
        self._visited: set[Path] = set()

    def changes_at_start(self) -> list[Pin | Notice]:
        """Return what is new, changed or gone since the model was last told. This blocks."""
        pinned = [
            Path(key.removeprefix(_PIN_PREFIX))
            for key in self._turn.transcript.conversation.pins
            if key.startswith(_PIN_PREFIX)
        ]
        user_files = entries(self._turn.project.home.config, "agents.md", "creor.md")
        found = user_files + self._visit([self._root, *(path.parent for path in pinned)])
        paths = dict.fromkeys(found + pinned)
        return list(self._changes(paths, existing=set(found), user_files=set(user_files)))

    def has_unvisited(self, folders: Iterable[Path]) -> bool:
        return any(
            folder not in self._visited and folder.is_relative_to(self._root) for folder in folders
        )

    def changes_in(self, folders: Iterable[Path]) -> list[Pin | Notice]:
        """Return the instructions that apply to these folders and are new. This blocks."""
        found = self._visit(sorted(folders))
        return list(self._changes(found, existing=set(found), user_files=set()))

    def _reader(self) -> InstructionReader:
        return InstructionReader(self._turn.project.workspace, self._turn.permissions.gate)

    def _visit(self, folders: Iterable[Path]) -> list[Path]:
        """Return the files in these folders and those above them, outermost first, each once."""
        found: list[Path] = []
        for start in folders:
            for folder in reversed([start, *start.parents]):
                if folder in self._visited or not folder.is_relative_to(self._repository_top):
                    continue
                self._visited.add(folder)
                parts = folder.relative_to(self._repository_top).parts
                is_in_a_dependency = not TOOL_FOLDERS.isdisjoint(parts)
                if not is_in_a_dependency:
                    found += _instruction_files_in(folder, self._reader())
        return found

    def _changes(
        self, paths: Iterable[Path], *, existing: set[Path], user_files: set[Path]
    ) -> Iterator[Pin | Notice]:
        """Yield a pin for each path whose text is not what the model knows, and any warnings."""
        workspace = self._turn.project.workspace
        reader = self._reader()
        already_read: set[Path] = set()  # Two names may be links to one file.
        for path in paths:
            if len(already_read) == MAX_FILES:
                yield Notice(text=f"The model gets only the first {MAX_FILES} files of rules.")
                return
            name = workspace.display(path)
            text = ""
            try:
                if path in existing and real_path(path) not in already_read:
                    already_read.add(real_path(path))
                    text, problems = read_with_imports(path, reader, is_users=path in user_files)
                    yield from (Notice(text=problem) for problem in problems)
            except (CreorError, OSError) as error:
                yield Notice(text=f"The model does not get {name}. {describe_error(error)}")
            if pin := self._pin_if_changed(path, name, text):
                yield pin

    def _pin_if_changed(self, path: Path, name: str, text: str) -> Pin | None:
        key = f"{_PIN_PREFIX}{path}"
        if text:
            heading = f"Instructions from {name}"
            if self._is_for_a_subfolder(path):
                heading += f", for work in {name.rpartition('/')[0]}/"
            text = self._turn.redact(f"{heading}:\n{text}")
        if text == self._turn.transcript.conversation.pins.get(key, ""):
            return None
        if not text:
            return Pin(key=key, text=f"The instructions in {name} no longer apply.", is_end=True)
        return Pin(key=key, text=text, is_end=False)

    def _is_for_a_subfolder(self, path: Path) -> bool:
        if path.parent == self._root or not path.is_relative_to(self._root):
            return False
        return {".creor", ".github"}.isdisjoint(path.relative_to(self._root).parts)


def _instruction_files_in(folder: Path, reader: InstructionReader) -> list[Path]:
    """Return the folder's files for Creor. Only if it has none, return another agent's file."""
    rules_folder = folder / ".creor/rules"
    located = reader.locate(rules_folder)
    in_rules_folder = [rules_folder / path.relative_to(located) for path in located.rglob("*")]
    rule_files = sorted(path for path in in_rules_folder if path.suffix.lower() in (".md", ".mdc"))
    if own_files := reader.entries(folder, "agents.md", "creor.md") + rule_files:
        return own_files
    if claude_files := reader.entries(folder, "claude.md"):
        return claude_files
    return reader.entries(folder / ".github", "copilot-instructions.md")
