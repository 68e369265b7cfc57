"""A session as Markdown."""

import re
from collections.abc import Iterator

from creor.protocol import events
from creor.sessions.log import SessionLog
from creor.sessions.views import page
from creor.util.markdown import fenced
from creor.workspace.changes.diffs import hunks_text


def as_markdown(log: SessionLog, title: str) -> str:
    return "\n\n".join([f"# {_inline(title)}", *_sections(log)]) + "\n"


def _sections(log: SessionLog) -> Iterator[str]:
    started: dict[str, events.ToolStart] = {}
    for event in page(log.records, None, None)[0]:
        match event:
            case events.TurnStart(prompt=text) | events.Steer(text=text):
                attached = f"\n\nWith {_inline(event.attached)}" * bool(event.attached)
                yield f"## You\n\n{_closed(text)}{attached}\n\n## Creor"
            case events.Message():
                yield _closed(event.text)
            case events.ToolStart():
                started[event.call_id] = event
            case events.ToolEnd() if start := started.get(event.call_id):
                target = _inline(event.target or start.target)
                yield f"**{_inline(start.title)}** {target} · {_inline(event.summary)}"
                if event.exit_code is not None or event.tool in ("plan", "question", "todo"):
                    yield fenced(event.output, "text")
                for diff in event.files:
                    yield fenced(f"{diff.kind} {diff.path}\n{hunks_text(diff.hunks)}", "diff")
            case events.Nested(event=events.Message(text=text)):
                yield "\n".join(f"> {line}" for line in _closed(text).split("\n"))
            case events.Notice():
                yield f"> {_inline(event.text)}"
            case events.Diagnostics():
                yield f"**Diagnostics** {_inline(event.target)} · {_inline(event.check.summary)}"
            case events.Compacted():
                yield f"**Compacted to**\n\n{fenced(event.summary, 'text')}"
            case events.TurnEnd() if event.reason != "done":
                yield f"> {_inline(event.error.message if event.error else 'Stopped.')}"


def _inline(text: str) -> str:
    return re.sub(r"[\\`*_<\[\]]", r"\\\g<0>", " ".join(text.split()))


def _closed(text: str) -> str:
    """A reply that was cut short may leave a code block open, over all that follows."""
    opened = ""
    for fence in re.findall(r"^ {0,3}(`{3,}|~{3,})", text, re.MULTILINE):
        opened = ("" if fence.startswith(opened) else opened) if opened else fence
    return f"{text}\n{opened}".rstrip()
