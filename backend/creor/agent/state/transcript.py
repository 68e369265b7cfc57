"""Writes what happens in a conversation to its log, and shows it to the user."""

from collections.abc import Callable
from dataclasses import dataclass

from creor.protocol.events import Event, Nested
from creor.sessions.conversation import Conversation
from creor.sessions.log import SessionLog, UnsavedLog
from creor.sessions.records import Feedback, Pin, Record
from creor.sessions.views import events_for

_EVENTS_NOT_LOGGED = (
    "text_delta", "reasoning_delta", "tool_progress", "tool_output", "retry", "activity",
)  # fmt: skip
_EVENTS_NOT_PASSED_UP = ("settings", "usage")


@dataclass(frozen=True)
class Transcript:
    log: SessionLog
    show: Callable[[Event], None]  # This shows an event without logging it.
    parent: "Transcript | None" = None

    @property
    def conversation(self) -> Conversation:
        return self.log.conversation

    def record(self, *records: Record) -> None:
        """Log each record and then show it, so that nothing is shown which a crash could lose."""
        for record in records:
            self.log.append(record)
            for event in events_for(record):
                self.show(event)

    def pin(self, key: str, text: str, *, when_ended: str = "", is_news: bool = True) -> None:
        """Tell the model a fact that outlasts compaction, unless it already knows that fact.

        An empty `text` withdraws the fact, and the model is then told `when_ended`. If `is_news`
        is false, the model knows the text from elsewhere and only needs it after a compaction.
        """
        if text == self.conversation.pins.get(key, ""):
            return
        told = text or when_ended
        self.record(Pin(key=key, text=told, is_news=is_news and bool(told), is_end=not text))

    def keep_user_words(self, text: str) -> None:
        """Record what the user wrote on a card, here and in every enclosing conversation."""
        self.record(Feedback(text=text))
        if self.parent:
            self.parent.keep_user_words(text)

    def nested(self, call_id: str) -> "Transcript":
        """Return a transcript whose events appear under one call of this one."""

        def pass_up(event: Event) -> None:
            innermost = event
            while isinstance(innermost, Nested):
                innermost = innermost.event
            if innermost.type in _EVENTS_NOT_PASSED_UP:
                return
            wrapped = Nested(call_id=call_id, event=event)
            if innermost.type in _EVENTS_NOT_LOGGED:
                self.show(wrapped)
            else:
                self.record(wrapped)

        return Transcript(UnsavedLog(self.log), pass_up, parent=self)
