"""Runs child agents. Each has its own conversation, and at most its parent's tools and rights."""

import asyncio
from dataclasses import replace

from creor.addons.agent_types import AgentType
from creor.agent.context.diagnostics import Diagnoser
from creor.agent.loop import Loop
from creor.agent.model.connection import ModelConnection
from creor.agent.state.background_tasks import log_failure
from creor.agent.state.calls import failed
from creor.agent.state.toolbox import Toolbox, ToolFilter
from creor.agent.state.turn import AgentState, Turn
from creor.protocol.base import describe_error
from creor.protocol.messages import Prompt, Reply
from creor.protocol.tool_names import EDITING_TOOLS, SHELLS
from creor.protocol.tool_traits import BUILT_IN_TOOLS
from creor.sessions.jobs import Job
from creor.sessions.records import Instructions, Spending
from creor.tools.result import Result
from creor.tools.services import ChildTask
from creor.util.tasks import run_uninterrupted
from creor.util.text import plural

MAX_REQUESTS = 100
_MAIN_AGENT_TOOLS = frozenset(tool.name for tool in BUILT_IN_TOOLS if tool.main_agent_only)
_ROLE = (
    "You are {name}, a child agent. Another agent gave you this task, and you cannot reach the "
    "user. Your last message is all that it gets, so make that a whole and brief report."
)


async def delegate(turn: Turn, call_id: str, task: ChildTask) -> Result:
    """Start a child agent, and wait for its report unless it works in the background."""
    job = turn.session.jobs.add("agent", task.title, stem=task.kind.name)
    name = job.info.id
    work = asyncio.create_task(_ChildAgent(turn, call_id, job=job, task=task).run())
    job.work = work
    turn.session.failures.watch(work, f"The agent {name}")
    if task.in_background:
        advice = "Its report will come by itself; go on with other work, or end your reply to wait."
        return Result(f"{name} has started. {advice}", f"{name}, in the background")
    await asyncio.wait([work])  # If this wait is cancelled, the end of the turn stops the child.
    if work.cancelled():
        return failed(f"{name} was stopped.")
    return work.result()


def _toolbox_for_child(parent_toolbox: Toolbox, kind: AgentType) -> Toolbox:
    disabled = kind.withheld | _MAIN_AGENT_TOOLS
    if "edit" in disabled:
        disabled |= frozenset(EDITING_TOOLS)
    if "bash" in disabled:
        disabled |= frozenset(SHELLS)

    enabled = None
    servers = kind.mcp_servers
    if kind.tools is not None:
        enabled = kind.tools | {"artifact", "tool_search"}
        if kind.mcp_servers:
            enabled |= {"mcp_resources", *(f"mcp__{name}" for name in kind.mcp_servers)}
        servers |= {name.split("__")[1] for name in kind.tools if name.startswith("mcp__")}
    return parent_toolbox.narrowed(ToolFilter(enabled, disabled), servers)


class _ChildAgent:
    def __init__(self, parent: Turn, call_id: str, *, job: Job, task: ChildTask) -> None:
        self._parent = parent
        self._job = job
        self._task = task
        self._name = job.info.id
        asker = parent.agent.asker
        agent = AgentState(
            toolbox=_toolbox_for_child(parent.agent.toolbox, task.kind),
            inbox=job.inbox,
            asker=replace(asker, agent_name=self._name) if asker else None,
            name=self._name,
        )
        self._turn = parent.nested(call_id, agent)
        job.read = self._latest_text

    async def run(self) -> Result:
        turn = self._turn
        turn.directory = turn.directory.with_nothing_seen()
        model = ModelConnection(turn.project, turn.session.model_choice, self._task.kind.model)
        diagnoser = Diagnoser()
        result = failed(f"{self._name} was stopped.")
        status = "stopped"
        try:
            result = await self._do_task(model, diagnoser)
            status = "completed" if result.status == "ok" else "failed"
        except Exception as error:
            log_failure(self._name, error)
            result = failed(f"{self._name} failed. {describe_error(error)}")
            status = "failed"
        finally:
            await run_uninterrupted(asyncio.gather(model.close(), diagnoser.close()))
            self._report_to_parent(result, status)
        return result

    async def _do_task(self, model: ModelConnection, diagnoser: Diagnoser) -> Result:
        turn = self._turn
        await model.choose(turn.permissions.settings, turn.permissions.gate.config)
        instructions = [
            self._parent.transcript.conversation.instructions,
            _ROLE.format(name=self._name),
            self._task.kind.instructions,
        ]
        turn.transcript.record(Instructions(text="\n\n".join(instructions).strip()))
        loop = Loop(turn, model, diagnoser)
        await loop.brief_model()
        turn.transcript.log.append(Prompt(turn=turn.identity.id, prompt=self._task.prompt))
        reason = await loop.run([], MAX_REQUESTS)
        report = self._latest_text() or "[It gave no report.]"
        steps = plural(loop.request_count, "step")
        if reason == "done":
            return Result(report, steps)
        text = f"[It was stopped before it had finished.]\n{report}"
        return Result(text, f"stopped after {steps}", "error")

    def _report_to_parent(self, result: Result, status: str) -> None:
        parent = self._parent
        jobs = parent.session.jobs
        usage = self._turn.budget.usage
        parent.budget.usage += usage
        parent.agent.may_have_changed_files = True
        if self._task.in_background:
            report = parent.fit_for_model(result.text)
            jobs.tell(parent.agent.inbox, f"{self._name} has ended. Its report:\n{report}")
        jobs.update(self._job, status=status)
        parent.transcript.record(Spending(usage=usage))

    def _latest_text(self) -> str:
        for record in reversed(self._turn.transcript.log.records):
            if isinstance(record, Reply) and record.text.strip():
                return record.text
        return ""
