from typing import Any

from pydantic import Field

from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import BatchMember
from creor.util.text import plural


class BatchCall(Params):
    tool: str
    arguments: dict[str, Any] = {}
    timeout_seconds: float | None = Field(None, gt=0)


class BatchParams(Params):
    calls: list[BatchCall] = Field(min_length=1, max_length=10)
    timeout_seconds: float = Field(300, gt=0, description="For all of them")


class Batch(ActingTool[BatchParams]):
    name = "batch"
    title = "Batch"
    description = "Run up to 10 independent calls side by side, commands too."
    limits = (
        "Each call is judged on its own, and time spent on a card does not count. "
        "Of the `planning` tools only `artifact` and `skill` may be in it."
    )
    params = BatchParams
    is_timed = False

    def label(self, params: BatchParams) -> str:
        return plural(len(params.calls), "call")

    async def run(self, params: BatchParams, context: Context) -> Result:
        members = [
            BatchMember(each.tool, each.arguments, each.timeout_seconds) for each in params.calls
        ]
        seconds = min(
            params.timeout_seconds, context.services.session.gate.config.timeouts.tool_seconds
        )
        return await context.services.delegation.run_batch(context.call_id, members, seconds)
