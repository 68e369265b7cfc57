"""What the steps of one turn share."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from creor.agent.sandboxing.session_sandbox import SessionSandbox
from creor.agent.state.permissions import Permissions
from creor.agent.state.project import Project
from creor.agent.state.secrets import Secrets
from creor.agent.state.toolbox import Toolbox
from creor.config.consent import Grant
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.intel.service import Intel
from creor.protocol.approvals import Approval, Decision
from creor.protocol.board import Worktree
from creor.protocol.effects import Effect
from creor.protocol.events import Event, Nested, Usage
from creor.protocol.host import Host
from creor.protocol.messages import ToolResult
from creor.providers.selection import ModelChoice
from creor.sandbox.process import Processes
from creor.sessions.artifacts import Artifacts
from creor.sessions.jobs import Jobs
from creor.sessions.log import SessionLog, UnsavedLog
from creor.sessions.records import Feedback, Pin, Record
from creor.sessions.views import shown
from creor.tools.base import Context, Tool
from creor.tools.result import Result
from creor.tools.services import MAIN, Services
from creor.workspace.index.seen_files import SeenFiles
from creor.workspace.journal import store

RESULT_CHARS = 110_000
_FLEETING = ("text_delta", "reasoning_delta", "tool_output", "retry", "activity")


@dataclass(frozen=True)
class Call:
    """A call whose arguments are valid."""

    id: str
    tool: Tool[Any]
    params: Any
    effects: list[Effect]
    target: str
    remarks: Sequence[str] = ()


@dataclass
class Turn:
    identity: store.JournalTurn
    log: SessionLog
    host: Host
    permissions: Permissions
    toolbox: Toolbox
    # The session's.
    processes: Processes
    jobs: Jobs
    secrets: Secrets
    model_choice: Callable[[], ModelChoice]
    move_to: Callable[[Worktree], Awaitable[None]]
    make_services: "Callable[[Turn], Services]"
    # Those of the place where it works.
    project: Project
    session_sandbox: SessionSandbox
    seen: SeenFiles
    # Its agent's.
    inbox: list[str]
    name: str = MAIN
    parent: "Turn | None" = None
    context_limit: int | None = None
    folders: set[Path] = field(default_factory=set)  # reached since the last request
    over: "asyncio.Future[None]" = field(default_factory=asyncio.Future)
    chores: "list[asyncio.Task[None]]" = field(default_factory=list)  # they end once it is over
    usage: Usage = field(default_factory=Usage, init=False)
    unanswered: dict[str, str] = field(default_factory=dict, init=False)  # by call: its tool
    redirected: bool = field(default=False, init=False)  # the user said what to do instead
    may_have_changed_files: bool = field(default=False, init=False)  # since the last diagnostics
    cancel_cause: str = field(default="stopped by the user", init=False)
    _intel: Intel | None = None
    _contexts: dict[str, tuple[Gate, Context]] = field(default_factory=dict, init=False)

    @cached_property
    def services(self) -> Services:
        return self.make_services(self)

    @property
    def intel(self) -> Intel:
        if self._intel is None or self._intel.gate is not self.permissions.gate:
            self._intel = Intel(self.project.intelligence, self.permissions.gate)
        return self._intel

    @property
    def artifacts(self) -> Artifacts:
        return self.project.sessions.artifacts(self.log.id)

    @property
    def room(self) -> int:
        """The most characters of one result. In a small context, about a fifth of it."""
        return min(RESULT_CHARS, max(int((self.context_limit or RESULT_CHARS * 2) * 0.7), 2_500))

    def nested(self, call_id: str, toolbox: Toolbox) -> "Turn":
        """For work under one of its calls. All of it is one turn to undo."""

        def show(event: Event) -> None:
            inner = event
            while isinstance(inner, Nested):
                inner = inner.event
            if inner.type not in ("settings", "usage"):
                tell = self.host.show if inner.type in _FLEETING else self.record
                tell(Nested(call_id=call_id, event=event))

        host = replace(self.host, show=show)
        return replace(self, log=UnsavedLog(self.log), host=host, toolbox=toolbox, parent=self)

    def record(self, *records: Record) -> None:
        """Logged first, so that nothing is shown which a crash could lose."""
        for record in records:
            self.log.append(record)
            for event in shown(record):
                self.host.show(event)

    def pin(self, key: str, text: str, ended: str = "", *, is_news: bool = True) -> None:
        """Tells the model `text` unless it knows; or `ended`, once there is no text any more."""
        if text != self.log.conversation.pins.get(key, ""):
            is_news = is_news and bool(text or ended)
            self.record(Pin(key=key, text=text or ended, is_news=is_news, is_end=not text))

    def context_for(self, tool: str) -> Context:
        """A search shows only the files that its own rules, and `read`'s, allow."""
        gate = self.permissions.gate
        if tool not in self._contexts or self._contexts[tool][0] is not gate:
            may_find = partial(gate.paths.may_find, tool)
            workspace, room = self.project.workspace, lambda: self.room
            context = Context(
                workspace, self.seen, may_find, self.intel, self.artifacts, room, self.services
            )
            self._contexts[tool] = gate, context
        return self._contexts[tool][1]

    def must_refuse(self, ruling: Ruling) -> bool:
        return ruling.verdict == "deny" or (ruling.verdict == "ask" and not self.host.asker)

    def finish(self, call_id: str, result: Result) -> None:
        self.record(
            ToolResult(
                call_id=call_id,
                tool=self.unanswered.pop(call_id),
                status=result.status,
                summary=self.redact(result.summary),
                output=self.artifacts.fit(self.redact(result.text), self.room),
                target=result.target,
                exit_code=result.exit_code,
                files=[self.secrets.redacted(diff) for diff in result.files],
                left_out=result.left_out,
                images=result.images,
            )
        )

    async def ask(self, approval: Approval) -> Decision:
        assert self.host.asker
        decision = await self.host.asker.ask(approval)
        if not decision.allowed:
            self.take_feedback(decision)
        if any(decision.answers):
            pairs = zip(approval.questions, decision.answers, strict=False)
            self._keep_words("\n".join(f"{q.text} {', '.join(a)}" for q, a in pairs if a))
        return decision

    def take_feedback(self, decision: Decision) -> None:
        if decision.feedback:
            self.redirected = True
            self._keep_words(decision.feedback)

    def redact(self, text: str) -> str:
        return self.secrets.redact(text)

    def _keep_words(self, text: str) -> None:
        self.record(Feedback(text=text))
        if self.parent:
            self.parent._keep_words(text)


def always_for(grants: Sequence[Grant]) -> str | None:
    return f"Always allow {', '.join(grant.describe() for grant in grants)}" if grants else None


def card_for(ruling: Ruling, kind: Literal["read", "tool"], title: str, detail: str) -> Approval:
    return Approval(
        kind=kind,
        title=title,
        reason=ruling.reason,
        detail=detail,
        always=always_for(ruling.grants),
        remembers=[grant.describe() for grant in ruling.grants],
    )


def failed(text: str) -> Result:
    return Result(text, text.partition("\n")[0][:200], "error")


def refused(ruling: Ruling) -> Result:
    """For a denial, and for a question with nobody to ask."""
    if ruling.verdict == "deny":
        return Result(f"Denied. {ruling.reason}", ruling.reason, "denied")
    remedy = f" To allow it, use {ruling.remedy}." if ruling.remedy else ""
    text = f"This needs approval, and there is nobody to ask. {ruling.reason}{remedy}"
    return Result(text, f"needs approval.{remedy}", "denied")
