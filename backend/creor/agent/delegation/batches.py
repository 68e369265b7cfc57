"""Runs the members of a batch side by side, each down the one path of a call."""

import asyncio
import json
import time

from creor.agent.dispatch.dispatcher import Dispatcher
from creor.agent.state.approval_queue import ApprovalQueue
from creor.agent.state.toolbox import ToolFilter
from creor.agent.state.turn import Turn
from creor.protocol.messages import Reply, ToolCall, ToolResult
from creor.protocol.tool_traits import BUILT_IN_TOOLS
from creor.tools.result import Result
from creor.tools.services import BatchMember
from creor.util.tasks import run_uninterrupted

_NOT_IN_A_BATCH = ToolFilter(
    disabled=frozenset(
        tool.name for tool in BUILT_IN_TOOLS if tool.category == "planning" and not tool.batchable
    )
)
_TICK_SECONDS = 0.1


async def run_batch(turn: Turn, call_id: str, members: list[BatchMember], seconds: float) -> Result:
    toolbox = turn.toolbox.narrowed(_NOT_IN_A_BATCH)
    turns = [turn.nested(call_id, toolbox) for _ in members]
    running: dict[asyncio.Task[None], tuple[Dispatcher, float]] = {}
    for number, (member, own) in enumerate(zip(members, turns, strict=True), 1):
        call = ToolCall(
            id=f"{call_id}.{number}", name=member.tool, arguments=json.dumps(member.arguments)
        )
        dispatcher, limit = Dispatcher(own), min(member.timeout_seconds or seconds, seconds)
        running[asyncio.create_task(dispatcher.run(Reply(model="", calls=[call])))] = (
            dispatcher,
            limit,
        )
    try:
        await _wait(turn, running)
    finally:
        for task in running:
            if not task.cancelling():
                task.cancel()
        await run_uninterrupted(asyncio.wait(running))
    for task in running:
        if not task.cancelled():
            task.result()
    turn.redirected |= any(own.redirected for own in turns)
    return _joined(
        turn, [next(r for r in own.log.records if isinstance(r, ToolResult)) for own in turns]
    )


async def _wait(turn: Turn, running: "dict[asyncio.Task[None], tuple[Dispatcher, float]]") -> None:
    """The clock stands still while a card waits."""
    asker, spent, pending = turn.host.asker, 0.0, set(running)
    while pending:
        start = time.monotonic()
        _, pending = await asyncio.wait(pending, timeout=_TICK_SECONDS)
        if not (isinstance(asker, ApprovalQueue) and asker.turnstile.locked()):
            spent += time.monotonic() - start
        for task in pending:
            dispatcher, limit = running[task]
            if spent > limit and not task.cancelling():
                dispatcher.time_out(limit)
                task.cancel()


def _joined(turn: Turn, results: list[ToolResult]) -> Result:
    room = turn.room // len(results) - 100
    texts = [
        f"[{number}. {each.tool}: {each.status}]\n{turn.artifacts.fit(each.output, room)}"
        for number, each in enumerate(results, 1)
    ]
    good = sum(each.status == "ok" for each in results)
    return Result(
        "\n\n".join(texts),
        f"{good} of {len(results)} succeeded",
        images=[image for each in results for image in each.images],
        files=[diff for each in results for diff in each.files],
    )
