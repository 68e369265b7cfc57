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

Checker = Callable[[ChangeSet], Awaitable[Check | None]]  # None: there is no code in it
EditorDiagnostics = dict[Path, list[dict[str, Any]]]


async def check_in_time(check: Checker, changes: ChangeSet) -> Check | None:
    """For a prompt that cannot be filled in later."""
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
    async def ask(self, approval: Approval) -> Decision: ...

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        """The decision, and the part of the changes that the user accepted or rewrote."""


class Editor(Protocol):
    can_save: bool

    async def replace(self, texts: dict[Path, tuple[str, str]]) -> bool:
        """Change open buffers from the first text to the second, as one step of its undo."""

    async def save(self, path: Path) -> bool: ...


class EditorIntel(Protocol):
    """The editor's own language support, in LSP's shapes and UTF-16."""

    async def diagnostics(self, paths: list[Path]) -> EditorDiagnostics:
        """Those that it has now, for each file with a tab. It gives `paths` one."""

    async def navigate(self, method: str, params: dict[str, Any]) -> Any: ...


class EditorModels(Protocol):
    """The editor's own models, such as Copilot's in VS Code."""

    async def offered(self) -> list[EditorModel]: ...

    async def reply(
        self, request: EditorRequest, on_text: Callable[[str], None]
    ) -> EditorReply: ...


@dataclass(frozen=True)
class Host:
    show: Callable[[Event], None]
    asker: Asker | None  # None: there is nobody to ask
    can_mask: bool = False  # it has a field that hides what is typed
