"""Implements the services of `tools/services.py` for one turn, with one class for each."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from creor.addons.plugins import Plugin, PluginToolManifest
from creor.agent.delegation import batches, children
from creor.agent.dispatch import plugins
from creor.agent.dispatch.authorize import authorize
from creor.agent.dispatch.call_permission import LateEffectRequest
from creor.agent.state.permissions import Permissions
from creor.agent.state.questions import UserDialog
from creor.agent.state.transcript import Transcript
from creor.agent.state.turn import SessionResources, Turn
from creor.config.consent import Grant
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.protocol.board import Worktree
from creor.protocol.effects import Effect
from creor.protocol.events import Nested, ToolEnd
from creor.protocol.settings import Mode
from creor.sessions.conversation import Conversation
from creor.sessions.jobs import Jobs
from creor.sessions.records import Loading, Record
from creor.tools.result import Refusal, Result
from creor.tools.services import BatchMember, ChildTask, ProjectStores, Services
from creor.workspace.journal.housekeeping import forget_worktree
from creor.workspace.journal.store import Journal

_DESCRIPTION_CHARS = 150


def services_for(turn: Turn) -> Services:
    project = turn.project
    return Services(
        user=_TurnUserChannel(turn.user, turn.permissions),
        session=_TurnSessionAccess(turn.agent.name, turn.transcript, turn.session),
        delegation=_TurnDelegation(turn),
        worktrees=_TurnWorktreeControl(project.origin, project.journal, turn.session.move_to),
        stores=ProjectStores(turn.agent.toolbox.addons, project.memory, project.schedules),
    )


@dataclass(frozen=True)
class _TurnUserChannel:
    _user: UserDialog
    _permissions: Permissions

    @property
    def can_ask(self) -> bool:
        return self._user.can_ask

    async def ask(self, approval: Approval) -> Decision:
        return await self._user.ask_question(approval)

    async def authorize(self, tool: str, effect: Effect) -> None:
        await self._permissions.refresh()
        request = LateEffectRequest(tool, effect)
        if refusal := await authorize(request, self._permissions, self._user):
            raise Refusal(refusal, f"It leads to {request.url}.")


@dataclass(frozen=True)
class _TurnSessionAccess:
    agent_name: str
    _transcript: Transcript
    _session: SessionResources

    @property
    def session_id(self) -> str:
        return self._transcript.log.id

    @property
    def gate(self) -> Gate:
        return self._session.permissions.gate

    @property
    def jobs(self) -> Jobs:
        return self._session.jobs

    @property
    def conversation(self) -> Conversation:
        return self._transcript.conversation

    def results(self) -> Iterator[ToolEnd]:
        for record in reversed(self._transcript.log.records):
            innermost: object = record
            while isinstance(innermost, Nested):
                innermost = innermost.event
            if isinstance(innermost, ToolEnd):
                yield innermost

    def record(self, *records: Record) -> None:
        self._transcript.record(*records)

    def pin(self, key: str, text: str) -> None:
        self._transcript.pin(key, text, is_news=False)

    def set_mode(self, mode: Mode, grants: list[Grant]) -> None:
        permissions = self._session.permissions
        permissions.remember_for_session(grants)
        permissions.change(permissions.settings.model_copy(update={"mode": mode}))

    def keep_secret(self, name: str, value: str) -> None:
        self._session.secrets.keep(name, value)


@dataclass(frozen=True)
class _TurnDelegation:
    _turn: Turn

    async def load_tools(self, query: str) -> Result:
        toolbox = self._turn.agent.toolbox
        transcript = self._turn.transcript
        await toolbox.wait_for(query)
        found = toolbox.search(self._turn.permissions.gate, query)
        new = [tool.name for tool in found if tool.name not in transcript.conversation.loaded]
        if new:
            transcript.record(Loading(tools=new))

        lines = [f"Loaded {tool.name}: {tool.description[:_DESCRIPTION_CHARS]}" for tool in found]
        if not found:
            lines.append("No tool fits.")
        for server in toolbox.servers.values():
            if server.state != "connected":
                lines.append(f"[The MCP server {server.describe()}.]")
        summary = ", ".join(tool.name for tool in found) or "none"
        return Result("\n".join(lines), summary)

    async def delegate(self, call_id: str, task: ChildTask) -> Result:
        return await children.delegate(self._turn, call_id, task)

    async def run_batch(self, call_id: str, members: list[BatchMember], seconds: float) -> Result:
        return await batches.run_batch(self._turn, call_id, members=members, seconds=seconds)

    async def run_plugin(
        self, call_id: str, plugin: Plugin, tool: PluginToolManifest, arguments: dict[str, Any]
    ) -> Result:
        return await plugins.run_tool(
            self._turn, call_id, plugin=plugin, tool=tool, arguments=arguments
        )


@dataclass(frozen=True)
class _TurnWorktreeControl:
    origin: Path
    _journal: Journal
    _move_session_to: Callable[[Worktree], Awaitable[None]]

    async def move_to(self, worktree: Worktree) -> None:
        await self._move_session_to(worktree)

    def forget_changes_below(self, folder: Path) -> None:
        forget_worktree(self._journal, folder)
