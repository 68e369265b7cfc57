"""The instructions that a project keeps for agents: AGENTS.md and its kin."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from creor.addons.documents import Reader, entries
from creor.agent.state.turn import Turn
from creor.protocol.base import CreorError, describe_error
from creor.protocol.events import Notice
from creor.sessions.records import Pin
from creor.util.links import real
from creor.util.repository import repository_top
from creor.workspace.files.tree import TOOL_FOLDERS

MAX_FILES = 100
_KEY = "rules:"
_GONE = "The instructions in {} no longer apply."


class ProjectRules:
    """Each turn looks afresh. Those of a subfolder come when the work first reaches it."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._root = turn, turn.project.root
        self._looked: set[Path] = set()
        self._top = repository_top(self._root) or self._root

    def at_start(self) -> list[Pin | Notice]:
        """What is new, changed or gone since the model was told. It blocks."""
        keys = [key for key in self._turn.log.conversation.pins if key.startswith(_KEY)]
        told = [Path(key.removeprefix(_KEY)) for key in keys]
        own = entries(self._turn.project.home.config, "agents.md", "creor.md")
        found = own + self._files_for([self._root, *(path.parent for path in told)])
        return list(self._news(dict.fromkeys(found + told), set(found), set(own)))

    def has_unseen(self, folders: Iterable[Path]) -> bool:
        return any(f not in self._looked and f.is_relative_to(self._root) for f in folders)

    def reached(self, folders: Iterable[Path]) -> list[Pin | Notice]:
        """It blocks."""
        found = self._files_for(sorted(folders))
        return list(self._news(found, set(found), set()))

    def _files_for(self, folders: Iterable[Path]) -> list[Path]:
        found: list[Path] = []
        for start in folders:
            for folder in reversed([start, *start.parents]):
                if folder in self._looked or not folder.is_relative_to(self._top):
                    continue
                self._looked.add(folder)
                if not TOOL_FOLDERS & {*folder.relative_to(self._top).parts}:  # not a dependency's
                    found += _files_in(folder)
        return found

    def _news(
        self, paths: Iterable[Path], present: set[Path], own: set[Path]
    ) -> Iterator[Pin | Notice]:
        turn, read = self._turn, set[Path]()
        reader = Reader(turn.project.workspace, turn.permissions.gate)
        for path in paths:
            if len(read) == MAX_FILES:
                yield Notice(text=f"The model gets only the first {MAX_FILES} files of rules.")
                return
            name, text = turn.project.workspace.display(path), ""
            try:
                if path in present and real(path) not in read:
                    read.add(real(path))
                    text = reader.text(path, is_users=path in own, top=self._top)
            except (CreorError, OSError) as error:
                yield Notice(text=f"The model does not get {name}. {describe_error(error)}")
            scope = f", for work in {name.rpartition('/')[0]}/" * self._is_nested(path)
            text = turn.redact(f"Instructions from {name}{scope}:\n{text}") if text else ""
            if text != turn.log.conversation.pins.get(key := f"{_KEY}{path}", ""):
                yield Pin(key=key, text=text or _GONE.format(name), is_end=not text)

    def _is_nested(self, path: Path) -> bool:
        is_below = path.parent != self._root and path.is_relative_to(self._root)
        return is_below and not {".creor", ".github"} & {*path.relative_to(self._root).parts}


def _files_in(folder: Path) -> list[Path]:
    rules = (p for p in (folder / ".creor/rules").rglob("*") if p.suffix.lower() in (".md", ".mdc"))
    return (
        entries(folder, "agents.md", "creor.md") + sorted(rules)
        or entries(folder, "claude.md")
        or entries(folder / ".github", "copilot-instructions.md")
    )
