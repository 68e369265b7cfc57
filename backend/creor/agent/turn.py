"""What the steps of one turn share."""

import os
from dataclasses import dataclass, field
from typing import Any

from creor.agent.permissions import Permissions
from creor.agent.project import Project
from creor.gate.verdicts import Ruling
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import FileDiff
from creor.protocol.effects import Effect
from creor.protocol.host import Host
from creor.protocol.messages import ToolResult
from creor.sandbox.process import Processes
from creor.sessions.log import Record, SessionLog
from creor.sessions.views import shown
from creor.tools.base import Context, Result, Tool
from creor.workspace.undo import store

_SHORTEST_KEY = 12  # local servers take placeholders such as "ollama", which are no secrets


@dataclass(frozen=True)
class Call:
    """A call whose arguments are valid."""

    id: str
    tool: Tool[Any]
    params: Any
    effects: list[Effect]
    target: str


@dataclass
class Turn:
    identity: store.Turn
    project: Project
    log: SessionLog
    host: Host
    permissions: Permissions
    processes: Processes
    context: Context
    secret_variables: frozenset[str]
    keys: list[str] = field(repr=False)
    unanswered: dict[str, str] = field(default_factory=dict)  # by call: its tool
    redirected: bool = False  # the user said what to do instead

    def record(self, record: Record) -> None:
        """Logged first, so that nothing is shown which a crash could lose."""
        self.log.append(record)
        if event := shown(record):
            self.host.show(event)

    def finish(self, call_id: str, result: Result) -> None:
        self.record(
            ToolResult(
                call_id=call_id,
                tool=self.unanswered.pop(call_id),
                status=result.status,
                summary=self.redact(result.summary),
                output=self.redact(result.text),
                target=result.target,
                exit_code=result.exit_code,
                files=[self._redacted_diff(diff) for diff in result.files],
                left_out=result.left_out,
                images=result.images,
            )
        )

    async def ask(self, approval: Approval) -> Decision:
        assert self.host.asker
        decision = await self.host.asker.ask(approval)
        self.redirected |= not decision.allowed and bool(decision.feedback)
        return decision

    def redact(self, text: str) -> str:
        for key in (*self.keys, *(os.environ.get(name, "") for name in self.secret_variables)):
            if len(key) >= _SHORTEST_KEY:
                text = text.replace(key, "[provider key]")
        return text

    def _redacted_diff(self, diff: FileDiff) -> FileDiff:
        return FileDiff.model_validate_json(self.redact(diff.model_dump_json()))


def failed(text: str) -> Result:
    return Result(text, text.partition("\n")[0][:200], "error")


def declined(decision: Decision) -> Result:
    if decision.feedback:
        return Result(
            f"The user declined, and said: {decision.feedback}",
            f"declined: {decision.feedback}",
            "denied",
        )
    return Result("The user declined. Do not try it another way.", "declined", "denied")


def refused(ruling: Ruling) -> Result:
    """For a denial, and for a question with nobody to ask."""
    if ruling.verdict == "deny":
        return Result(f"Denied. {ruling.reason}", ruling.reason, "denied")
    remedy = f" To allow it, use {ruling.remedy}." if ruling.remedy else ""
    text = f"This needs approval, and there is nobody to ask. {ruling.reason}{remedy}"
    return Result(text, f"needs approval.{remedy}", "denied")
