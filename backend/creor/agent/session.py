"""A conversation, and the loop that runs each of its turns."""

import asyncio
import logging
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from creor.agent.asking_model import ask_model
from creor.agent.confiner import Confiner
from creor.agent.diagnosing import Diagnoser
from creor.agent.dispatch import Dispatcher
from creor.agent.permissions import Permissions, Trust
from creor.agent.project import Project
from creor.agent.prompt import Focus, describe_settings, system_prompt
from creor.agent.turn import Turn
from creor.gate.standing import Standing
from creor.protocol.base import ConfigError, CreorError, describe_error, new_id, plural
from creor.protocol.events import (
    EndReason,
    Event,
    Failure,
    Notice,
    Retry,
    SettingsChange,
    TextDelta,
    TurnEnd,
    Usage,
)
from creor.protocol.host import Host
from creor.protocol.messages import ModelRequest, Note, Prompt, Reply
from creor.protocol.settings import Settings
from creor.protocol.tasks import until_cancelled
from creor.providers.base import ModelSetupError, Provider
from creor.providers.chat_completions import ChatCompletions
from creor.providers.selection import ModelChoice, choose_endpoint, secret_variables
from creor.sandbox.process import Processes
from creor.sessions.log import Instructions, SessionLog
from creor.sessions.views import conversation, last_settings
from creor.tools.base import Tool
from creor.tools.catalog import TOOLS
from creor.workspace.seen import SeenFiles
from creor.workspace.undo import store

MAX_PROMPT_CHARS = 1_000_000
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    settings: Settings = field(default_factory=Settings)
    trust: Trust = field(default_factory=Trust)
    tools: frozenset[str] = frozenset(TOOLS)
    max_requests: int = 500

    def listed(self) -> dict[str, Tool[Any]]:
        return {name: tool for name, tool in TOOLS.items() if name in self.tools}

    def offered(self, standing: Standing) -> dict[str, Tool[Any]]:
        return {name: tool for name, tool in self.listed().items() if not standing.lock_on(name)}


class Session:
    def __init__(self, project: Project, log: SessionLog, host: Host, options: Options) -> None:
        self.project, self.log = project, log
        self._host, self._options = host, options
        self.permissions = Permissions(project, host, options.settings, options.trust)
        self._processes = Processes()
        self._confiner = Confiner(project.root, project.home)
        self._seen = SeenFiles(project.workspace)
        self._diagnoser = Diagnoser()
        self._provider: Provider | None = None
        self._turn: Turn | None = None
        self._work: asyncio.Task[EndReason] | None = None
        self._usage = Usage()
        self._began = False

    def start(
        self, text: str, model: ModelChoice, focus: Focus | None = None
    ) -> "asyncio.Task[TurnEnd]":
        """Runs one turn. It always ends in a `TurnEnd`, whatever goes wrong."""
        if self._work:
            raise CreorError("A turn of this session is running. Wait for it, or stop it.")
        if not text.strip() or len(text) > MAX_PROMPT_CHARS:
            raise ConfigError(f"The prompt is empty, or over {MAX_PROMPT_CHARS:,} characters.")
        held = ExitStack()
        held.enter_context(self.log.writing())
        self._usage, self._began = Usage(), False
        self._work = asyncio.create_task(self._run(text, model, focus))
        return asyncio.create_task(self._conclude(self._work, held))

    def cancel(self) -> None:
        # A second cancel would cut the clean-up short.
        if self._work and not self._work.cancelling():
            self._work.cancel()

    async def close(self) -> None:
        self.cancel()
        if self._work:
            await asyncio.wait([self._work])
        await self._diagnoser.close()
        await self._processes.close()
        await asyncio.to_thread(self._confiner.close)
        self._seen.close()
        if self._provider:
            await self._provider.close()

    async def _conclude(self, work: "asyncio.Task[EndReason]", held: ExitStack) -> TurnEnd:
        with held:
            await asyncio.wait([work])
            error = None if work.cancelled() else work.exception()
            reason: EndReason = (
                "cancelled" if work.cancelled() else "error" if error else work.result()
            )
            end = TurnEnd(reason=reason, usage=self._usage, error=self._failure(error))
            with suppress(OSError):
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
        message = self._turn.redact(describe_error(error)) if self._turn else describe_error(error)
        if isinstance(error, ModelSetupError):
            return Failure(message=message, fix="model", bad_setup=isinstance(error, ConfigError))
        if isinstance(error, ConfigError):
            return Failure(message=message, fix="config", bad_setup=True)
        return Failure(message=message)

    async def _run(self, text: str, model: ModelChoice, focus: Focus | None) -> EndReason:
        turn, provider = await self._begin(text, model, focus)
        runs_commands = "bash" in self._options.offered(self.permissions.gate)
        asyncio.get_running_loop().run_in_executor(None, self._snapshot, runs_commands)
        if runs_commands:
            self.project.sandbox_support()
        dispatcher = Dispatcher(turn, self._options.listed())
        specs = {name: tool.spec() for name, tool in self._options.listed().items()}
        system = next(r.text for r in self.log.records if isinstance(r, Instructions))
        await self._diagnoser.begin(turn)
        for _ in range(self._options.max_requests):
            await self._diagnoser.report(turn)
            if changed := await asyncio.to_thread(self._seen.take_changed):
                names = ", ".join(map(self.project.workspace.display, changed))
                turn.record(
                    Note(text=f"Changed since you read them: {names}. Read before editing.")
                )
            self._note_settings(turn)
            offered = [specs[name] for name in self._options.offered(self.permissions.gate)]
            reply = await self._reply(
                turn, provider, ModelRequest(system, conversation(self.log.records), offered)
            )
            if not reply.calls:
                if reply.cut_off or not reply.text:
                    turn.record(
                        Notice(
                            text="The reply hit the length limit."
                            if reply.cut_off
                            else "The model's reply was empty."
                        )
                    )
                return "done"
            await dispatcher.run(reply)
            if dispatcher.stopped:
                return "stopped"
        return "max_turns"

    async def _begin(
        self, text: str, model: ModelChoice, focus: Focus | None
    ) -> tuple[Turn, Provider]:
        project, permissions = self.project, self.permissions
        await permissions.refresh()
        endpoint = await until_cancelled(choose_endpoint(model, permissions.gate.config))
        if self._provider is None or self._provider.endpoint != endpoint:
            if self._provider:
                await self._provider.close()
            self._provider = await asyncio.to_thread(ChatCompletions, endpoint)
        if self._turn and all(p.turn != self._turn.identity.id for p in self.log.prompts()):
            self._seen.forget()  # what the model read was rewound
        turn = self._turn = Turn(
            store.Turn(new_id(), self.log.id, text),
            project,
            self.log,
            self._host,
            permissions,
            self._processes,
            self._confiner,
            self._seen,
            secret_variables(permissions.gate.config),
            [*model.keys.values()],
        )
        if not any(isinstance(record, Instructions) for record in self.log.records):
            turn.record(Instructions(text=await system_prompt(project.root)))
        attached = context = ""
        if focus:
            name = project.workspace.display(focus.path)
            attached = focus.label(name)
            context = focus.describe(name, may_read=permissions.gate.may_read(focus.path))
        turn.record(
            Prompt(
                turn=turn.identity.id, prompt=text, attached=attached, context=turn.redact(context)
            )
        )
        self._began = True
        if restored := await project.lander.recover():
            files = plural(len(restored), "file")
            turn.record(Notice(text=f"A crash cut an edit short. It is taken back in {files}."))
        return turn, self._provider

    def _note_settings(self, turn: Turn) -> None:
        old, new = last_settings(self.log.records), self.permissions.settings
        if new != old:
            turn.record(SettingsChange(settings=new))
            if describe_settings(new) != describe_settings(old):
                turn.record(Note(text=describe_settings(new)))

    def _snapshot(self, runs_commands: bool) -> None:
        """Runs while the model thinks. A command waits for it, and reports its failure."""
        with suppress(CreorError, OSError):
            self.project.journal.enforce_quota()
            if runs_commands:
                self.project.snapshot.rescan()

    async def _reply(self, turn: Turn, provider: Provider, request: ModelRequest) -> Reply:
        said: list[str] = []

        def show(event: Event) -> None:
            if isinstance(event, TextDelta):
                said.append(event.text)
            elif isinstance(event, Retry):
                said.clear()
                event = Retry(cause=turn.redact(event.cause), seconds=event.seconds)
            self._host.show(event)

        try:
            reply = await until_cancelled(ask_model(provider, request, show))
        except (asyncio.CancelledError, CreorError):
            if said:  # the user has read it, so it stays in the conversation
                turn.record(Reply(model=provider.endpoint.name, text="".join(said)))
            raise
        self._usage += reply.usage
        turn.record(reply)
        return reply
