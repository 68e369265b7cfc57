"""Turns the engine's events into ACP session updates."""

from collections.abc import Iterable
from pathlib import Path

from acp import schema

from creor.acp.content import text_block
from creor.acp.outbox import Outbox
from creor.acp.tool_calls import ToolCallView
from creor.protocol import events
from creor.protocol.board import Todos, Worktree
from creor.protocol.drafts import Attempts
from creor.util.markdown import fenced


class SessionView:
    def __init__(self, outbox: Outbox, root: Path) -> None:
        self.calls = ToolCallView(outbox, root)
        self._outbox = outbox
        self._root = root
        self._turn_id = ""
        # These kinds of text have been sent in chunks. A chunk cannot be replaced, so the event
        # with the whole text is then left out.
        self._streamed: set[str] = set()
        self._is_mid_paragraph = False

    def replay(self, history: Iterable[events.Event]) -> None:
        """Show a stored conversation, including the messages that the user sent."""
        for event in history:
            match event:
                case events.TurnStart():
                    self._write_user_message(event.prompt, event.attached)
                case events.Steer():
                    self._write_user_message(event.text, event.attached)
                case events.TurnEnd() if event.error:
                    self.write_paragraph(event.error.message)
                case events.SettingsChange():
                    continue  # The response to `session/load` has the current mode.
            self.show(event)
        self.calls.fail_unfinished()

    def write_paragraph(self, text: str) -> None:
        """Put a paragraph of Creor's own among the model's."""
        if self._is_mid_paragraph:
            text = f"\n\n{text}"
        self._write(f"{text}\n\n")
        self._is_mid_paragraph = False

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnStart():
                self.calls.fail_unfinished()
                self._turn_id = event.turn
                self._is_mid_paragraph = False
                self._streamed.clear()
            case events.TextDelta():
                self._write_reply(event.text)
                self._streamed.add("message")
            case events.ReasoningDelta():
                self._write_thought(event.text)
                self._streamed.add("reasoning")
            case events.Message():
                if "message" not in self._streamed:
                    self._write_reply(event.text)
                self._streamed.discard("message")
            case events.Reasoning():
                if "reasoning" not in self._streamed:
                    self._write_thought(event.text)
                self._streamed.discard("reasoning")
            case events.Retry():
                self._streamed.clear()
                self.write_paragraph(f"{event.cause} The reply starts again.")
            case events.Compacted():
                self.write_paragraph("The conversation is compacted.")
            case events.Diagnostics():
                if event.check.count:
                    self.write_paragraph(fenced(event.check.describe_problems()))
                for gap in event.check.unchecked:
                    self.write_paragraph(f"Not checked: {gap}.")
                for note in event.check.skipped_linters:
                    self.write_paragraph(f"{note}.")
            case Attempts() if event.have_ended:
                self.write_paragraph(fenced(event.describe_with_advice()))
            case events.SettingsChange():
                self._outbox.put(
                    schema.CurrentModeUpdate(
                        session_update="current_mode_update", current_mode_id=event.settings.mode
                    )
                )
            case events.Meter(context_limit=int(size)):
                self._outbox.put(
                    schema.UsageUpdate(
                        session_update="usage_update", used=event.context_tokens, size=size
                    )
                )
            case Todos():
                entries = [
                    schema.PlanEntry(
                        content=todo.content, priority=todo.priority, status=todo.status
                    )
                    for todo in event.todos
                    if todo.status != "cancelled"
                ]
                self._outbox.put(schema.AgentPlanUpdate(session_update="plan", entries=entries))
            case Worktree():
                self.calls.root = Path(event.root) if event.name else self._root
            case _:
                self._show_work(event, self._turn_id)

    def _show_work(self, event: events.Event, id_prefix: str) -> None:
        """Show the events that are shown for a child agent too.

        The ID of a call may recur in another turn or agent, so `id_prefix` makes it unique.
        """
        match event:
            case events.ToolStart():
                self._is_mid_paragraph = False
                self.calls.start(f"{id_prefix}/{event.call_id}", event)
            case events.ToolOutput():
                self.calls.add_output(f"{id_prefix}/{event.call_id}", event.text)
            case events.ToolEnd():
                self.calls.end(f"{id_prefix}/{event.call_id}", event)
            case events.Notice():
                self.write_paragraph(event.text)
            case events.Notification():
                parts = [event.text, event.file, event.url]
                self.write_paragraph(" ".join(part for part in parts if part))
            case events.Nested():
                self._show_work(event.event, f"{id_prefix}/{event.call_id}")

    def _write_user_message(self, text: str, attached: str | None) -> None:
        if attached:
            text += f"\n\n({attached})"
        self._outbox.put(
            schema.UserMessageChunk(session_update="user_message_chunk", content=text_block(text))
        )

    def _write_reply(self, text: str) -> None:
        """Two replies with no call between them, as after steering, are two paragraphs."""
        starts_a_reply = "message" not in self._streamed
        if starts_a_reply and self._is_mid_paragraph:
            text = f"\n\n{text}"
        self._write(text)

    def _write(self, text: str) -> None:
        self._is_mid_paragraph = True
        self._outbox.put(
            schema.AgentMessageChunk(session_update="agent_message_chunk", content=text_block(text))
        )

    def _write_thought(self, text: str) -> None:
        self._outbox.put(
            schema.AgentThoughtChunk(session_update="agent_thought_chunk", content=text_block(text))
        )
