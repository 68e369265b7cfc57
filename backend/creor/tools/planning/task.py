"""The `task` tool, which hands work to a child agent."""

from pydantic import Field

from creor.config.faults import unknown
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import ChildTask
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace

_AGENT_ALIASES = {"general": "worker", "general-purpose": "worker"}
_MAX_TITLE_CHARS = 80


class TaskParams(Params):
    prompt: str = Field(
        "",
        max_length=100_000,
        description="The child sees nothing else. Omit it to list the agents",
    )
    description: str = Field("", description="A few words, for the user")
    agent: str = Field(
        "explore", description="explore and plan only read; worker also edits and runs commands"
    )
    context: str = Field("", max_length=100_000)
    background: bool = False

    @property
    def agent_name(self) -> str:
        name = self.agent.strip().lower()
        return _AGENT_ALIASES.get(name, name)

    @property
    def job_title(self) -> str:
        return self.description or self.prompt[:_MAX_TITLE_CHARS]


class Task(ActingTool[TaskParams]):
    name = "task"
    title = "Agent"
    description = "Hand work to a child agent, and get its report. Several calls run in parallel."
    limits = (
        "Up to 8 agents run at once, and each makes up to 100 model requests. "
        "The turn waits for those in the background."
    )
    params = TaskParams
    is_timed = False
    runs_in_parallel = True

    def effects(self, params: TaskParams, workspace: Workspace) -> list[Effect]:
        return [UseTool(params.agent_name)]

    def label(self, params: TaskParams) -> str:
        if not params.prompt:
            return "list"
        return f"{params.agent_name}: {params.job_title}"

    async def run(self, params: TaskParams, context: Context) -> Result:
        agent_types = context.services.stores.addons.agent_types
        if not params.prompt.strip():
            lines = [f"{agent.name}: {agent.description}" for agent in agent_types.values()]
            return Result("\n".join(lines), plural(len(lines), "agent"))
        if params.agent_name not in agent_types:
            raise CreorError(unknown(params.agent, "agent", agent_types))
        prompt = params.prompt
        if params.context:
            prompt += f"\n\nContext:\n{params.context}"
        task = ChildTask(
            kind=agent_types[params.agent_name],
            title=params.job_title,
            prompt=prompt,
            in_background=params.background,
        )
        return await context.services.delegation.delegate(context.call_id, task)
