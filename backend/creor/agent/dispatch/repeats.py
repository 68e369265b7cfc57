"""Notices when the model makes the same call again and again."""

from typing import Any

from creor.agent.state.questions import UserDialog
from creor.protocol.approvals import Approval
from creor.protocol.messages import ToolCall
from creor.tools.base import Tool
from creor.tools.result import Result, declined

_REPEATS_BEFORE_ASKING = 3
_REPEATS_BEFORE_STOPPING = 5  # This applies when there is nobody to ask.


class RepeatGuard:
    def __init__(self, user: UserDialog) -> None:
        self.must_stop = False
        self._user = user
        self._last_signature: tuple[str, object] | None = None
        self._count = 0

    async def check(self, call: ToolCall, tool: Tool[Any] | None) -> Result | None:
        """Count the call. Return a refusal if it is one repeat too many."""
        signature = (call.name, call.input or call.arguments)
        if signature != self._last_signature:
            self._last_signature = signature
            self._count = 0
        self._count += 1
        if self._count < _REPEATS_BEFORE_ASKING or (tool and tool.may_repeat):
            return None

        reason = f"The model made the same `{call.name}` call {self._count} times in a row."
        if not self._user.can_ask:
            self.must_stop = self._count >= _REPEATS_BEFORE_STOPPING
            text = f"{reason} It was not run again. Try something else."
            return Result(text, "repeated", "denied")
        approval = Approval(kind="repeat", title="Go on?", reason=reason)
        decision = await self._user.ask_question(approval)
        self._count = 0
        self.must_stop = not decision.allowed and not decision.feedback
        return None if decision.allowed else declined(decision)
