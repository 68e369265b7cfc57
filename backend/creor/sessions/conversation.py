"""Builds what the model sees of a session from the records in the session's log.

Each record is applied once, so a step costs the same however long the session has become.
"""

from creor.protocol.board import Goal, JobList, Todos, Worktree
from creor.protocol.messages import ChatItem, Note, Prompt, Reply, ToolCall, ToolResult
from creor.sessions.records import (
    Cleared,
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
_CHARS_PER_IMAGE = 5_000
_OVERHEAD_CHARS_PER_CALL = 40

_INTERRUPTED_RESULT = ToolResult.model_construct(
    call_id="",
    tool="",
    status="error",
    summary="interrupted",
    output="Creor stopped before this call ended. It may have run in part; check before repeating.",
)


def size(item: ChatItem) -> int:
    """Estimate how many characters of the model's context an item takes up."""
    if isinstance(item, Reply):
        call_chars = sum(len(call.arguments) + _OVERHEAD_CHARS_PER_CALL for call in item.calls)
        return len(item.text) + call_chars
    if isinstance(item, Prompt):
        text_chars = len(item.prompt) + len(item.context)
    elif isinstance(item, Note):
        text_chars = len(item.text)
    else:
        text_chars = len(item.output)
    return text_chars + len(item.images) * _CHARS_PER_IMAGE


class Conversation:
    """Holds the state that results from applying a session's records in order."""

    def __init__(self) -> None:
        self.instructions = ""
        # A pin is a text that survives compaction word for word. See `Pin`.
        self.pins: dict[str, str] = {}
        # The system prompt consists of the instructions and the pins.
        self.system = ""
        # The model receives these. Every call in them has a result, even after a crash.
        self.items: list[ChatItem] = []
        # This holds everything that the user wrote, including what has been compacted since.
        self.said: list[Prompt | Feedback] = []
        # The keys name the deferred tools that have been loaded, in the order of loading.
        self.loaded: dict[str, None] = {}
        self.todos = Todos(todos=[])
        self.jobs = JobList(jobs=[])
        self.worktree = Worktree()
        self.goal: Goal | None = None
        self.compaction: Compaction | None = None
        # This is None if the model has not replied since the last compaction.
        self.last_reply: Reply | None = None
        # This is the provider's last count, plus an estimate for what was added after it.
        self.tokens = 0.0
        # The user typed these during a turn, and the model has not received them yet.
        self._queued_prompts: list[Prompt] = []
        # For each call of the last reply, this gives the index in `items` of the call's result.
        self._result_indexes: dict[str, int] = {}

    def apply(self, record: Record) -> None:
        # Common records are sorted out by `type`, which is far quicker than by pydantic class.
        match record.type:
            case "tool_start" | "notice" | "diagnostics" | "settings" | "nested" | "header":
                return
            case "turn_start" | "turn_end" | "heard":
                self._deliver_queued_prompts()
        match record:
            case ToolResult() if record.call_id in self._result_indexes:
                self.items[self._result_indexes[record.call_id]] = record
                self.tokens += size(record) / CHARS_PER_TOKEN
            case Reply():
                self._apply_reply(record)
            case Prompt() if not record.is_command:
                self._add_prompt(record)
            case Note():
                self._add_item(record)
            case Steering():
                attachments = record.model_dump(include={"context", "images"})
                self._queued_prompts.append(Prompt(turn="", prompt=record.text, **attachments))
            case DeliveredMessages() if record.text:
                self._add_item(Note(text=record.text, images=record.images))
            case Feedback():
                self.said.append(record)
            case Instructions():
                self.instructions = record.text
                self._rebuild_system_prompt()
            case Pin():
                self._apply_pin(record)
            case Loading():
                self.loaded |= dict.fromkeys(record.tools)
            case Todos():
                self.todos = record
            case Goal():
                self.goal = record
            case JobList():
                self.jobs = record
            case Worktree():
                self.worktree = record
            case Compaction():
                self._apply_compaction(record)
            case Cleared():
                self._clear()

    def _add_item(self, item: ChatItem) -> None:
        self.items.append(item)
        self.tokens += size(item) / CHARS_PER_TOKEN

    def _add_prompt(self, prompt: Prompt) -> None:
        self.said.append(prompt)
        self._add_item(prompt)

    def _deliver_queued_prompts(self) -> None:
        """Add the messages that the user typed during a turn.

        They were logged when they were typed, but belong where the model could first read them.
        """
        for prompt in self._queued_prompts:
            self._add_prompt(prompt)
        self._queued_prompts = []

    def _apply_reply(self, reply: Reply) -> None:
        self.last_reply = reply
        if reply.text.strip() or reply.calls:
            self._add_item(reply)
        # Each call counts as interrupted until its real result replaces this one.
        self._result_indexes = {}
        for call in reply.calls:
            self._result_indexes[call.id] = len(self.items)
            self.items.append(_interrupted_result(call))
        if reply.usage.input_tokens:
            self.tokens = reply.usage.input_tokens + reply.usage.output_tokens

    def _apply_pin(self, pin: Pin) -> None:
        if pin.is_end:
            self.pins.pop(pin.key, None)
        else:
            self.pins[pin.key] = pin.text
        if not self.items:
            self._rebuild_system_prompt()
        elif pin.is_news:
            self._add_item(Note(text=pin.text))

    def _rebuild_system_prompt(self) -> None:
        """Call this only at the start and on compaction. Elsewhere it spoils the prompt cache."""
        self.system = "\n\n".join([self.instructions, *self.pins.values()])
        self.tokens = len(self.system) / CHARS_PER_TOKEN

    def _clear(self) -> None:
        """Forget what was said. The instructions, the jobs and the worktree still hold."""
        self.items = []
        self.said = []
        self.compaction = None
        self.last_reply = None
        self._result_indexes = {}
        self._rebuild_system_prompt()

    def _apply_compaction(self, compaction: Compaction) -> None:
        first_kept = max(len(self.items) - compaction.kept, 0)
        kept_items = self.items[first_kept:]
        self.compaction = compaction
        self.last_reply = None
        self.items = []
        self._result_indexes = {}
        self._rebuild_system_prompt()
        self._add_item(Note(text=compaction.note))
        for item in kept_items:
            if isinstance(item, ToolResult) and compaction.shortened.get(item.call_id):
                item = item.model_copy(update={"output": compaction.shortened[item.call_id]})
            self._add_item(item)


def _interrupted_result(call: ToolCall) -> ToolResult:
    return _INTERRUPTED_RESULT.model_copy(update={"call_id": call.id, "tool": call.name})
