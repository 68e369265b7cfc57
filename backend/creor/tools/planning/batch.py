"""The `batch` tool, which runs several calls in parallel."""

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
    timeout_seconds: float = Field(300, gt=0, description="The limit for the whole batch")


class Batch(ActingTool[BatchParams]):
    name = "batch"
    title = "Batch"
    description = "Run up to 10 independent calls in parallel, including commands."
    limits = (
        "Each call is judged on its own, and time spent waiting for the user does not count. "
        "Of the `planning` tools, only `artifact` and `skill` may be in a batch."
    )
    params = BatchParams
    is_timed = False

    def label(self, params: BatchParams) -> str:
        return plural(len(params.calls), "call")

    async def run(self, params: BatchParams, context: Context) -> Result:
        members = [
            BatchMember(call.tool, call.arguments, call.timeout_seconds) for call in params.calls
        ]
        configured_limit = context.services.session.gate.config.timeouts.tool_seconds
        seconds = min(params.timeout_seconds, configured_limit)
        return await context.services.delegation.run_batch(context.call_id, members, seconds)
