from pydantic import Field

from creor.config.faults import unknown
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import ChildTask
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace

_OTHER_NAMES = {"general": "worker", "general-purpose": "worker"}


class TaskParams(Params):
    prompt: str = Field(
        "", max_length=100_000, description="It sees nothing else. None: list the agents"
    )
    description: str = Field("", description="A few words, for the user")
    agent: str = Field(
        "explore", description="explore and plan only read; worker also edits and runs"
    )
    context: str = Field("", max_length=100_000)
    background: bool = False

    @property
    def kind(self) -> str:
        return _OTHER_NAMES.get(name := self.agent.strip().lower(), name)


class Task(ActingTool[TaskParams]):
    name = "task"
    title = "Agent"
    description = "Hand work to a child agent, and get its report. Several calls run side by side."
    limits = (
        "8 agents at once, of 100 model requests each. The turn waits for those in the background."
    )
    params = TaskParams
    is_timed = False
    side_by_side = True

    def effects(self, params: TaskParams, workspace: Workspace) -> list[Effect]:
        return [UseTool(params.kind)]

    def label(self, params: TaskParams) -> str:
        return (
            f"{params.kind}: {params.description or params.prompt[:80]}"
            if params.prompt
            else "list"
        )

    async def run(self, params: TaskParams, context: Context) -> Result:
        kinds = context.services.stores.addons.agent_types
        if not params.prompt.strip():
            lines = [f"{each.name}: {each.description}" for each in kinds.values()]
            return Result("\n".join(lines), plural(len(lines), "agent"))
        if params.kind not in kinds:
            raise CreorError(unknown(params.agent, "agent", kinds))
        prompt = params.prompt + f"\n\nContext:\n{params.context}" * bool(params.context)
        title = params.description or params.prompt[:80]
        brief = ChildTask(kinds[params.kind], title, prompt, params.background)
        return await context.services.delegation.delegate(context.call_id, brief)
