"""What a tool may ask of the agent that calls it, in five small parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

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
from creor.tools.result import Result

MAIN = "main"  # This is the name of the session's own agent, as opposed to a child.


@dataclass(frozen=True)
class ChildTask:
    """The work that a child agent is given."""

    kind: AgentType
    title: str
    prompt: str
    in_background: bool


@dataclass(frozen=True)
class BatchMember:
    """One call of a batch."""

    tool: str
    arguments: dict[str, Any]
    timeout_seconds: float | None


class UserChannel(Protocol):
    """Reaches the user."""

    @property
    def can_ask(self) -> bool:
        """This is false in an unattended run."""

    async def ask(self, approval: Approval) -> Decision:
        """Put a question or a plan to the user. This is not for permissions."""

    async def authorize(self, tool: str, effect: Effect) -> None:
        """Raise Refusal unless an effect that showed only while the tool ran is allowed."""


class SessionAccess(Protocol):
    """Reads and adds to the session in which the tool is called."""

    @property
    def session_id(self) -> str: ...

    @property
    def agent_name(self) -> str:
        """This is `MAIN`, or the id of the child agent that made the call."""

    @property
    def gate(self) -> Gate: ...

    @property
    def jobs(self) -> Jobs: ...

    @property
    def conversation(self) -> Conversation: ...

    def results(self) -> Iterator[ToolEnd]:
        """Yield the results of earlier calls, newest first, with those of children and batches."""

    def record(self, *records: Record) -> None:
        """Write records to the session's log, and show them."""

    def pin(self, key: str, text: str) -> None:
        """Keep a text that the model already knows, so that compaction does not drop it."""

    def set_mode(self, mode: Mode, grants: list[Grant]) -> None: ...

    def keep_secret(self, name: str, value: str) -> None: ...


class Delegation(Protocol):
    """Hands work back to the agent, which sends each call in it down the one path."""

    async def load_tools(self, query: str) -> Result: ...

    async def delegate(self, call_id: str, task: ChildTask) -> Result: ...

    async def run_batch(
        self, call_id: str, members: list[BatchMember], seconds: float
    ) -> Result: ...

    async def run_plugin(
        self, call_id: str, plugin: Plugin, tool: PluginToolManifest, arguments: dict[str, Any]
    ) -> Result: ...


class WorktreeControl(Protocol):
    """Moves the session between its workspace and git worktrees."""

    @property
    def origin(self) -> Path:
        """This is the workspace's root, also while the work is in a worktree."""

    async def move_to(self, worktree: Worktree) -> None: ...

    def forget_changes_below(self, folder: Path) -> None:
        """Drop a removed worktree from the undo journal. This blocks."""


@dataclass(frozen=True)
class ProjectStores:
    """What the project keeps from one session to the next."""

    addons: AddonCatalog
    memory: Memory
    schedules: Schedules


@dataclass(frozen=True)
class Services:
    user: UserChannel
    session: SessionAccess
    delegation: Delegation
    worktrees: WorktreeControl
    stores: ProjectStores
