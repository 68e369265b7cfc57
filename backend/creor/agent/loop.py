"""The steps of one turn: tell the model what is new, ask it, and run its calls."""

import asyncio

from creor.addons.memory import MemoryNote
from creor.agent.context import briefing, compaction
from creor.agent.context.diagnostics import Diagnoser
from creor.agent.context.goals import GoalKeeper
from creor.agent.context.mentions import deliver_messages
from creor.agent.context.project_instructions import ProjectRules
from creor.agent.context.system_prompt import describe_settings
from creor.agent.context.user_message import UserMessage
from creor.agent.dispatch.dispatcher import Dispatcher
from creor.agent.model.connection import ModelConnection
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
)
from creor.protocol.messages import ModelRequest, Note, Reply
from creor.providers.base import ContextOverflow
from creor.sessions.records import Pin
from creor.sessions.views import meter
from creor.util.text import plural

_CONTINUATIONS = 2


class Loop:
    def __init__(self, turn: Turn, link: ModelConnection, diagnoser: Diagnoser) -> None:
        self.unheard: list[UserMessage] = []  # typed while the turn runs
        self.requests = 0
        self._turn, self._link, self._diagnoser = turn, link, diagnoser
        self._rules, self._briefed_in = ProjectRules(turn), turn.project
        self._dispatcher = Dispatcher(turn)
        self._goal = GoalKeeper(turn)
        self._cut_off_in_a_row = 0
        self._may_compact = True

    async def brief(self) -> list[str]:
        """Tells the model the rules and what it can use. Gives the warnings for the user."""
        turn = self._turn
        self._rules, self._briefed_in = ProjectRules(turn), turn.project
        warnings = list(turn.toolbox.addons.problems)

        def look() -> tuple[list[Pin | Notice], list[MemoryNote]]:
            try:
                notes = turn.project.memory.notes()
            except CreorError as error:
                notes = []
                warnings.append(str(error))
            return self._rules.at_start(), notes

        news, notes = await asyncio.to_thread(look)
        briefing.brief(turn, notes)
        turn.record(*(each for each in news if isinstance(each, Pin)))
        return warnings + [each.text for each in news if isinstance(each, Notice)]

    async def run(self, messages: list[UserMessage], max_requests: int) -> EndReason:
        await self._diagnoser.begin(self._turn)
        await deliver_messages(self._turn, messages, always=False)
        while self.requests < max_requests and self._goal.take_step():
            self.requests += 1
            await self._tell_news()
            reply = await self._next_reply()
            if reply.calls:
                self._cut_off_in_a_row = 0
                self._goal.saw_calls()
                await self._dispatcher.run(reply)
                if self._dispatcher.stopped:
                    return "stopped"
            elif not (self._goes_on_after(reply) or await self._has_news() or self._goal.goes_on()):
                return "done"
        return "max_turns"

    async def _has_news(self) -> bool:
        """Waits for it while child agents work in the background."""
        turn = self._turn
        while not (self.unheard or turn.inbox) and not turn.parent:
            if not (working := [job.work for job in turn.jobs.running("agent") if job.work]):
                break
            turn.host.show(Activity(text=f"Waiting for {plural(len(working), 'agent')}…"))
            news = asyncio.ensure_future(turn.jobs.news())
            try:
                await asyncio.wait([news, *working], return_when=asyncio.FIRST_COMPLETED)
            finally:
                news.cancel()
        return bool(self.unheard or turn.inbox)

    def _goes_on_after(self, reply: Reply) -> bool:
        turn = self._turn
        self._cut_off_in_a_row = (self._cut_off_in_a_row + 1) * reply.cut_off
        if 0 < self._cut_off_in_a_row <= _CONTINUATIONS:
            told = "Your reply hit the length limit, and no call in it ran. Go on in smaller steps."
            turn.record(Note(text=told))
            return True
        if reply.cut_off:
            turn.record(Notice(text="The reply hit the length limit."))
        elif not reply.text.strip():
            turn.record(Notice(text="The model's reply was empty."))
        return False

    async def _tell_news(self) -> None:
        turn = self._turn
        await self._diagnoser.report(turn)
        if changed := await asyncio.to_thread(turn.seen.take_changed):
            names = ", ".join(map(turn.project.workspace.display, changed))
            turn.record(Note(text=f"Changed since you read them: {names}. Read before editing."))
        while self.unheard:
            messages, self.unheard = self.unheard, []
            await deliver_messages(turn, messages, always=True)
        if turn.project is not self._briefed_in:
            await self.brief()
        folders = set(turn.folders)
        turn.folders.clear()
        if self._rules.has_unseen(folders):
            turn.record(*await asyncio.to_thread(self._rules.reached, folders))
        while turn.inbox:
            turn.record(Note(text=turn.redact(turn.inbox.pop(0))))
        briefing.brief_outside_tools(turn)
        for server in turn.toolbox.servers.values():
            if server.state == "failed":
                turn.permissions.tell_once(turn.redact(f"The MCP server {server.describe()}."))
        if (settings := turn.permissions.settings) != turn.log.settings:
            turn.record(SettingsChange(settings=settings))
        turn.pin("settings", describe_settings(settings), "You can edit and run commands again.")

    async def _next_reply(self) -> Reply:
        turn, link = self._turn, self._link
        await link.connect(turn)
        if self._may_compact and compaction.is_due(turn.log.conversation, link.facts.context_limit):
            try:
                await compaction.compact(turn, link)
            except CreorError as error:  # the request itself may still fit
                self._may_compact = False
                turn.record(Notice(text=turn.redact(f"Compaction failed. {error}")))
        try:
            try:
                return await self._ask()
            except ContextOverflow:
                if not await compaction.compact(turn, link, overflowed=True):
                    raise
            return await self._ask()
        except ContextOverflow as error:
            raise CreorError(
                f"{error} Compaction cannot make room. Send less, or choose a larger model."
            ) from error

    async def _ask(self) -> Reply:
        turn, conversation, gate = (
            self._turn,
            self._turn.log.conversation,
            self._turn.permissions.gate,
        )
        due = ["plan"] * (gate.settings.mode in ("plan", "spec")) + ["goal"] * bool(
            conversation.goal
        )
        offered = [tool.spec() for tool in turn.toolbox.sent(gate, conversation.loaded, due)]
        items = list(conversation.items)
        request = ModelRequest(conversation.system, items, offered, cache_key=turn.log.id)
        said: list[str] = []

        def show(event: Event) -> None:
            if type(event) is TextDelta:
                said.append(event.text)
            elif type(event) is Retry:
                said.clear()
            elif type(event) is Notice:
                event = Notice(text=turn.redact(event.text))
            turn.host.show(event)

        try:
            reply = await self._link.ask(turn, request, show)
        except (asyncio.CancelledError, CreorError):
            if said:  # the user has read it, so it stays in the conversation
                turn.record(Reply(model=self._link.name, text="".join(said)))
            raise
        turn.usage += reply.usage
        turn.record(reply)
        turn.host.show(meter(turn.log))
        return reply
