"""What the front ends see of a session's records."""

from typing import TypeVar, cast

from creor.protocol.base import Model
from creor.protocol.board import Goal, JobList, Todos, Worktree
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
    ToolEnd,
    ToolStart,
    TurnEnd,
    TurnStart,
)
from creor.protocol.messages import Prompt, Reply, ToolResult
from creor.sessions.log import SessionLog
from creor.sessions.records import Compaction, DeliveredMessages, Record, Steering

E = TypeVar("E", bound=Model)


def shown(record: Record) -> list[Event]:
    match record:
        case ToolStart() | Notice() | Diagnostics() | SettingsChange() | TurnEnd():
            return [record]
        case Nested() | Notification() | Todos() | Goal() | JobList() | Worktree():
            return [record]
        case ToolResult():
            return [_part(ToolEnd, record)]
        case Reply():
            events: list[Event] = [Reasoning(text=record.reasoning)] if record.reasoning else []
            return [*events, Message(text=record.text)] if record.text else events
        case Prompt():
            return [_part(TurnStart, record)]
        case Steering():
            return [_part(Steer, record)]
        case DeliveredMessages():
            return [_part(Heard, record)]
        case Compaction():
            return [_part(Compacted, record)]
    return []


def _part(kind: type[E], record: Record) -> E:
    fields = {name: getattr(record, name) for name in kind.model_fields}
    return cast(E, kind.model_construct(**fields))


def page(records: list[Record], before: int | None, limit: int | None) -> tuple[list[Event], int]:
    """The events of about `limit` records, and where those begin: 0 if nothing is earlier.

    A page that begins within a turn begins with that turn's start all the same.
    """
    end = len(records) if before is None else min(before, len(records))
    start = max(end - limit, 0) if limit else 0
    while start and not isinstance(records[start], Prompt | Reply):
        start -= 1
    turn = next((n for n in range(start, -1, -1) if end and type(records[n]) is Prompt), start)
    chosen = records[turn : turn + 1] * (turn < start) + records[start:end]
    has_earlier = any(type(record) is Prompt for record in records[:start])
    return [event for record in chosen for event in shown(record)], start * has_earlier


def meter(log: SessionLog, context_limit: int | None = None) -> Meter:
    conversation = log.conversation
    last = conversation.last_reply
    return Meter(
        context_tokens=round(conversation.tokens),
        context_limit=context_limit or (last.context_limit if last else None),
        cached_tokens=last.usage.cached_tokens if last else 0,
        total=log.spent,
    )
