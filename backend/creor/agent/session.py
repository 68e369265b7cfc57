"""A session is one conversation. It takes the user's messages, and starts and ends their turns."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from creor.agent.context import goals
from creor.agent.context.compaction import compact
from creor.agent.context.diagnostics import Diagnoser
from creor.agent.context.system_prompt import system_prompt
from creor.agent.context.user_message import UserMessage
from creor.agent.delegation.tool_services import services_for
from creor.agent.drafting.attempts import Trial, TrialPlan
from creor.agent.drafting.session_drafts import SessionDrafts
from creor.agent.loop import Loop
from creor.agent.model.connection import ModelConnection
from creor.agent.slash.drafts import as_task
from creor.agent.slash.mcp_prompts import fetch_mcp_prompt, is_mcp_prompt
from creor.agent.slash.parsing import split_command
from creor.agent.slash.registry import (
    Answer,
    check_is_known,
    describe_hidden_commands,
    needs_its_own_turn,
    run_slash_command,
)
from creor.agent.slash.turn_commands import TurnCommand
from creor.agent.state.background_tasks import FailureReporter, TurnTasks, log_failure
from creor.agent.state.budget import ModelBudget
from creor.agent.state.build_toolbox import build_toolbox
from creor.agent.state.permissions import Permissions
from creor.agent.state.project import Project
from creor.agent.state.questions import ApprovalQueue
from creor.agent.state.secrets import Secrets
from creor.agent.state.session_options import SessionOptions
from creor.agent.state.transcript import Transcript
from creor.agent.state.turn import AgentState, SessionResources, Turn
from creor.agent.state.turn_preparation import prepare_for_turn
from creor.agent.state.working_directory import WorkingDirectory
from creor.gate.hosts import grant_for_host
from creor.protocol.base import ConfigError, CreorError, PromptError, describe_error
from creor.protocol.board import JobList, Worktree
from creor.protocol.events import (
    EndReason,
    Failure,
    Notice,
    SettingsChange,
    SteerWithdrawn,
    TurnEnd,
    Usage,
)
from creor.protocol.host import Host
from creor.protocol.messages import Prompt
from creor.providers.base import ModelSetupError
from creor.providers.selection import secret_variables
from creor.sandbox.process import Processes
from creor.sessions.jobs import Jobs
from creor.sessions.log import LogFailure, SessionLog
from creor.sessions.records import Instructions, Steering
from creor.util.ids import new_id
from creor.util.tasks import run_uninterrupted
from creor.util.text import plural
from creor.workspace.journal import store

_TURN_IS_RUNNING = "A turn of this session is running. Wait for it, or stop it."
# A turn that runs in a draft is ended by the draft's own session.
_Outcome = EndReason | TurnEnd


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
    def __init__(
        self, project: Project, log: SessionLog, host: Host, options: SessionOptions
    ) -> None:
        self.project = project
        self.log = log
        self.options = options
        self._asker = ApprovalQueue(host.asker) if host.asker else None
        self._host = replace(host, asker=self._asker)
        self._transcript = Transcript(log, host.show)
        self.permissions = Permissions(
            project, self._host, settings=options.settings, trust=options.trust
        )
        self.permissions.remember_for_session(list(map(grant_for_host, options.allowed_hosts)))
        self.permissions.on_change = self._on_settings_changed
        self.permissions.draft_sets_policy = options.draft_sets_policy
        self.model_choice = options.model
        self.jobs = Jobs(on_change=self._on_jobs_changed, on_output=host.show)
        self.secrets = Secrets(lambda: options.model().keys.values())
        self.drafts = SessionDrafts(self, self._host, options, start_turn=self._start_follow_up)
        self.permissions.on_revoke = self.drafts.turns.pass_on_consent
        self._resources = SessionResources(
            permissions=self.permissions,
            processes=Processes(),
            jobs=self.jobs,
            secrets=self.secrets,
            failures=FailureReporter(self._warn_once),
            model_choice=options.model,
            move_to=self._move_to,
            make_services=services_for,
        )
        self._workspace_directory = WorkingDirectory(project)
        self._directory = self._workspace_directory
        self._diagnoser = Diagnoser()
        self._model = ModelConnection(project, options.model)
        self._undo_preparation: asyncio.Future[None] | None = None
        self._have_start_hooks_run = False
        # These messages were sent to a turn that stopped before it had attached their mentions.
        self._undelivered: list[UserMessage] = []

        # The rest describes the running turn, or else the last one.
        self._turn: Turn | None = None
        self._loop: Loop | None = None
        self._work: asyncio.Task[_Outcome] | None = None  # A cancel goes to this task.
        self._ending: asyncio.Task[TurnEnd] | None = None  # This task reports how `_work` ended.
        self._is_prompt_logged = False
        self._early_messages: list[UserMessage] = []  # These came before the prompt was logged.
        self._ran_elsewhere = False  # It was run by the process of a draft.
        self._is_closing = False

    @property
    def is_running(self) -> bool:
        return self._work is not None

    def submit(
        self, message: UserMessage, before_steering: Callable[[], None] | None = None
    ) -> Answered | Started | Steered:
        """Take a message from the user. Every front end sends its messages here.

        `before_steering` may raise, to keep the message from setting a card aside.
        """
        answer = run_slash_command(self, message.text)
        if answer is not None:
            return Answered(answer)
        if before_steering and (self.is_running or self.drafts.is_reviewing):
            before_steering()
        if self._ending is None or not self.is_running:
            return Started(self.start(message))
        self.steer(message)
        return Steered(self._ending)

    async def withdraw(self, message_id: str) -> None:
        """Take a message out of the running turn's queue."""
        if self.drafts.turns.is_running:
            await (await self.drafts.turns.process()).withdraw(message_id)
            return
        queue = self._loop.queued_messages if self._loop and self.is_running else []
        message = next((each for each in queue if each.id == message_id), None)
        if message is None:
            raise CreorError("The model already has that message. Send another to correct it.")
        queue.remove(message)
        self._transcript.record(SteerWithdrawn(id=message_id))

    def start(self, message: UserMessage) -> "asyncio.Task[TurnEnd]":
        """Start a turn for a text that the user did not just type, such as a scheduled prompt."""
        log_lock = ExitStack()
        log_lock.enter_context(self.log.writing())
        if self._loop:
            self._undelivered += self._loop.queued_messages
        self._loop = None
        self._is_prompt_logged = False
        self._early_messages = []
        self._work = asyncio.create_task(self._run_message(message))
        self._ending = asyncio.create_task(self._report_ending(self._work, log_lock))
        return self._ending

    async def follow_review(self) -> "asyncio.Task[TurnEnd] | None":
        """Wait for a draft's review. Return the turn that the user's answer has started, if any."""
        await self.drafts.wait_for_review()
        return self._ending if self.is_running else None

    async def job_board(self) -> tuple[JobList, dict[str, str]]:
        """Return the jobs, and the end of each command's output by the job's id."""
        if draft := self.drafts.turns.live_process():
            with suppress(CreorError):
                if logs := await draft.job_logs():
                    return self.log.conversation.jobs, logs
        return self.jobs.listed(), self.jobs.logs()

    def cancel(self) -> None:
        self.drafts.cancel_review()
        # A second cancel would cut the clean-up short.
        if self._work and not self._work.cancelling():
            self._work.cancel()

    async def close(self) -> None:
        was_stopped = self._work is not None and self._work.cancelling()
        self._is_closing = not was_stopped
        self.cancel()
        if self._work:
            await asyncio.wait([self._work])
        if self._undo_preparation:
            # Closing the project may cut it short, which is no failure to report.
            self._undo_preparation.cancel()
        await self.drafts.close()
        await self.jobs.stop(self.jobs.running("command"))
        await self._diagnoser.close()
        await self._resources.processes.close()
        for directory in {self._directory, self._workspace_directory}:
            await directory.close()
        await self._model.close()

    async def is_idle(self) -> bool:
        """Tell whether no turn, job or background process of this session is running."""
        if await self._resources.processes.has_leftovers():
            return False
        if draft := self.drafts.turns.live_process():
            with suppress(CreorError):
                if not await draft.is_idle():
                    return False
        namespaces = self._directory.sandbox.namespaces
        if namespaces and namespaces.has_processes():
            return False
        return not (self.is_running or self.drafts.is_reviewing or self.jobs.running("command"))

    async def release(self) -> None:
        """Give back an idle session's processes and connections. A turn starts them again."""
        for close in (self._directory.release, self._model.close, self.drafts.turns.close):
            if not self.is_running:  # A message may come while one of them closes.
                await close()

    def steer(self, message: UserMessage) -> None:
        """Queue a message for the running turn, which takes it in before its next request."""
        command_name, _ = split_command(message.text)
        if self.drafts.turns.is_running:
            if message.edits_in_place or needs_its_own_turn(command_name) or self._is_cancelled():
                raise CreorError(_TURN_IS_RUNNING)
            self.drafts.turns.steer(message)
            return
        is_starting = not self._is_prompt_logged and not self._is_cancelled()
        if is_starting and not command_name:
            self._early_messages.append(message)
            return
        turn = self._turn
        loop = self._loop
        can_steer = not self._is_ending() and not needs_its_own_turn(command_name)
        if not (can_steer and turn and loop):
            raise CreorError(_TURN_IS_RUNNING)
        check_is_known(message.text, turn.agent.toolbox.addons.skills, can_ask=turn.user.can_ask)
        parts = message.as_prompt(turn).model_dump(include={"attached", "context", "images"})
        if skill_text := TurnCommand.parse(message.text, turn).skill_text():
            parts["context"] = f"{parts['context']}\n\n{turn.redact(skill_text)}".strip()
        self._transcript.record(Steering(id=message.id, text=message.text, **parts))
        loop.queued_messages.append(message)
        if message.edits_in_place:
            turn.reviews_every_edit = True
        self.jobs.wake()

    def _is_cancelled(self) -> bool:
        return self._work is None or bool(self._work.cancelling())

    def _is_ending(self) -> bool:
        if self._is_cancelled():
            return True
        return self._turn is None or self._turn.tasks.turn_ended.done()

    def _save_state(self, change: SettingsChange | JobList) -> None:
        """Log a change, also between turns. If another window is writing, the next turn logs it."""
        if not self.log.all_prompts:
            return
        log_lock = nullcontext() if self.is_running else self.log.writing()
        with suppress(CreorError), log_lock:
            self.log.append(change)

    def _on_settings_changed(self, change: SettingsChange) -> None:
        self._save_state(change)
        self.drafts.turns.pass_on_consent()
        if change.settings.draft and self.options.reviews_drafts:
            self.drafts.turns.prepare()

    def _start_follow_up(self, message: UserMessage) -> None:
        self._resources.failures.watch(self.start(message), "The reply to a draft")

    def _on_jobs_changed(self, jobs: JobList) -> None:
        self._save_state(jobs)
        self._host.show(jobs)

    def _warn_once(self, text: str) -> None:
        self.permissions.tell_once(self.secrets.redact(text))

    async def _report_ending(self, work: "asyncio.Task[_Outcome]", log_lock: ExitStack) -> TurnEnd:
        with log_lock:
            await asyncio.wait([work])
            end = self._ending_of(work)
            for message in self._early_messages:
                self._host.show(Notice(text=f"This message was not sent: {message.text}"))
            if self._is_prompt_logged:
                with suppress(LogFailure):
                    self.log.append(end)
            self._work = None
        self._host.show(end)
        if not self._is_closing:
            self.drafts.offer_review(end)
        return end

    def _ending_of(self, work: "asyncio.Task[_Outcome]") -> TurnEnd:
        usage = Usage()
        if self._turn and self._is_prompt_logged and not self._ran_elsewhere:
            usage = self._turn.budget.usage
        if work.cancelled():
            return TurnEnd(reason="cancelled", usage=usage, interrupted=self._is_closing)
        if error := work.exception():
            return TurnEnd(reason="error", usage=usage, error=self._describe_failure(error))
        outcome = work.result()
        if not isinstance(outcome, TurnEnd):
            return TurnEnd(reason=outcome, usage=usage, error=None)
        is_interrupted = outcome.reason == "cancelled" and self._is_closing
        return outcome.model_copy(update={"interrupted": is_interrupted})

    def _describe_failure(self, error: BaseException) -> Failure | None:
        if not isinstance(error, Exception):
            return None
        log_failure("The turn", error)
        message = self.secrets.redact(describe_error(error))
        if isinstance(error, ModelSetupError):
            return Failure(message=message, fix="model", bad_setup=isinstance(error, ConfigError))
        if isinstance(error, PromptError):
            return Failure(message=message, fix="prompt", bad_setup=True)
        if isinstance(error, ConfigError):
            return Failure(message=message, fix="config", bad_setup=True)
        return Failure(message=message)

    async def _run_message(self, message: UserMessage) -> _Outcome:
        """Run the turn on the files that this process sees, or else have drafts run it."""
        await self.drafts.put_review_aside()
        name, words = split_command(message.text)
        self._ran_elsewhere = await self.drafts.should_run(message, command_name=name)
        if not self._ran_elsewhere:
            return await self._run_turn(message)
        prompt_count = len(self.log.all_prompts)
        try:
            await self.permissions.refresh()  # The user is asked about trust once, not per draft.
            if name == "try":
                return await self._run_attempts(message, TrialPlan.parse(words))
            task = as_task(message)
            return await self.drafts.run_turn(task, self._early_messages, command_name=name)
        finally:
            self._is_prompt_logged = len(self.log.all_prompts) > prompt_count

    async def _run_attempts(self, message: UserMessage, plan: TrialPlan) -> TurnEnd:
        """Run `/try`, which gives each attempt a session of its own."""
        self.drafts.refuse_if_it_holds_work()
        self._is_prompt_logged = True  # No message can join the attempts.
        trial = Trial(self, self._host, self.options, partial(Session, self.project))
        return await trial.run(message, plan)

    async def _run_turn(self, message: UserMessage) -> EndReason:
        turn = await self._new_turn(message.text)
        turn.reviews_every_edit = message.edits_in_place
        command = TurnCommand.parse(message.text, turn)
        mcp_prompt = None
        if is_mcp_prompt(command.name):
            mcp_prompt = await fetch_mcp_prompt(turn, command.name, command.words)
        loop = Loop(turn, self._model, self._diagnoser)
        warnings = await loop.brief_model()
        warnings += describe_hidden_commands(turn.agent.toolbox.addons.skills)
        prompt = message.as_prompt(turn)
        is_command = not command.is_for_the_model
        self._transcript.record(prompt.model_copy(update={"is_command": is_command}))
        self._is_prompt_logged = True
        if command.is_for_the_model:
            self._loop = loop
        try:
            while self._loop and self._early_messages:
                self.steer(self._early_messages.pop(0))
            for warning in warnings:
                self.permissions.tell_once(warning)
            await self._recover_state()
            await command.apply(turn)
            if mcp_prompt:
                self._transcript.record(mcp_prompt)
            if command.name == "compact":
                await self._compact_on_request(turn, command.words)
            if not command.is_for_the_model:
                return "done"
            return await self._run_loop(turn, loop, message)
        finally:
            await run_uninterrupted(self._finish_turn(turn))

    async def _new_turn(self, prompt: str) -> Turn:
        worktree = self.log.conversation.worktree
        if not (worktree.name and Path(worktree.root).is_dir()):
            worktree = Worktree()
        await self._change_directory(worktree)
        directory = self._directory
        gate = await self.permissions.refresh()
        self.secrets.key_variables = secret_variables(gate.config)
        await self._model.choose(gate.settings, gate.config, self.log.conversation.last_reply)
        if self._was_last_turn_rewound():
            directory.seen.forget()  # What the model had read is no longer in its context.
        toolbox = await build_toolbox(directory.project, gate, self._host, self.options.tools)
        turn = Turn(
            identity=store.JournalTurn(new_id(), self.log.id, prompt),
            session=self._resources,
            directory=directory,
            agent=AgentState(toolbox, inbox=self.jobs.inbox, asker=self._asker),
            transcript=self._transcript,
            budget=ModelBudget(self._model.facts.context_limit),
            tasks=TurnTasks(self._resources.failures),
        )
        self._turn = turn
        if not self.log.conversation.system:
            self._transcript.record(Instructions(text=await system_prompt(self.project.origin)))
        return turn

    def _was_last_turn_rewound(self) -> bool:
        if self._turn is None:
            return False
        return all(prompt.turn != self._turn.identity.id for prompt in self.log.prompts())

    async def _recover_state(self) -> None:
        """Deal with what a crash, a rewind or the time between turns has left behind."""
        conversation = self.log.conversation
        record = self._transcript.record
        if restored := await self.project.lander.recover():
            files = plural(len(restored), "file")
            record(Notice(text=f"A crash cut an edit short. It is taken back in {files}."))
        goals.pause(self._transcript)
        self.jobs.restore(conversation.jobs)
        jobs = self.jobs.listed()
        if jobs != conversation.jobs:
            record(jobs)
        if conversation.worktree != self._directory.worktree:
            record(Notice(text=f"The worktree {conversation.worktree.name} is gone."))
            await self._move_to(Worktree())

    async def _compact_on_request(self, turn: Turn, instructions: str) -> None:
        await self._model.connect(turn)
        if not await compact(turn, self._model, instructions=instructions):
            self._transcript.record(Notice(level="info", text="There is nothing to compact."))

    async def _run_loop(self, turn: Turn, loop: Loop, message: UserMessage) -> EndReason:
        if message.focus:
            turn.agent.reached_folders.add(message.focus.path.parent)
        gate = self.permissions.gate
        may_run_commands = "bash" in turn.agent.toolbox.all() and not gate.why_locked("bash")
        needs_snapshot = may_run_commands and not gate.why_commands_may_only_read
        prepare = partial(prepare_for_turn, turn.project, needs_snapshot=needs_snapshot)
        self._undo_preparation = asyncio.get_running_loop().run_in_executor(None, prepare)
        self._resources.failures.watch(self._undo_preparation, "Preparing undo")
        if may_run_commands:
            self.project.sandbox_support()  # Start this now. The first command awaits its outcome.

        # A rewind may have removed some of the undelivered messages.
        prompts = {each.prompt for each in self.log.conversation.said if isinstance(each, Prompt)}
        undelivered = [each for each in self._undelivered if each.text in prompts]
        self._undelivered = []
        if self._needs_start_hooks():
            await loop.hooks.at_session_start()
            self._have_start_hooks_run = True
        return await loop.run([*undelivered, message], self.options.max_requests)

    def _needs_start_hooks(self) -> bool:
        """They run again if a rewind or `/clear` has taken the session back to its start."""
        return not self._have_start_hooks_run or len(self.log.conversation.said) == 1

    async def _finish_turn(self, turn: Turn) -> None:
        turn.tasks.turn_ended.set_result(None)
        await self.jobs.stop(self.jobs.running("agent"))
        await turn.tasks.wait()
        goals.pause(self._transcript)

    async def _move_to(self, worktree: Worktree) -> None:
        """Move the running turn to a worktree or back to the workspace, and tell the model."""
        assert self._turn
        await self._change_directory(worktree)
        self._turn.directory = self._directory
        self._transcript.record(worktree)
        text = ""
        if worktree.name:
            text = f"You work in the git worktree {worktree.root}. Relative paths count from there."
        self._transcript.pin("worktree", text, when_ended=f"You work in {self.project.root} again.")
        await self.permissions.refresh()

    async def _change_directory(self, worktree: Worktree) -> None:
        previous = self._directory
        if worktree == previous.worktree:
            return
        await self._diagnoser.forget()
        if worktree.name:
            self._directory = WorkingDirectory(self.project, worktree)
        else:
            self._directory = self._workspace_directory
        self.permissions.project = self._directory.project
        if previous is not self._workspace_directory:
            await run_uninterrupted(previous.close())
