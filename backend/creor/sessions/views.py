"""What the model and the front ends each see of a session's records."""

from creor.protocol.events import (
    Diagnostics,
    Event,
    Message,
    Notice,
    SettingsChange,
    ToolEnd,
    ToolStart,
    TurnEnd,
    TurnStart,
)
from creor.protocol.messages import ChatItem, Note, Prompt, Reply, ToolCall, ToolResult
from creor.protocol.settings import Settings
from creor.sessions.log import Record


def conversation(records: list[Record]) -> list[ChatItem]:
    """Each call is followed by one result, in the order of the calls, even after a crash."""
    spoken: list[tuple[ChatItem, dict[str, ToolResult]]] = []
    for record in records:
        if isinstance(record, ToolResult) and spoken:
            spoken[-1][1][record.call_id] = record
        elif isinstance(record, Prompt | Note) or (
            isinstance(record, Reply) and (record.text or record.calls)
        ):
            spoken.append((record, {}))
    items: list[ChatItem] = []
    for item, results in spoken:
        calls = item.calls if isinstance(item, Reply) else []
        items += [item, *(results.get(call.id) or _lost_result(call) for call in calls)]
    return items


def _lost_result(call: ToolCall) -> ToolResult:
    text = "Creor stopped before this call ended. It may have run in part; check before repeating."
    return ToolResult(
        call_id=call.id, tool=call.name, status="error", summary="interrupted", output=text
    )


def shown(record: Record) -> Event | None:
    match record:
        case Prompt():
            return TurnStart(turn=record.turn, prompt=record.prompt, attached=record.attached)
        case Reply() if record.text:
            return Message(text=record.text)
        case ToolResult():
            return ToolEnd.model_construct(**{n: getattr(record, n) for n in ToolEnd.model_fields})
        case ToolStart() | Notice() | Diagnostics() | SettingsChange() | TurnEnd():
            return record
    return None


def last_settings(records: list[Record]) -> Settings:
    changes = (each.settings for each in reversed(records) if isinstance(each, SettingsChange))
    return next(changes, Settings())
