"""What a tool may ask of the agent that calls it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from creor.addons.agent_types import AgentType
from creor.addons.catalog import AddonCatalog
from creor.addons.memory import Memory
from creor.addons.plugins import Plugin, PluginToolManifest
from creor.addons.schedules import Schedules
from creor.config.consent import Grant
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.protocol.board import Worktree
from creor.protocol.effects import Effect
from creor.protocol.events import ToolEnd
from creor.protocol.settings import Mode
from creor.sessions.conversation import Conversation
from creor.sessions.jobs import Jobs
from creor.sessions.records import Record

if TYPE_CHECKING:
    from creor.tools.base import Result

MAIN = "main"  # the name of the session's own agent


@dataclass(frozen=True)
class ChildTask:
    kind: AgentType
    title: str
    prompt: str
    in_background: bool


@dataclass(frozen=True)
class BatchMember:
    tool: str
    arguments: dict[str, Any]
    timeout_seconds: float | None


class Agent(Protocol):
    name: str
    session_id: str
    origin: Path  # the workspace, also while the work is in a worktree
    can_ask: bool
    jobs: Jobs
    addons: AddonCatalog
    memory: Memory
    schedules: Schedules

    @property
    def gate(self) -> Gate: ...

    @property
    def conversation(self) -> Conversation: ...

    def results(self) -> Iterator[ToolEnd]:
        """Newest first, with those of children and of batches' members."""

    def record(self, *records: Record) -> None: ...

    def pin(self, key: str, text: str) -> None:
        """Keeps a text, which the model knows, through compaction."""

    async def ask(self, approval: Approval) -> Decision:
        """For the tools whose job is a question."""

    async def consent(self, tool: str, effect: Effect) -> None:
        """For an effect that shows only on the way. It raises unless that is allowed."""

    def set_mode(self, mode: Mode, grants: list[Grant]) -> None: ...

    def keep_secret(self, name: str, value: str) -> None: ...

    async def load_tools(self, query: str) -> "Result": ...

    async def delegate(self, call_id: str, brief: ChildTask) -> "Result": ...

    async def run_batch(
        self, call_id: str, members: list[BatchMember], seconds: float
    ) -> "Result": ...

    async def run_plugin(
        self, call_id: str, plugin: Plugin, tool: PluginToolManifest, arguments: dict[str, Any]
    ) -> "Result": ...

    async def move_to(self, worktree: Worktree) -> None: ...

    def forget_changes_below(self, folder: Path) -> None: ...
