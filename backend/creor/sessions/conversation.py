"""What the model sees of a session. Each record adds to it, so a step costs the same all day."""

from creor.protocol.board import Goal, JobList, Todos, Worktree
from creor.protocol.messages import ChatItem, Note, Prompt, Reply, ToolCall, ToolResult
from creor.sessions.records import (
    Compaction,
    DeliveredMessages,
    Feedback,
    Instructions,
    Loading,
    Pin,
    Record,
    Steering,
)

CHARS_PER_TOKEN = 3.5
_IMAGE_CHARS = 5_000


def size(item: ChatItem) -> int:
    """In characters."""
    if isinstance(item, Reply):
        return len(item.text) + sum(len(call.arguments) + 40 for call in item.calls)
    if isinstance(item, Prompt):
        chars = len(item.prompt) + len(item.context)
    else:
        chars = len(item.text if isinstance(item, Note) else item.output)
    return chars + len(item.images) * _IMAGE_CHARS


class Conversation:
    def __init__(self) -> None:
        self.instructions = self.system = ""  # the second has the pins too
        self.items: list[ChatItem] = []  # each call has its result, even after a crash
        self.said: list[Prompt | Feedback] = []  # all of the user's own words
        self.unheard: list[Prompt] = []
        self.pins: dict[str, str] = {}
        self.loaded: dict[str, None] = {}  # deferred tools, in order
        self.todos, self.jobs, self.worktree = Todos(todos=[]), JobList(jobs=[]), Worktree()
        self.goal: Goal | None = None
        self.compaction: Compaction | None = None
        self.last_reply: Reply | None = None  # since then
        self.tokens = 0.0  # as the provider last counted them, and an estimate for the rest
        self._places: dict[str, int] = {}  # by call of the last reply: where its result goes

    def take(self, record: Record) -> None:
        match record.type:  # far quicker than a match on pydantic's classes
            case "tool_start" | "notice" | "diagnostics" | "settings" | "nested" | "header":
                return
            case "turn_start" | "turn_end" | "heard":
                self._hear()
        match record:
            case ToolResult() if record.call_id in self._places:
                self.items[self._places[record.call_id]] = record
                self.tokens += size(record) / CHARS_PER_TOKEN
            case Reply():
                self._take_reply(record)
            case Prompt() if not record.is_command:
                self.said.append(record)
                self._add(record)
            case Note():
                self._add(record)
            case Steering():
                words = record.model_dump(include={"context", "images"})
                self.unheard.append(Prompt(turn="", prompt=record.text, **words))
            case DeliveredMessages() if record.text:
                self._add(Note(text=record.text, images=record.images))
            case Feedback():
                self.said.append(record)
            case Instructions():
                self.instructions = record.text
                self._compose_system()
            case Pin():
                self._take_pin(record)
            case Loading():
                self.loaded |= dict.fromkeys(record.tools)
            case Todos() | Goal() | JobList() | Worktree():
                setattr(self, record.type, record)
            case Compaction():
                self._compact(record)

    def _add(self, item: ChatItem) -> None:
        self.items.append(item)
        self.tokens += size(item) / CHARS_PER_TOKEN

    def _hear(self) -> None:
        """Logged when it was typed, it enters where the model could first have read it."""
        for message in self.unheard:
            self.said.append(message)
            self._add(message)
        self.unheard = []

    def _take_reply(self, reply: Reply) -> None:
        self.last_reply = reply
        if reply.text.strip() or reply.calls:
            self._add(reply)
        self._places = {call.id: len(self.items) + n for n, call in enumerate(reply.calls)}
        self.items += map(_lost_result, reply.calls)
        if reply.usage.input_tokens:
            self.tokens = reply.usage.input_tokens + reply.usage.output_tokens

    def _take_pin(self, pin: Pin) -> None:
        self.pins[pin.key] = pin.text
        if pin.is_end:
            del self.pins[pin.key]
        if not self.items:
            self._compose_system()
        elif pin.is_news:
            self._add(Note(text=pin.text))

    def _compose_system(self) -> None:
        """Only where no cache is lost by it: at the start, and on compaction."""
        self.system = "\n\n".join([self.instructions, *self.pins.values()])
        self.tokens = len(self.system) / CHARS_PER_TOKEN

    def _compact(self, compaction: Compaction) -> None:
        kept = self.items[max(len(self.items) - compaction.kept, 0) :]
        self.compaction, self.last_reply, self._places, self.items = compaction, None, {}, []
        self._compose_system()
        for item in (Note(text=compaction.note), *kept):
            if isinstance(item, ToolResult) and (short := compaction.shortened.get(item.call_id)):
                item = item.model_copy(update={"output": short})
            self._add(item)


def _lost_result(call: ToolCall) -> ToolResult:
    return _LOST.model_copy(update={"call_id": call.id, "tool": call.name})


_LOST = ToolResult.model_construct(
    call_id="",
    tool="",
    status="error",
    summary="interrupted",
    output="Creor stopped before this call ended. It may have run in part; check before repeating.",
)
