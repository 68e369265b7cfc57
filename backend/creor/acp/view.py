"""The engine's events as session updates."""

from collections.abc import Iterable
from pathlib import Path

from acp import schema

from creor.acp.calls import Calls
from creor.acp.content import text_block
from creor.acp.outbox import Outbox
from creor.protocol import events
from creor.protocol.board import Todos, Worktree
from creor.util.markdown import fenced


class View:
    def __init__(self, outbox: Outbox, root: Path) -> None:
        self.calls = Calls(outbox, root)
        self._outbox, self._root = outbox, root
        self._turn = ""
        self._streamed: set[str] = set()  # a chunk cannot be replaced, so the whole is not sent
        self._is_in_text = False

    def replay(self, history: Iterable[events.Event]) -> None:
        for event in history:
            if isinstance(event, events.TurnStart | events.Steer):
                text = event.prompt if isinstance(event, events.TurnStart) else event.text
                block = text_block(text + f"\n\n({event.attached})" * bool(event.attached))
                self._outbox.put(
                    schema.UserMessageChunk(session_update="user_message_chunk", content=block)
                )
            if isinstance(event, events.TurnEnd) and event.error:
                self.say(event.error.message)
            if not isinstance(event, events.SettingsChange):  # the response has the mode
                self.show(event)
        self.calls.abandon()

    def say(self, text: str) -> None:
        """A paragraph of Creor's own among the model's."""
        self._write("\n\n" * self._is_in_text + f"{text}\n\n")
        self._is_in_text = False

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnStart():
                self.calls.abandon()
                self._turn, self._is_in_text = event.turn, False
                self._streamed.clear()
            case events.TextDelta():
                self._reply(event.text)
                self._streamed.add("message")
            case events.ReasoningDelta():
                self._streamed.add("reasoning")
                self._think(event.text)
            case events.Message() | events.Reasoning():
                if event.type not in self._streamed:
                    (self._reply if event.type == "message" else self._think)(event.text)
                self._streamed.discard(event.type)
            case events.Retry():
                self._streamed.clear()
                self.say(f"{event.cause} The reply starts again.")
            case events.Compacted():
                self.say("The conversation is compacted.")
            case events.Diagnostics() if event.check.count:
                self.say(fenced(event.check.describe_problems()))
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
                    schema.PlanEntry(content=todo.content, priority=todo.priority, status=status)
                    for todo in event.todos
                    if (status := todo.status) != "cancelled"
                ]
                self._outbox.put(schema.AgentPlanUpdate(session_update="plan", entries=entries))
            case Worktree():
                self.calls.root = Path(event.root) if event.name else self._root
            case _:
                self._show_work(event, self._turn)

    def _show_work(self, event: events.Event, under: str) -> None:
        """What is shown of a child agent too. Ids may recur in another turn or agent."""
        match event:
            case events.ToolStart():
                self._is_in_text = False
                self.calls.start(f"{under}/{event.call_id}", event)
            case events.ToolOutput():
                self.calls.add_output(f"{under}/{event.call_id}", event.text)
            case events.ToolEnd():
                self.calls.end(f"{under}/{event.call_id}", event)
            case events.Notice():
                self.say(event.text)
            case events.Notification():
                self.say(" ".join(filter(None, (event.text, event.file, event.url))))
            case events.Nested():
                self._show_work(event.event, f"{under}/{event.call_id}")

    def _reply(self, text: str) -> None:
        """Two replies with no call between them, as after steering, are two paragraphs."""
        self._write("\n\n" * (self._is_in_text and "message" not in self._streamed) + text)

    def _write(self, text: str) -> None:
        self._is_in_text = True
        self._outbox.put(
            schema.AgentMessageChunk(session_update="agent_message_chunk", content=text_block(text))
        )

    def _think(self, text: str) -> None:
        self._outbox.put(
            schema.AgentThoughtChunk(session_update="agent_thought_chunk", content=text_block(text))
        )
