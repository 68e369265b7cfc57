"""One session that the editor has open."""

import asyncio
from collections.abc import Sequence

from acp import Client, RequestError, schema

from creor.acp import commands
from creor.acp.asking import PermissionAsker
from creor.acp.background import spawn
from creor.acp.outbox import Outbox
from creor.acp.prompts import PromptBlock, message_from
from creor.acp.session_view import SessionView
from creor.agent.session import Answered, Session
from creor.agent.state.project import Project
from creor.agent.state.session_options import SessionOptions, resumed_settings
from creor.agent.state.toolbox import ToolFilter
from creor.config.faults import unknown
from creor.protocol.base import ConfigError
from creor.protocol.events import TurnEnd, Usage
from creor.protocol.host import Host
from creor.protocol.settings import MEANINGS
from creor.sessions.log import SessionLog
from creor.sessions.views import page_of_events
from creor.util.markdown import fenced

INTERNAL_ERROR = -32603
# A permission request has no field to type in, so the model asks in its reply.
_TOOLS = ToolFilter(disabled=frozenset(["question"]))
_STOP_REASONS: dict[str, schema.StopReason] = {
    "cancelled": "cancelled",
    "max_turns": "max_turn_requests",
}
_GREETING_DELAY_SECONDS = 0.05


class AcpChat:
    def __init__(self, client: Client, project: Project, log: SessionLog) -> None:
        self._outbox = Outbox(client, log.id)
        self._view = SessionView(self._outbox, project.root)
        host = Host(self._view.show, PermissionAsker(self._outbox, self._view.calls))
        options = SessionOptions(resumed_settings(log), tools=_TOOLS, reviews_drafts=True)
        self.session = Session(project, log, host=host, options=options)
        self._turn: asyncio.Task[TurnEnd] | None = None
        self._greeting: asyncio.Task[None] | None = None

    @property
    def modes(self) -> schema.SessionModeState:
        return schema.SessionModeState(
            current_mode_id=self.session.permissions.settings.mode,
            available_modes=[
                schema.SessionMode(id=mode, name=mode.capitalize(), description=meaning)
                for mode, meaning in MEANINGS["mode"].items()
            ],
        )

    def set_mode(self, mode: str) -> None:
        if mode not in MEANINGS["mode"]:
            raise ConfigError(unknown(mode, "mode", MEANINGS["mode"]))
        permissions = self.session.permissions
        permissions.change(permissions.settings.model_copy(update={"mode": mode}))

    def greet(self, notices: list[str]) -> None:
        """Send the notices and the list of slash commands, just after the current response."""

        async def send() -> None:
            # An editor drops the updates of a session whose ID it has not been told yet.
            await asyncio.sleep(_GREETING_DELAY_SECONDS)
            for text in notices:
                self._view.write_paragraph(text)
            self._outbox.put(await commands.commands_update(self.session.project))

        self._greeting = spawn(send())

    async def replay(self) -> None:
        """Send the whole conversation so far to the editor."""
        history, _ = page_of_events(self.session.log.records, None, None)
        self._view.replay(history)
        await self._outbox.flush()

    async def prompt(self, blocks: Sequence[PromptBlock]) -> schema.StopReason:
        """Submit a message, and wait for the end of the turn that it starts or joins."""
        message = message_from(blocks, self.session.project.workspace)
        submitted = self.session.submit(message)
        if isinstance(submitted, Answered):
            reply = await submitted.text()
            if reply:
                self._view.write_paragraph(fenced(reply) if "\n" in reply else reply)
        try:
            end = await self._follow(None if isinstance(submitted, Answered) else submitted.turn)
        except asyncio.CancelledError:  # The editor withdrew the request, or has gone.
            self.session.cancel()
            raise
        if end.reason == "stopped":
            self._view.write_paragraph("Creor stopped: the model kept repeating one call.")
        await self._outbox.flush()
        if end.error:
            raise RequestError(INTERNAL_ERROR, end.error.message)
        return _STOP_REASONS.get(end.reason, "end_turn")

    async def _follow(self, turn: "asyncio.Task[TurnEnd] | None") -> TurnEnd:
        """Wait for the turn, for its draft's review, and for any turn that the answer starts.

        An editor takes permission requests only while its prompt is open.
        """
        end = TurnEnd(reason="done", usage=Usage())
        if turn is None and not self.session.drafts.is_reviewing:
            return end
        while True:
            if turn:
                self._turn = turn
                end = await asyncio.shield(turn)
            turn = await self.session.follow_review()
            if turn is None:
                return end

    async def close(self) -> None:
        if self._greeting:
            self._greeting.cancel()
        await self.session.close()
        if self._turn:
            await self._turn
        await self._outbox.flush()
        self._outbox.close()
