"""Shows each tool call in the editor, from its start to its result."""

from dataclasses import dataclass
from pathlib import Path

from acp import schema

from creor.acp import content
from creor.acp.outbox import Outbox
from creor.protocol.events import ToolEnd, ToolStart
from creor.protocol.tool_names import SHELLS, pattern_kind
from creor.sessions.artifacts import truncate_middle

_SHOWN_CHARS = 8_000


@dataclass
class _ShownCall:
    title: str
    output: str = ""


class ToolCallView:
    def __init__(self, outbox: Outbox, root: Path) -> None:
        self.root = root  # While the session is in a worktree, this is the worktree's root.
        self._outbox = outbox
        self._running: dict[str, _ShownCall] = {}

    @property
    def sole_running_id(self) -> str | None:
        """An approval names no call. While just one call runs, the approval is about that one."""
        if len(self._running) == 1:
            return next(iter(self._running))
        return None

    def start(self, call_id: str, event: ToolStart) -> None:
        title = f"{event.title} {event.target}".strip().partition("\n")[0][:200]
        self._running[call_id] = _ShownCall(title)
        path = event.arguments.get("file_path") or event.arguments.get("path")
        locations = []
        if isinstance(path, str) and pattern_kind(event.tool) == "path":
            locations.append(schema.ToolCallLocation(path=str(self.root / path)))
        self._outbox.put(
            schema.ToolCallStart(
                session_update="tool_call",
                tool_call_id=call_id,
                title=title,
                kind=content.kind_of(event.tool),
                status="in_progress",
                locations=locations,
                raw_input=event.arguments,
            )
        )

    def add_output(self, call_id: str, text: str) -> None:
        if call := self._running.get(call_id):
            call.output = (call.output + text)[-_SHOWN_CHARS:]
            self._outbox.put(
                schema.ToolCallProgress(
                    session_update="tool_call_update",
                    tool_call_id=call_id,
                    content=[content.code_block(call.output)],
                )
            )

    def set_status(self, call_id: str, status: schema.ToolCallStatus) -> None:
        self._outbox.put(
            schema.ToolCallProgress(
                session_update="tool_call_update", tool_call_id=call_id, status=status
            )
        )

    def end(self, call_id: str, event: ToolEnd) -> None:
        call = self._running.pop(call_id, None)
        if not call:
            return
        shown = []
        for diff in event.files:
            shown += content.landed_diffs(diff, self.root)
        # An edit's output only repeats its diff, but a command's output says something else.
        output_adds_something = not shown or event.tool in SHELLS
        if event.output and output_adds_something:
            shown.insert(0, content.code_block(truncate_middle(event.output, _SHOWN_CHARS)))
        if event.left_out:
            shown.append(content.code_block(f"Beyond undo: {', '.join(event.left_out)}"))
        locations = [
            schema.ToolCallLocation(
                path=str(self.root / diff.path),
                line=diff.hunks[0].new_start if diff.hunks else None,
            )
            for diff in event.files
        ]
        self._outbox.put(
            schema.ToolCallProgress(
                session_update="tool_call_update",
                tool_call_id=call_id,
                title=call.title,  # An approval may have replaced the title with its question.
                status="completed" if event.status == "ok" else "failed",
                content=shown,
                locations=locations or None,
            )
        )

    def fail_unfinished(self) -> None:
        """Mark as failed the calls that a crash left without a result in the log."""
        for call_id in self._running:
            self.set_status(call_id, "failed")
        self._running.clear()
