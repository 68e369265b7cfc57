"""Child agents. Each has its own conversation, and at most its parent's tools and rights."""

import asyncio
import logging
from dataclasses import replace

from creor.addons.agent_types import AgentType
from creor.agent.context.diagnostics import Diagnoser
from creor.agent.loop import Loop
from creor.agent.model.connection import ModelConnection
from creor.agent.state.approval_queue import ApprovalQueue
from creor.agent.state.toolbox import Toolbox, ToolFilter
from creor.agent.state.turn import Turn, failed
from creor.protocol.base import CreorError, describe_error
from creor.protocol.messages import Prompt, Reply
from creor.protocol.tool_names import EDITING_TOOLS, SHELLS
from creor.protocol.tool_traits import BUILT_IN_TOOLS
from creor.sessions.jobs import Job
from creor.sessions.records import Instructions, Spending
from creor.tools.result import Result
from creor.tools.services import ChildTask
from creor.util.tasks import run_uninterrupted
from creor.util.text import plural
from creor.workspace.index.seen_files import SeenFiles

MAX_REQUESTS = 100
_PARENTS_ONLY = frozenset(tool.name for tool in BUILT_IN_TOOLS if tool.main_agent_only)
_ROLE = (
    "You are {name}, a child agent. Another agent gave you this task, and you cannot reach the "
    "user. Your last message is all that it gets, so make that a whole and brief report."
)
_logger = logging.getLogger(__name__)


async def delegate(turn: Turn, call_id: str, brief: ChildTask) -> Result:
    job = turn.jobs.add("agent", brief.title, stem=brief.kind.name)
    work = job.work = asyncio.create_task(_Child(turn, call_id, job, brief).live())
    if brief.in_background:
        told = "Its report will come by itself; go on with other work, or end your reply to wait."
        return Result(f"{job.info.id} has started. {told}", f"{job.info.id}, in the background")
    await asyncio.wait([work])  # after a cancel, the end of the turn stops it
    return failed(f"{job.info.id} was stopped.") if work.cancelled() else work.result()


def _toolbox(parents: Toolbox, kind: AgentType) -> Toolbox:
    named = {name.split("__")[1] for name in kind.tools or () if name.startswith("mcp__")}
    whole = {f"mcp__{name}" for name in kind.mcp_servers}
    needed = {"artifact", "tool_search", *whole, *["mcp_resources"] * bool(whole)}
    withheld = kind.withheld | _PARENTS_ONLY | frozenset(EDITING_TOOLS * ("edit" in kind.withheld))
    withheld |= frozenset(SHELLS * ("bash" in withheld))
    chosen = ToolFilter(None if kind.tools is None else kind.tools | needed, withheld)
    return parents.narrowed(chosen, kind.mcp_servers | named)


class _Child:
    def __init__(self, parent: Turn, call_id: str, job: Job, brief: ChildTask) -> None:
        self._parent, self._job, self._brief = parent, job, brief
        self._turn = turn = parent.nested(call_id, _toolbox(parent.toolbox, brief.kind))
        turn.name, turn.inbox, turn.folders = job.info.id, job.inbox, set()
        if isinstance(asker := parent.host.asker, ApprovalQueue):
            turn.host = replace(turn.host, asker=replace(asker, speaker=job.info.id))
        job.read = self._last_words

    async def live(self) -> Result:
        parent, turn, job = self._parent, self._turn, self._job
        turn.seen = SeenFiles(turn.project.workspace)
        link, diagnoser = (
            ModelConnection(turn.project, turn.model_choice, self._brief.kind.model),
            Diagnoser(),
        )
        result, status = failed(f"{job.info.id} was stopped."), "stopped"
        try:
            result = await self._work(link, diagnoser)
            status = "completed" if result.status == "ok" else "failed"
        except Exception as error:
            if not isinstance(error, CreorError | OSError):
                _logger.exception("%s failed", job.info.id)
            result, status = failed(f"{job.info.id} failed. {describe_error(error)}"), "failed"
        finally:
            turn.seen.close()
            await run_uninterrupted(asyncio.gather(link.close(), diagnoser.close()))
            parent.usage += turn.usage
            parent.may_have_changed_files = True
            if self._brief.in_background:
                report = parent.artifacts.fit(parent.redact(result.text), parent.room)
                parent.jobs.tell(parent.inbox, f"{job.info.id} has ended. Its report:\n{report}")
            parent.jobs.update(job, status=status)
            parent.record(Spending(usage=turn.usage))
        return result

    async def _work(self, link: ModelConnection, diagnoser: Diagnoser) -> Result:
        turn, brief = self._turn, self._brief
        await link.choose(turn.permissions.settings, turn.permissions.gate.config)
        parts = [self._parent.log.conversation.instructions, _ROLE.format(name=turn.name)]
        turn.record(Instructions(text="\n\n".join([*parts, brief.kind.instructions]).strip()))
        loop = Loop(turn, link, diagnoser)
        await loop.brief()
        turn.log.append(Prompt(turn=turn.identity.id, prompt=brief.prompt))
        reason = await loop.run([], MAX_REQUESTS)
        report, steps = self._last_words() or "[It gave no report.]", plural(loop.requests, "step")
        if reason == "done":
            return Result(report, steps)
        return Result(
            f"[It was stopped before it had finished.]\n{report}", f"stopped after {steps}", "error"
        )

    def _last_words(self) -> str:
        replies = (each for each in reversed(self._turn.log.records) if isinstance(each, Reply))
        return next((reply.text for reply in replies if reply.text.strip()), "")
