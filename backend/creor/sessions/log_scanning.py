"""Answers questions about a session's log without loading it, for the list of chats."""

import mmap
from collections.abc import Iterator
from pathlib import Path

from creor.protocol.events import SteerWithdrawn, TurnEnd
from creor.protocol.messages import Prompt, Reply
from creor.sessions.log import parse
from creor.sessions.records import Rewind, Steering, Unrewind

_Message = Prompt | Reply | Steering
# Each line of a log starts with its type, so the other lines need not be parsed.
_TURN_START = b'{"type":"turn_start"'
_TURN_END = b'{"type":"turn_end"'
_MESSAGE_STARTS = (_TURN_START, b'{"type":"reply"', b'{"type":"steer"')
_REMOVAL_STARTS = (b'{"type":"rewind"', b'{"type":"steer_withdrawn"')
_UNREWIND = b'{"type":"unrewind"'


def has_turns(log_path: Path) -> bool:
    with log_path.open("rb") as file:
        return any(line.startswith(_TURN_START) for line in file)


def shown_texts(log_path: Path) -> Iterator[str]:
    """Yield what the user and the model wrote, except what was rewound or withdrawn."""
    has_removals = any(offset >= 0 for offset in _last_offsets(log_path, *_REMOVAL_STARTS))
    messages = _remaining_messages(log_path) if has_removals else _all_messages(log_path)
    for message in messages:
        yield message.prompt if isinstance(message, Prompt) else message.text


def is_unfinished(log_path: Path) -> bool:
    """Tell whether the last turn has no end, or was ended by Creor's closing."""
    start, end, rewind = _last_offsets(log_path, _TURN_START, _TURN_END, _REMOVAL_STARTS[0])
    if start < 0 or rewind > start:
        return False
    if end < start:
        return True
    with log_path.open("rb") as file:
        file.seek(end)
        record = parse(file.readline())
    return isinstance(record, TurnEnd) and record.interrupted


def _all_messages(log_path: Path) -> Iterator[_Message]:
    with log_path.open("rb") as file:
        for line in file:
            if line.startswith(_MESSAGE_STARTS):
                record = parse(line)
                if isinstance(record, _Message):
                    yield record


def _remaining_messages(log_path: Path) -> list[_Message]:
    messages: list[_Message] = []
    rewound: list[_Message] = []
    with log_path.open("rb") as file:
        lines = (
            line
            for line in file
            if line.startswith((*_MESSAGE_STARTS, *_REMOVAL_STARTS, _UNREWIND))
        )
        for record in map(parse, lines):
            if isinstance(record, _Message):
                messages.append(record)
            elif isinstance(record, Rewind):
                index = _index_of_turn(messages, record.turn)
                rewound = messages[index:]
                del messages[index:]
            elif isinstance(record, Unrewind):
                messages += rewound
            elif isinstance(record, SteerWithdrawn):
                messages = [each for each in messages if getattr(each, "id", None) != record.id]
    return messages


def _index_of_turn(messages: list[_Message], turn_id: str) -> int:
    for index, message in enumerate(messages):
        if isinstance(message, Prompt) and message.turn == turn_id:
            return index
    return len(messages)


def _last_offsets(log_path: Path, *line_starts: bytes) -> list[int]:
    """Return where the last line with each of these starts begins, or -1 if there is none."""
    if log_path.stat().st_size == 0:
        return [-1] * len(line_starts)
    with log_path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        newlines = [data.rfind(b"\n" + start) for start in line_starts]
    return [newline + 1 if newline >= 0 else -1 for newline in newlines]
