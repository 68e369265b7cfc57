"""A turn is all the work that one message of the user sets off. This holds its parts together."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from creor.agent.state.background_tasks import FailureReporter, TurnTasks
from creor.agent.state.budget import ModelBudget
from creor.agent.state.calls import CallsInFlight
from creor.agent.state.permissions import Permissions
from creor.agent.state.project import Project
from creor.agent.state.questions import ApprovalQueue, UserDialog
from creor.agent.state.secrets import Secrets
from creor.agent.state.toolbox import Toolbox
from creor.agent.state.transcript import Transcript
from creor.agent.state.working_directory import WorkingDirectory
from creor.gate.verdicts import Gate
from creor.intel.service import Intel
from creor.protocol.board import Worktree
from creor.protocol.messages import ToolResult
from creor.providers.selection import ModelChoice
from creor.sandbox.process import Processes
from creor.sessions.artifacts import Artifacts
from creor.sessions.jobs import Jobs
from creor.tools.base import Context
from creor.tools.result import Result
from creor.tools.services import MAIN, Services
from creor.workspace.journal import store


@dataclass(frozen=True)
class SessionResources:
    """What a session shares with all its turns and child agents."""

    permissions: Permissions
    processes: Processes
    jobs: Jobs
    secrets: Secrets
    failures: FailureReporter
    model_choice: Callable[[], ModelChoice]
    move_to: Callable[[Worktree], Awaitable[None]]
    make_services: "Callable[[Turn], Services]"


@dataclass
class AgentState:
    """One agent's name and tools, and what has happened since its last request to the model."""

    toolbox: Toolbox
    inbox: list[str]  # These messages come from jobs and other agents.
    asker: ApprovalQueue | None
    name: str = MAIN
    reached_folders: set[Path] = field(default_factory=set)
    may_have_changed_files: bool = False
    edited_files: set[Path] = field(default_factory=set)  # Hooks have not yet run for these.


@dataclass
class Turn:
    """Pass a function the parts that it uses. Pass it the whole turn only if it uses most."""

    identity: store.JournalTurn  # Undo records the turn's changes under this.
    session: SessionResources
    directory: WorkingDirectory
    agent: AgentState
    transcript: Transcript
    budget: ModelBudget
    tasks: TurnTasks
    reviews_every_edit: bool = False  # The user has asked for an edit in place.
    calls: CallsInFlight = field(default_factory=CallsInFlight, init=False)
    _tool_contexts: dict[str, tuple[Gate, Context]] = field(default_factory=dict, init=False)

    @property
    def permissions(self) -> Permissions:
        return self.session.permissions

    @property
    def project(self) -> Project:
        return self.directory.project

    @property
    def intel(self) -> Intel:
        return self.directory.intel(self.permissions.gate)

    @property
    def artifacts(self) -> Artifacts:
        return self.project.sessions.artifacts(self.transcript.log.id)

    @cached_property
    def user(self) -> UserDialog:
        return UserDialog(self.agent.asker, self.transcript, self.calls)

    @cached_property
    def services(self) -> Services:
        return self.session.make_services(self)

    def nested(self, call_id: str, agent: AgentState) -> "Turn":
        """Return a turn for the work under one call. Undo counts that work as part of this turn."""
        return replace(
            self,
            agent=agent,
            transcript=self.transcript.nested(call_id),
            budget=ModelBudget(self.budget.context_limit),
        )

    def redact(self, text: str) -> str:
        return self.session.secrets.redact(text)

    def fit_for_model(self, text: str, max_chars: int | None = None) -> str:
        """Remove secrets from the text, and move what is too long for one result to an artifact."""
        if max_chars is None:
            max_chars = self.budget.max_result_chars
        return self.artifacts.fit(self.redact(text), max_chars)

    def context_for(self, tool: str) -> Context:
        """Return what a tool may use. It finds only files that its rules and `read`'s allow."""
        gate = self.permissions.gate
        cached_gate, context = self._tool_contexts.get(tool, (None, None))
        if context is None or cached_gate is not gate:
            context = Context(
                workspace=self.directory.workspace,
                seen=self.directory.seen,
                may_read=partial(gate.paths.may_find, tool),
                intel=self.intel,
                artifacts=self.artifacts,
                room=lambda: self.budget.max_result_chars,
                services=self.services,
            )
            self._tool_contexts[tool] = (gate, context)
        return context

    def finish_call(self, call_id: str, result: Result) -> None:
        """Record the one result of a call."""
        self.transcript.record(
            ToolResult(
                call_id=call_id,
                tool=self.calls.unanswered.pop(call_id),
                status=result.status,
                summary=self.redact(result.summary),
                output=self.fit_for_model(self.directory.tmp.as_seen(result.text)),
                target=result.target,
                exit_code=result.exit_code,
                job_id=result.job_id,
                files=[self.session.secrets.redacted(diff) for diff in result.files],
                left_out=result.left_out,
                images=result.images,
            )
        )
