"""The loop of one turn: tell the model what is new, get its reply, and run the reply's calls."""

import asyncio

from creor.addons.memory import MemoryNote
from creor.agent.context import briefing, compaction
from creor.agent.context.diagnostics import Diagnoser
from creor.agent.context.goals import GoalKeeper
from creor.agent.context.mentions import deliver_messages
from creor.agent.context.project_instructions import ProjectInstructions
from creor.agent.context.server_instructions import report_server_instructions
from creor.agent.context.standing import OUT_OF_THE_DRAFT, describe_draft, describe_standing
from creor.agent.context.system_prompt import describe_settings
from creor.agent.context.user_message import UserMessage
from creor.agent.dispatch.dispatcher import Dispatcher
from creor.agent.dispatch.event_hooks import EventHooks
from creor.agent.model.connection import ModelConnection
from creor.agent.model.unfinished_replies import find_unfinished
from creor.agent.state.turn import Turn
from creor.protocol.base import CreorError
from creor.protocol.events import (
    Activity,
    EndReason,
    Event,
    Notice,
    Retry,
    SettingsChange,
    TextDelta,
    ToolProgress,
)
from creor.protocol.messages import ModelRequest, Note, Reply
from creor.providers.base import ContextOverflow
from creor.sessions.records import Pin
from creor.sessions.views import context_usage
from creor.tools.services import MAIN
from creor.util.text import plural

_MAX_CONTINUATIONS = 2  # The model may go on this often in a row after hitting the length limit.
_MAX_REMINDERS = 2  # The model is asked again this often in a row after an unfinished reply.


class Loop:
    """Runs the main agent for one turn, or a child agent for its task."""

    def __init__(self, turn: Turn, model: ModelConnection, diagnoser: Diagnoser) -> None:
        self.queued_messages: list[UserMessage] = []  # The user sent these while the turn ran.
        self.request_count = 0
        self._turn = turn
        self._transcript = turn.transcript
        self._model = model
        self._diagnoser = diagnoser
        self._instructions = ProjectInstructions(turn)
        self._briefed_project = turn.project
        self._dispatcher = Dispatcher(turn)
        self.hooks = EventHooks(turn)
        self._goal = GoalKeeper(turn.transcript)
        self._cut_offs_in_a_row = 0
        self._reminders_in_a_row = 0
        self._may_compact = True

    async def run(self, messages: list[UserMessage], max_requests: int) -> EndReason:
        await self._diagnoser.begin(self._turn)
        await deliver_messages(self._turn, messages, were_queued=False)
        while self.request_count < max_requests and self._goal.take_step():
            self.request_count += 1
            await self._tell_model_what_is_new()
            reply = await self._next_reply()
            if reply.calls:
                self._cut_offs_in_a_row = 0
                self._reminders_in_a_row = 0
                self._goal.note_activity()
                await self._dispatcher.run(reply)
                await self.hooks.after_edits()
                if self._dispatcher.must_stop:
                    return "stopped"
            elif not await self._continues_without_calls(reply):
                return "done"
        return "max_turns"

    async def brief_model(self) -> list[str]:
        """Tell the model the project's instructions and what it can use. Return any warnings."""
        turn = self._turn
        self._instructions = ProjectInstructions(turn)
        self._briefed_project = turn.project
        warnings = list(turn.agent.toolbox.addons.problems)

        def read_files() -> tuple[list[Pin | Notice], list[MemoryNote]]:
            try:
                notes = turn.project.memory.notes()
            except CreorError as error:
                notes = []
                warnings.append(str(error))
            return self._instructions.changes_at_start(), notes

        changes, notes = await asyncio.to_thread(read_files)
        gate = turn.permissions.gate
        briefing.list_capabilities(
            self._transcript,
            turn.agent.toolbox,
            gate=gate,
            notes=notes,
            context_limit=turn.budget.context_limit,
        )
        self._report_standing()
        self._transcript.record(*(each for each in changes if isinstance(each, Pin)))
        return warnings + [each.text for each in changes if isinstance(each, Notice)]

    async def _continues_without_calls(self, reply: Reply) -> bool:
        """Decide whether the turn goes on after a reply that would normally end it."""
        if self._continues_after_cut_off(reply):
            return True
        if reply.cut_off:
            self._transcript.record(Notice(text="The reply hit the length limit."))
        elif self._asks_again_if_unfinished(reply):
            return True
        elif not reply.text.strip():
            self._transcript.record(Notice(text="The model's reply was empty."))
        await self._wait_for_background_agents()
        if not self._has_messages() and await self._diagnoser.report_late_check(self._turn):
            return True
        if self._has_messages() or self._goal.continues_after_idle_reply():
            return True
        if self._turn.agent.name != MAIN:
            return False
        # The user may send another message while the hooks run.
        return await self.hooks.send_model_back() or self._has_messages()

    def _continues_after_cut_off(self, reply: Reply) -> bool:
        if not reply.cut_off:
            self._cut_offs_in_a_row = 0
            return False
        self._cut_offs_in_a_row += 1
        if self._cut_offs_in_a_row > _MAX_CONTINUATIONS:
            return False
        text = "Your reply hit the length limit, and no call in it ran. Go on in smaller steps."
        self._transcript.record(Note(text=text))
        return True

    def _asks_again_if_unfinished(self, reply: Reply) -> bool:
        unfinished = find_unfinished(reply)
        if unfinished is None:
            self._reminders_in_a_row = 0
            return False
        self._reminders_in_a_row += 1
        if self._reminders_in_a_row > _MAX_REMINDERS:
            raise CreorError(unfinished.failure)
        self._transcript.record(Note(text=unfinished.reminder))
        return True

    def _has_messages(self) -> bool:
        return bool(self.queued_messages or self._turn.agent.inbox)

    async def _wait_for_background_agents(self) -> None:
        """Keep the main agent's turn open until a message comes or no child agent is left."""
        if self._turn.agent.name != MAIN:
            return
        jobs = self._turn.session.jobs
        while not self._has_messages():
            working = [job.work for job in jobs.running("agent") if job.work]
            if not working:
                return
            self._transcript.show(Activity(text=f"Waiting for {plural(len(working), 'agent')}…"))
            news = asyncio.ensure_future(jobs.news())
            try:
                await asyncio.wait([news, *working], return_when=asyncio.FIRST_COMPLETED)
            finally:
                news.cancel()

    async def _tell_model_what_is_new(self) -> None:
        turn = self._turn
        await self._diagnoser.report(turn)
        await self._report_changed_files()
        while self.queued_messages:
            messages = self.queued_messages
            self.queued_messages = []
            await deliver_messages(turn, messages, were_queued=True)
        await self._report_new_instructions()
        while turn.agent.inbox:
            self._transcript.record(Note(text=turn.redact(turn.agent.inbox.pop(0))))
        self._report_outside_tools()
        self._report_settings()
        self._report_standing()

    async def _report_changed_files(self) -> None:
        if changed := await asyncio.to_thread(self._turn.directory.seen.take_changed):
            names = ", ".join(map(self._turn.project.workspace.display, changed))
            text = f"Changed since you last read or edited them: {names}. Read before editing."
            self._transcript.record(Note(text=text))

    async def _report_new_instructions(self) -> None:
        """Pass on the instructions of a new worktree, and of folders that the work has reached."""
        if self._turn.project is not self._briefed_project:
            await self.brief_model()
        folders = set(self._turn.agent.reached_folders)
        self._turn.agent.reached_folders.clear()
        if self._instructions.has_unvisited(folders):
            changes = await asyncio.to_thread(self._instructions.changes_in, folders)
            self._transcript.record(*changes)

    def _report_outside_tools(self) -> None:
        turn = self._turn
        briefing.list_outside_tools(self._transcript, turn.agent.toolbox, turn.permissions.gate)
        report_server_instructions(turn)
        for server in turn.agent.toolbox.servers.values():
            for warning in server.warnings:
                turn.permissions.tell_once(turn.redact(warning))
            if server.state == "failed":
                turn.permissions.tell_once(turn.redact(f"The MCP server {server.describe()}."))

    def _report_settings(self) -> None:
        settings = self._turn.permissions.settings
        if settings != self._transcript.log.settings:
            self._transcript.record(SettingsChange(settings=settings))
        when_ended = "You can edit and run commands again."
        self._transcript.pin("settings", describe_settings(settings), when_ended=when_ended)

    def _report_standing(self) -> None:
        turn = self._turn
        standing = describe_standing(
            turn.permissions,
            can_ask=turn.user.can_ask,
            sandbox_works=turn.project.may_have_a_sandbox,
        )
        self._transcript.pin("standing", standing)
        when_ended = OUT_OF_THE_DRAFT.format(root=turn.project.origin)
        self._transcript.pin("draft", describe_draft(turn.permissions.gate), when_ended=when_ended)

    async def _next_reply(self) -> Reply:
        await self._model.connect(self._turn)
        await self._compact_if_due()
        try:
            return await self._request_reply_or_make_room()
        except ContextOverflow as error:
            raise CreorError(
                f"{error} Compaction cannot make room. Send less, or choose a larger model."
            ) from error

    async def _compact_if_due(self) -> None:
        limit = self._model.facts.context_limit
        if not (self._may_compact and compaction.is_due(self._transcript.conversation, limit)):
            return
        try:
            await compaction.compact(self._turn, self._model)
        except CreorError as error:  # The request itself may still fit.
            self._may_compact = False
            self._transcript.record(Notice(text=self._turn.redact(f"Compaction failed. {error}")))

    async def _request_reply_or_make_room(self) -> Reply:
        try:
            return await self._request_reply()
        except ContextOverflow:
            if not await compaction.compact(self._turn, self._model, overflowed=True):
                raise
        return await self._request_reply()

    async def _request_reply(self) -> Reply:
        turn = self._turn
        streamed: list[str] = []

        def show(event: Event) -> None:
            if type(event) is TextDelta:
                streamed.append(event.text)
            elif type(event) is Retry:
                streamed.clear()
            elif type(event) is Notice:
                event = Notice(text=turn.redact(event.text))
            elif type(event) is ToolProgress:
                event = event.model_copy(update={"text": turn.redact(event.text)})
            self._transcript.show(event)

        request = self._build_request()
        try:
            reply = await self._model.get_reply(turn, request, show)
        except (asyncio.CancelledError, CreorError):
            if streamed:  # The user has read this text, so it stays in the conversation.
                self._transcript.record(Reply(model=self._model.name, text="".join(streamed)))
            raise
        turn.budget.usage += reply.usage
        self._transcript.record(reply)
        self._transcript.show(context_usage(self._transcript.log))
        return reply

    def _build_request(self) -> ModelRequest:
        conversation = self._transcript.conversation
        gate = self._turn.permissions.gate
        due_tools = []
        if gate.settings.mode in ("plan", "spec"):
            due_tools.append("plan")
        if conversation.goal:
            due_tools.append("goal")
        tools = self._turn.agent.toolbox.sent(gate, conversation.loaded, due_tools)
        return ModelRequest(
            conversation.system,
            list(conversation.items),
            [tool.spec() for tool in tools],
            cache_key=self._transcript.log.id,
        )
