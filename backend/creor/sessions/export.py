"""Exports a session as Markdown."""

import re
from collections.abc import Iterator

from creor.protocol import events
from creor.sessions.log import SessionLog
from creor.sessions.views import page
from creor.util.markdown import fenced
from creor.workspace.changes.diffs import hunks_text

_TOOLS_WITH_EXPORTED_OUTPUT = ("plan", "question", "todo")


def as_markdown(log: SessionLog, title: str) -> str:
    return "\n\n".join([f"# {_escape_inline(title)}", *_sections(log)]) + "\n"


def _sections(log: SessionLog) -> Iterator[str]:
    all_events, _ = page(log.records, before=None, limit=None)
    tool_starts: dict[str, events.ToolStart] = {}
    for event in all_events:
        match event:
            case events.TurnStart(prompt=text) | events.Steer(text=text):
                yield "## You"
                yield _close_code_block(text)
                if event.attached:
                    yield f"With {_escape_inline(event.attached)}"
                yield "## Creor"
            case events.Message():
                yield _close_code_block(event.text)
            case events.ToolStart():
                tool_starts[event.call_id] = event
            case events.ToolEnd() if event.call_id in tool_starts:
                yield from _tool_call_sections(tool_starts[event.call_id], event)
            case events.Nested(event=events.Message(text=text)):
                lines = _close_code_block(text).split("\n")
                yield "\n".join(f"> {line}" for line in lines)
            case events.Notice():
                yield f"> {_escape_inline(event.text)}"
            case events.Diagnostics():
                yield _summary_line("Diagnostics", event.target, event.check.summary)
            case events.Compacted():
                yield "**Compacted to**"
                yield fenced(event.summary, "text")
            case events.TurnEnd() if event.reason != "done":
                message = event.error.message if event.error else "Stopped."
                yield f"> {_escape_inline(message)}"


def _tool_call_sections(start: events.ToolStart, end: events.ToolEnd) -> Iterator[str]:
    yield _summary_line(start.title, end.target or start.target, end.summary)
    is_command = end.exit_code is not None
    if is_command or end.tool in _TOOLS_WITH_EXPORTED_OUTPUT:
        yield fenced(end.output, "text")
    for diff in end.files:
        yield fenced(f"{diff.kind} {diff.path}\n{hunks_text(diff.hunks)}", "diff")


def _summary_line(title: str, target: str, summary: str) -> str:
    return f"**{_escape_inline(title)}** {_escape_inline(target)} · {_escape_inline(summary)}"


def _escape_inline(text: str) -> str:
    """Put the text on one line, and escape the characters that Markdown would interpret."""
    one_line = " ".join(text.split())
    return re.sub(r"[\\`*_<\[\]]", r"\\\g<0>", one_line)


def _close_code_block(text: str) -> str:
    """Close a code block that the text leaves open, so that it does not swallow what follows.

    A reply that was cut short can leave one open.
    """
    open_fence = ""
    for fence in re.findall(r"^ {0,3}(`{3,}|~{3,})", text, re.MULTILINE):
        if not open_fence:
            open_fence = fence
        elif fence.startswith(open_fence):
            open_fence = ""
    return f"{text}\n{open_fence}".rstrip()
