"""What the engine needs from a front end."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.events import Event


class Asker(Protocol):
    async def ask(self, approval: Approval) -> Decision: ...

    async def review(self, approval: Approval, changes: ChangeSet) -> tuple[Decision, ChangeSet]:
        """The decision, and the part of `changes` that the user accepted or rewrote."""


class Editor(Protocol):
    can_save: bool

    async def replace(self, texts: dict[Path, tuple[str, str]]) -> bool:
        """Change open buffers from the first text to the second, as one step of its undo."""

    async def save(self, path: Path) -> bool: ...


@dataclass(frozen=True)
class Host:
    show: Callable[[Event], None]
    asker: Asker | None  # None: there is nobody to ask
