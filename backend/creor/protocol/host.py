"""What the engine needs from a front end."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.checks import WAIT_SECONDS, Check
from creor.protocol.editor_models import EditorModel, EditorReply, EditorRequest
from creor.protocol.events import Event

# A checker returns None if the changes hold no code.
Checker = Callable[[ChangeSet], Awaitable[Check | None]]
EditorDiagnostics = dict[Path, list[dict[str, Any]]]


async def check_in_time(check: Checker, changes: ChangeSet) -> Check | None:
    """Wait briefly for a check, for a prompt that cannot be updated once it is shown."""
    try:
        return await asyncio.wait_for(check(changes), WAIT_SECONDS)
    except TimeoutError:
        return Check.overdue()


@dataclass(frozen=True)
class EditOrigin:
    """What is needed to land an edit after the turn that proposed it has ended."""

    turn: str
    tool: str  # The rules for this tool apply.
    root: Path  # This is the workspace, or the worktree that the agent worked in.


@dataclass(frozen=True)
class Proposal:
    changes: ChangeSet
    check: Checker
    origin: EditOrigin


class Asker(Protocol):
    """Puts approvals before the user."""

    async def ask(self, approval: Approval) -> Decision: ...

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        """Return the decision, and the part of the changes that the user accepted or rewrote."""


class Editor(Protocol):
    can_save: bool

    async def replace(self, texts: dict[Path, tuple[str, str]]) -> bool:
        """Change open buffers from the first text to the second, as one step of its undo."""

    async def save(self, path: Path) -> bool: ...


class EditorIntel(Protocol):
    """The editor's own language support, in LSP's shapes and UTF-16."""

    async def diagnostics(self, paths: list[Path]) -> EditorDiagnostics:
        """Open `paths` in tabs, and return the current diagnostics of each file with a tab."""

    async def navigate(self, method: str, params: dict[str, Any]) -> Any: ...

    async def python_interpreter(self, folder: Path) -> Path | None:
        """Return the interpreter, or its environment, that the user has chosen for a folder."""


class EditorModels(Protocol):
    """The editor's own models, such as Copilot's in VS Code."""

    async def offered(self) -> list[EditorModel]: ...

    async def reply(
        self, request: EditorRequest, on_text: Callable[[str], None]
    ) -> EditorReply: ...


@dataclass(frozen=True)
class Host:
    show: Callable[[Event], None]
    asker: Asker | None  # This is None in an unattended run.
    can_mask: bool = False  # The front end has a field that hides what is typed.
