"""Turns a session's records into the events that the front ends show."""

from typing import TypeVar, cast

from creor.protocol.base import Model
from creor.protocol.board import Goal, JobList, Todos, Worktree
from creor.protocol.drafts import Attempts
from creor.protocol.events import (
    Compacted,
    Diagnostics,
    Event,
    Heard,
    Message,
    Meter,
    Nested,
    Notice,
    Notification,
    Reasoning,
    SettingsChange,
    Steer,
    SteerWithdrawn,
    ToolEnd,
    ToolStart,
    TurnEnd,
    TurnStart,
)
from creor.protocol.messages import Prompt, Reply, ToolResult
from creor.sessions.log import SessionLog
from creor.sessions.records import Compaction, DeliveredMessages, Record, Steering

EventT = TypeVar("EventT", bound=Model)


def events_for(record: Record) -> list[Event]:
    """Return the events that show a record. A record that only concerns the model has none."""
    match record:
        case ToolStart() | Notice() | Diagnostics() | SettingsChange() | TurnEnd():
            return [record]
        case SteerWithdrawn() | Attempts():
            return [record]
        case Nested() | Notification() | Todos() | Goal() | JobList() | Worktree():
            return [record]
        case ToolResult():
            return [_as_event(ToolEnd, record)]
        case Reply():
            return _reply_events(record)
        case Prompt():
            return [_as_event(TurnStart, record)]
        case Steering():
            return [_as_event(Steer, record)]
        case DeliveredMessages():
            return [_as_event(Heard, record)]
        case Compaction():
            return [_as_event(Compacted, record)]
    return []


def page_of_events(
    records: list[Record], before: int | None, limit: int | None
) -> tuple[list[Event], int]:
    """Return the events of about `limit` records, which end just before the index `before`.

    Also return the value of `before` that gets the previous page, or 0 if there is no such page.
    A page that begins in the middle of a turn still has that turn's prompt as its first event.
    """
    end = len(records) if before is None else min(before, len(records))
    if end == 0:
        return [], 0
    start = max(end - limit, 0) if limit else 0
    # Start at a prompt or a reply, so that no tool result is parted from the start of its call.
    while start > 0 and not isinstance(records[start], Prompt | Reply):
        start -= 1
    page_records = records[start:end]
    earlier_prompt = _last_prompt_before(records, start)
    if earlier_prompt and type(records[start]) is not Prompt:
        page_records.insert(0, earlier_prompt)
    events = [event for record in page_records for event in events_for(record)]
    previous_page_end = start if earlier_prompt else 0
    return events, previous_page_end


def context_usage(log: SessionLog, context_limit: int | None = None) -> Meter:
    """Return how full the model's context is, and what the session has used so far."""
    conversation = log.conversation
    last_reply = conversation.last_reply
    last_known_limit = last_reply.context_limit if last_reply else None
    return Meter(
        context_tokens=round(conversation.tokens),
        context_limit=context_limit or last_known_limit,
        cached_tokens=last_reply.usage.cached_tokens if last_reply else 0,
        total=log.spent,
    )


def _reply_events(reply: Reply) -> list[Event]:
    events: list[Event] = []
    if reply.reasoning:
        events.append(Reasoning(text=reply.reasoning))
    if reply.text:
        events.append(Message(text=reply.text))
    return events


def _as_event(event_class: type[EventT], record: Record) -> EventT:
    """Copy a record into the event class that it extends, leaving out the fields that it adds."""
    fields = {name: getattr(record, name) for name in event_class.model_fields}
    return cast(EventT, event_class.model_construct(**fields))


def _last_prompt_before(records: list[Record], end: int) -> Prompt | None:
    for index in reversed(range(end)):
        record = records[index]
        if type(record) is Prompt:
            return record
    return None
