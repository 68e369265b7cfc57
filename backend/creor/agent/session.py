"""A conversation, and the life of each of its turns."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from creor.agent.context import goals
from creor.agent.context.compaction import compact
from creor.agent.context.diagnostics import Diagnoser
from creor.agent.context.system_prompt import system_prompt
from creor.agent.context.user_message import UserMessage
from creor.agent.delegation.tool_services import services_for
from creor.agent.loop import Loop
from creor.agent.model.connection import ModelConnection
from creor.agent.slash.parsing import split_command
from creor.agent.slash.registry import Answer, needs_its_own_turn, run_slash_command
from creor.agent.slash.turn_commands import TurnCommand
from creor.agent.state.approval_queue import ApprovalQueue
from creor.agent.state.build_toolbox import build_toolbox
from creor.agent.state.permissions import Permissions, Trust
from creor.agent.state.project import Project
from creor.agent.state.secrets import Secrets
from creor.agent.state.toolbox import ToolFilter
from creor.agent.state.turn import Turn
from creor.agent.state.working_directory import WorkingDirectory
from creor.protocol.base import ConfigError, CreorError, describe_error
from creor.protocol.board import JobList, Worktree
from creor.protocol.events import EndReason, Failure, Notice, SettingsChange, TurnEnd, Usage
from creor.protocol.host import Host
from creor.protocol.messages import Prompt
from creor.protocol.settings import Settings
from creor.providers.base import ModelSetupError
from creor.providers.selection import ModelChoice, secret_variables
from creor.sandbox.process import Processes
from creor.sessions.jobs import Jobs
from creor.sessions.log import LogFailure, SessionLog
from creor.sessions.records import Instructions, Steering
from creor.util.ids import new_id
from creor.util.tasks import run_uninterrupted
from creor.util.text import plural
from creor.workspace.journal import store
from creor.workspace.journal.housekeeping import enforce_quota

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    settings: Settings = field(default_factory=Settings)
    trust: Trust = field(default_factory=Trust)
    tools: ToolFilter = field(default_factory=ToolFilter)
    max_requests: int = 500
    model: Callable[[], ModelChoice] = ModelChoice  # an editor's set-up may change at any time


def resumed_settings(log: SessionLog) -> Settings:
    """A choice to do without the sandbox is not one to find still on, days later."""
    last = log.settings
    policy = "smart" if last.policy == "bypass" else last.policy
    sandbox = None if last.sandbox == "danger-full-access" else last.sandbox
    return last.model_copy(update={"policy": policy, "sandbox": sandbox})


@dataclass(frozen=True)
class Answered:
    """The message was a slash command that needs no turn."""

    answer: Answer

    async def text(self) -> str:
        if isinstance(self.answer, str):
            return self.answer
        return await self.answer


@dataclass(frozen=True)
class Started:
    """The message has started a turn. The task always ends in a `TurnEnd`, whatever goes wrong."""

    turn: "asyncio.Task[TurnEnd]"


@dataclass(frozen=True)
class Steered:
    """The message has gone to the turn that was already running."""

    turn: "asyncio.Task[TurnEnd]"


class Session:
    def __init__(self, project: Project, log: SessionLog, host: Host, options: Options) -> None:
        self.project, self.log, self.options = project, log, options
        self._host = replace(host, asker=host.asker and ApprovalQueue(host.asker))
        self.permissions = Permissions(project, self._host, options.settings, options.trust)
        self.permissions.on_change = self._keep
        self.model_choice = options.model
        self.jobs = Jobs(self._tell_of_jobs)
        self.secrets = Secrets(lambda: options.model().keys.values())
        self._processes = Processes()
        self._site = self._home_site = WorkingDirectory(project)
        self._diagnoser = Diagnoser()
        self._link = ModelConnection(project, options.model)
        self._turn: Turn | None = None
        self._loop: Loop | None = None
        self._work: asyncio.Task[EndReason] | None = None
        self._ending: asyncio.Task[TurnEnd] | None = None
        self._began = False
        self._unheard: list[UserMessage] = []  # of a turn that stopped; their mentions are owed

    @property
    def is_running(self) -> bool:
        return self._work is not None

    def submit(
        self, message: UserMessage, answer_waiting: Callable[[str], bool] | None = None
    ) -> Answered | Started | Steered:
        """Take a message from the user. Every front end sends its messages here.

        While a turn runs, `answer_waiting` may take the text as the answer to a waiting question.
        It returns whether it did.
        """
        answer = run_slash_command(self, message.text)
        if answer is not None:
            return Answered(answer)
        if self._ending is None or not self.is_running:
            self._ending = self.start(message)
            return Started(self._ending)
        if answer_waiting is None or not answer_waiting(message.text):
            self._steer(message)
        return Steered(self._ending)

    def start(self, message: UserMessage) -> "asyncio.Task[TurnEnd]":
        """Start a turn for a text that the user did not just type, such as a scheduled prompt."""
        held = ExitStack()
        held.enter_context(self.log.writing())
        self._unheard += self._loop.unheard if self._loop else []
        self._loop, self._began = None, False
        self._work = asyncio.create_task(self._run(message))
        return asyncio.create_task(self._conclude(self._work, held))

    def _steer(self, message: UserMessage) -> None:
        """The running turn takes it in before its next request."""
        turn, loop = self._turn, self._loop
        is_open = self._work and not self._work.cancelling() and turn and not turn.over.done()
        if not (is_open and loop and turn) or needs_its_own_turn(split_command(message.text)[0]):
            raise CreorError("A turn of this session is running. Wait for it, or stop it.")
        parts = message.as_prompt(turn).model_dump(include={"attached", "context", "images"})
        turn.record(Steering(text=message.text, **parts))
        loop.unheard.append(message)
        self.jobs.wake()

    def cancel(self) -> None:
        # A second cancel would cut the clean-up short.
        if self._work and not self._work.cancelling():
            self._work.cancel()

    async def close(self) -> None:
        self.cancel()
        if self._work:
            await asyncio.wait([self._work])
        await self.jobs.stop(self.jobs.running("command"))
        await self._diagnoser.close()
        await self._processes.close()
        for site in {self._site, self._home_site}:
            await site.close()
        await self._link.close()

    def _keep(self, change: SettingsChange | JobList) -> None:
        """Also between turns. If another window is writing, the next turn does it."""
        if self.log.all_prompts:
            with suppress(CreorError), nullcontext() if self._work else self.log.writing():
                self.log.append(change)

    def _tell_of_jobs(self, jobs: JobList) -> None:
        self._keep(jobs)
        self._host.show(jobs)

    async def _conclude(self, work: "asyncio.Task[EndReason]", held: ExitStack) -> TurnEnd:
        with held:
            await asyncio.wait([work])
            error = None if work.cancelled() else work.exception()
            reason: EndReason = (
                "cancelled" if work.cancelled() else "error" if error else work.result()
            )
            usage = self._turn.usage if self._turn and self._began else Usage()
            end = TurnEnd(reason=reason, usage=usage, error=self._failure(error))
            with suppress(LogFailure):
                if self._began:
                    self.log.append(end)
            self._work = None
        self._host.show(end)
        return end

    def _failure(self, error: BaseException | None) -> Failure | None:
        if not isinstance(error, Exception):
            return None
        if not isinstance(error, CreorError | OSError):
            _logger.error("The turn failed", exc_info=error)
        message = self.secrets.redact(describe_error(error))
        if isinstance(error, ModelSetupError):
            return Failure(message=message, fix="model", bad_setup=isinstance(error, ConfigError))
        if isinstance(error, ConfigError):
            return Failure(message=message, fix="config", bad_setup=True)
        return Failure(message=message)

    async def _run(self, message: UserMessage) -> EndReason:
        turn = await self._prepare(message.text)
        command = TurnCommand.of(message.text, turn)
        loop = Loop(turn, self._link, self._diagnoser)
        warnings = await loop.brief()
        turn.record(
            message.as_prompt(turn).model_copy(update={"is_command": not command.is_for_the_model})
        )
        self._began, self._loop = True, loop if command.is_for_the_model else None
        try:
            for text in warnings:
                self.permissions.tell_once(text)
            await self._pick_up(turn)
            await command.apply(turn)
            if command.name == "compact":
                await self._link.connect(turn)
                if not await compact(turn, self._link, command.words):
                    turn.record(Notice(level="info", text="There is nothing to compact."))
            return await self._converse(turn, loop, message) if self._loop else "done"
        finally:
            await run_uninterrupted(self._wind_down(turn))

    async def _converse(self, turn: Turn, loop: Loop, message: UserMessage) -> EndReason:
        if message.focus:
            turn.folders.add(message.focus.path.parent)
        runs_commands = "bash" in turn.toolbox.all() and not self.permissions.gate.lock_on("bash")
        asyncio.get_running_loop().run_in_executor(None, _snapshot, turn.project, runs_commands)
        if runs_commands:
            self.project.sandbox_support()
        said = {each.prompt for each in self.log.conversation.said if isinstance(each, Prompt)}
        owed, self._unheard = [each for each in self._unheard if each.text in said], []
        return await loop.run([*owed, message], self.options.max_requests)

    async def _prepare(self, text: str) -> Turn:
        stored = self.log.conversation.worktree
        await self._enter(stored if stored.name and Path(stored.root).is_dir() else Worktree())
        site, gate = self._site, await self.permissions.refresh()
        self.secrets.key_variables = secret_variables(gate.config)
        await self._link.choose(gate.settings, gate.config)
        if self._turn and all(p.turn != self._turn.identity.id for p in self.log.prompts()):
            site.seen.forget()  # what the model read was rewound
        turn = self._turn = Turn(
            store.JournalTurn(new_id(), self.log.id, text),
            self.log,
            self._host,
            self.permissions,
            await build_toolbox(site.project, gate, self._host, self.options.tools),
            self._processes,
            self.jobs,
            self.secrets,
            self.options.model,
            self._move_to,
            services_for,
            site.project,
            site.session_sandbox,
            site.seen,
            self.jobs.inbox,
            context_limit=self._link.facts.context_limit,
        )
        if not self.log.conversation.system:
            turn.record(Instructions(text=await system_prompt(self.project.root)))
        return turn

    async def _pick_up(self, turn: Turn) -> None:
        """What a crash, a rewind or the time between turns has left."""
        conversation = self.log.conversation
        if restored := await self.project.lander.recover():
            files = plural(len(restored), "file")
            turn.record(Notice(text=f"A crash cut an edit short. It is taken back in {files}."))
        goals.pause(turn)
        self.jobs.restore(conversation.jobs)
        if (jobs := self.jobs.listed()) != conversation.jobs:
            turn.record(jobs)
        if conversation.worktree != self._site.worktree:
            turn.record(Notice(text=f"The worktree {conversation.worktree.name} is gone."))
            await self._move_to(Worktree())

    async def _wind_down(self, turn: Turn) -> None:
        turn.over.set_result(None)
        await self.jobs.stop(self.jobs.running("agent"))
        await asyncio.gather(*turn.chores, return_exceptions=True)
        goals.pause(turn)

    async def _move_to(self, worktree: Worktree) -> None:
        turn = self._turn
        assert turn
        await self._enter(worktree)
        turn.project, turn.session_sandbox, turn.seen = (
            self._site.project,
            self._site.session_sandbox,
            self._site.seen,
        )
        turn.record(worktree)
        here = f"You work in the git worktree {worktree.root}. Relative paths count from there."
        turn.pin("worktree", here * bool(worktree.name), f"You work in {self.project.root} again.")
        await self.permissions.refresh()

    async def _enter(self, worktree: Worktree) -> None:
        if worktree != (left := self._site).worktree:
            await self._diagnoser.forget()
            self._site = (
                WorkingDirectory(self.project, worktree) if worktree.name else self._home_site
            )
            self.permissions.project = self._site.project
            if left is not self._home_site:
                await run_uninterrupted(left.close())


def _snapshot(project: Project, runs_commands: bool) -> None:
    """Runs while the model thinks. A command waits for it, and reports its failure."""
    with suppress(CreorError, OSError):
        enforce_quota(project.journal)
        if runs_commands:
            project.recorder.rescan()
