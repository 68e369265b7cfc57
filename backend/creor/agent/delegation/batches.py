"""Runs the members of a batch in parallel. Each takes the same path as any other call."""

import asyncio
import json
import time
from dataclasses import replace

from creor.agent.dispatch.dispatcher import Dispatcher
from creor.agent.state.questions import UserDialog
from creor.agent.state.toolbox import ToolFilter
from creor.agent.state.turn import Turn
from creor.protocol.messages import Reply, ToolCall, ToolResult
from creor.protocol.tool_traits import BUILT_IN_TOOLS
from creor.sessions.artifacts import Artifacts
from creor.tools.result import Result
from creor.tools.services import BatchMember
from creor.util.tasks import run_uninterrupted

_BATCHABLE_TOOLS = ToolFilter(
    disabled=frozenset(
        tool.name for tool in BUILT_IN_TOOLS if tool.category == "planning" and not tool.batchable
    )
)
_TICK_SECONDS = 0.1
_HEADING_CHARS = 100  # The batch's result keeps this much room for each member's heading.


class _RunningMember:
    """Starts one member's call, in a nested turn of its own."""

    def __init__(self, turn: Turn, call: ToolCall, timeout_seconds: float) -> None:
        self.turn = turn
        self._timeout_seconds = timeout_seconds
        self._dispatcher = Dispatcher(turn)
        self.task = asyncio.create_task(self._dispatcher.run(Reply(model="", calls=[call])))

    def stop_if_overdue(self, elapsed_seconds: float) -> None:
        is_running = not self.task.done() and not self.task.cancelling()
        if is_running and elapsed_seconds > self._timeout_seconds:
            self._dispatcher.mark_timed_out(self._timeout_seconds)
            self.task.cancel()

    def result(self) -> ToolResult:
        records = self.turn.transcript.log.records
        return next(record for record in records if isinstance(record, ToolResult))


async def run_batch(
    turn: Turn, call_id: str, *, members: list[BatchMember], seconds: float
) -> Result:
    """Run the members, none for longer than `seconds`, and join their results."""
    agent = replace(turn.agent, toolbox=turn.agent.toolbox.narrowed(_BATCHABLE_TOOLS))
    running = []
    for number, member in enumerate(members, 1):
        arguments = json.dumps(member.arguments)
        call = ToolCall(id=f"{call_id}.{number}", name=member.tool, arguments=arguments)
        timeout_seconds = min(member.timeout_seconds or seconds, seconds)
        running.append(_RunningMember(turn.nested(call_id, agent), call, timeout_seconds))
    tasks = [each.task for each in running]
    try:
        await _wait_with_timeouts(running, turn.user)
    finally:
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await run_uninterrupted(asyncio.wait(tasks))
    for task in tasks:
        if not task.cancelled():
            task.result()  # This raises a member's exception.
    if any(each.turn.calls.user_redirected for each in running):
        turn.calls.user_redirected = True
    results = [each.result() for each in running]
    return _join_results(results, turn.artifacts, turn.budget.max_result_chars)


async def _wait_with_timeouts(running: list[_RunningMember], user: UserDialog) -> None:
    """Wait for all members. The time that a card waits for the user does not count."""
    elapsed_seconds = 0.0
    pending = {member.task for member in running}
    while pending:
        tick_start = time.monotonic()
        _, pending = await asyncio.wait(pending, timeout=_TICK_SECONDS)
        if not user.is_waiting_for_an_answer:
            elapsed_seconds += time.monotonic() - tick_start
        for member in running:
            member.stop_if_overdue(elapsed_seconds)


def _join_results(results: list[ToolResult], artifacts: Artifacts, max_chars: int) -> Result:
    chars_each = max_chars // len(results) - _HEADING_CHARS
    texts = [
        f"[{number}. {result.tool}: {result.status}]\n{artifacts.fit(result.output, chars_each)}"
        for number, result in enumerate(results, 1)
    ]
    succeeded = sum(result.status == "ok" for result in results)
    return Result(
        "\n\n".join(texts),
        f"{succeeded} of {len(results)} succeeded",
        images=[image for result in results for image in result.images],
        files=[diff for result in results for diff in result.files],
    )
