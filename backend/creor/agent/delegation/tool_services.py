"""The `Agent` that a turn's tools see."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from creor.addons.plugins import Plugin, PluginToolManifest
from creor.agent.delegation import batches, children
from creor.agent.dispatch import plugins
from creor.agent.state.turn import Turn, card_for, refused
from creor.config.consent import Grant
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.protocol.board import Worktree
from creor.protocol.effects import Effect, ReachPrivate
from creor.protocol.events import Nested, ToolEnd
from creor.protocol.settings import Mode
from creor.sessions.conversation import Conversation
from creor.sessions.records import Loading, Record
from creor.tools.result import Refusal, Result, declined
from creor.tools.services import BatchMember, ChildTask, ProjectStores, Services
from creor.workspace.journal.housekeeping import forget_worktree


def services_for(turn: Turn) -> Services:
    shared = _TurnServices(turn)
    stores = ProjectStores(turn.toolbox.addons, turn.project.memory, turn.project.schedules)
    return Services(user=shared, session=shared, delegation=shared, worktrees=shared, stores=stores)


class _TurnServices:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.agent_name, self.session_id, self.can_ask = (
            turn.name,
            turn.log.id,
            bool(turn.host.asker),
        )
        self.jobs, self.addons = turn.jobs, turn.toolbox.addons
        project = turn.project
        self.origin, self.memory, self.schedules = project.origin, project.memory, project.schedules

    @property
    def gate(self) -> Gate:
        return self._turn.permissions.gate

    @property
    def conversation(self) -> Conversation:
        return self._turn.log.conversation

    def results(self) -> Iterator[ToolEnd]:
        for record in reversed(self._turn.log.records):
            inner: object = record
            while isinstance(inner, Nested):
                inner = inner.event
            if isinstance(inner, ToolEnd):
                yield inner

    def record(self, *records: Record) -> None:
        self._turn.record(*records)

    def pin(self, key: str, text: str) -> None:
        self._turn.pin(key, text, is_news=False)

    async def ask(self, approval: Approval) -> Decision:
        return await self._turn.ask(approval)

    async def authorize(self, tool: str, effect: Effect) -> None:
        turn = self._turn
        ruling = (await turn.permissions.refresh()).judge(tool, [effect])
        url = getattr(effect, "url", "")
        if turn.must_refuse(ruling):
            raise Refusal(refused(ruling), f"It leads to {url}.")
        if ruling.verdict == "allow":
            return
        is_private = isinstance(effect, ReachPrivate)
        title = "Reach this private address?" if is_private else "Follow this redirect?"
        approval = card_for(ruling, "tool", title, url)
        if not (decision := await turn.ask(approval)).allowed:
            raise Refusal(declined(decision), f"It leads to {url}.")
        if decision.choice == "always":
            turn.permissions.remember(ruling.grants, decision.scope)

    def set_mode(self, mode: Mode, grants: list[Grant]) -> None:
        permissions = self._turn.permissions
        permissions.remember(grants, "session")
        permissions.change(permissions.settings.model_copy(update={"mode": mode}))

    def keep_secret(self, name: str, value: str) -> None:
        self._turn.secrets.keep(name, value)

    async def load_tools(self, query: str) -> Result:
        toolbox = self._turn.toolbox
        await toolbox.wait_for(query)
        found = toolbox.matching(self.gate, query)
        if new := [tool.name for tool in found if tool.name not in self.conversation.loaded]:
            self.record(Loading(tools=new))
        lines = [f"Loaded {tool.name}: {tool.description[:150]}" for tool in found]
        unready = (server for server in toolbox.servers.values() if server.state != "connected")
        notes = [f"[The MCP server {server.describe()}.]" for server in unready]
        summary = ", ".join(tool.name for tool in found) or "none"
        return Result("\n".join((lines or ["No tool fits."]) + notes), summary)

    async def delegate(self, call_id: str, task: ChildTask) -> Result:
        return await children.delegate(self._turn, call_id, task)

    async def run_batch(self, call_id: str, members: list[BatchMember], seconds: float) -> Result:
        return await batches.run_batch(self._turn, call_id, members, seconds)

    async def run_plugin(
        self, call_id: str, plugin: Plugin, tool: PluginToolManifest, arguments: dict[str, Any]
    ) -> Result:
        return await plugins.run_tool(self._turn, call_id, plugin, tool, arguments)

    async def move_to(self, worktree: Worktree) -> None:
        await self._turn.move_to(worktree)

    def forget_changes_below(self, folder: Path) -> None:
        forget_worktree(self._turn.project.journal, folder)
