"""Prints a turn for a person to read: the model's words, and one line for each tool call."""

import re

from rich.console import Console
from rich.text import Text

from creor.cli.terminal import diff_heading, printable
from creor.protocol import events
from creor.protocol.board import JobInfo, JobList, Todos
from creor.protocol.drafts import Attempts, DraftChange, DraftSummary
from creor.protocol.events import Event

_CALL_COLOURS = {"ok": "green", "error": "red", "denied": "yellow"}
_CHECK_COLOURS = {"problems": "red", "clean": "green"}
_TODO_MARKS = {"pending": "☐", "in_progress": "▶", "completed": "☑", "cancelled": "☒"}
_MAX_TARGET_CHARS = 100
_MAX_FAILED_JOB_LINES = 10
_OUTPUT_MARGIN = "  │ "


class TurnPrinter:
    def __init__(self, indent: str = "", console: Console | None = None) -> None:
        self._indent = indent
        self._console = console or Console(
            soft_wrap=True, highlight=False, markup=False, emoji=False
        )
        # Both of these are keyed by the ID of a tool call.
        self._starts: dict[str, events.ToolStart] = {}
        self._child_printers: dict[str, TurnPrinter] = {}
        self._streaming_call_id: str | None = None  # This call's output was printed last.
        self._is_mid_line = False
        self._jobs = JobList(jobs=[])

    def show(self, event: Event) -> None:
        match event:
            case events.TextDelta():
                self._write(Text(printable(event.text)))
            case events.ToolStart():
                self._starts[event.call_id] = event
            case events.ToolOutput():
                self._show_output(event)
            case events.ToolEnd():
                self._show_result(event)
            case events.Retry():
                self._print(f"{event.cause} Trying again in {event.seconds:g} s.", "yellow")
            case events.Activity():
                self._print(event.text, "dim")
            case events.Compacted():
                self._print(f"Compacted {event.tokens_before:,} tokens.", "dim")
            case events.Nested():
                self._show_nested(event)
            case events.Notification():
                parts = [event.text, event.file, event.url]
                self._print(" ".join(part for part in parts if part), "cyan")
            case Todos():
                for todo in event.todos:
                    style = "bold" if todo.status == "in_progress" else "dim"
                    self._print(f"  {_TODO_MARKS[todo.status]} {todo.content}", style)
            case JobList():
                for job in event.commands_failed_since(self._jobs):
                    self._show_failed_job(job)
                self._jobs = event
            case events.Notice():
                self._print(f"! {event.text}", "yellow")
            case events.Diagnostics():
                self._show_diagnostics(event)
            case DraftChange(state="ready", summary=DraftSummary() as summary):
                self._show_draft(event.id, summary)
            case Attempts() if event.have_ended:
                self._print(event.describe(), "none")
                self._print("Go on with `creor drafts diff|apply|discard ID`.", "dim")
            case events.Message() | events.TurnEnd():
                self._end_line()

    def _show_nested(self, event: events.Nested) -> None:
        """Show only finished calls: several agents may be at work, and their streams would mix."""
        if event.event.type not in ("tool_start", "tool_end", "notice", "nested"):
            return
        self._end_line()
        if event.call_id not in self._child_printers:
            self._child_printers[event.call_id] = TurnPrinter(f"{self._indent}  ", self._console)
        self._child_printers[event.call_id].show(event.event)

    def _show_output(self, event: events.ToolOutput) -> None:
        if self._streaming_call_id != event.call_id:
            self._streaming_call_id = event.call_id
            self._print_styled(self._call_heading(event.call_id, "cyan"))
        text = printable(event.text.replace("\r", "\n"))
        text = re.sub(r"\n(?!\Z)", f"\n{_OUTPUT_MARGIN}", text)
        if not self._is_mid_line:
            text = _OUTPUT_MARGIN + text
        self._write(Text(text, "dim"))

    def _show_result(self, event: events.ToolEnd) -> None:
        colour = "red" if event.exit_code else _CALL_COLOURS[event.status]
        summary = f"not run: {event.summary}" if event.status == "denied" else event.summary
        if self._streaming_call_id == event.call_id:
            self._print(f"  └ {summary}", colour)
        else:
            line = self._call_heading(event.call_id, colour)
            if summary:
                line.append(printable(f" · {summary}"), "dim")
            self._print_styled(line)
        if event.exit_code is not None:  # Only a command has an exit code.
            for diff in event.files:
                self._print(f"    {diff_heading(diff)}", "dim")
        if event.left_out:
            self._print(f"    beyond undo: {', '.join(event.left_out)}", "dim")

    def _show_draft(self, draft_id: str, summary: DraftSummary) -> None:
        self._print_styled(_heading(f"Draft {draft_id}", f"· {summary.describe_size()}", "cyan"))
        for line in summary.evidence():
            self._print(f"    {line}", "dim")
        if not summary.is_empty:
            self._print(
                "  └ Your files are as they were. Go on with `creor drafts diff|apply|discard`.",
                "dim",
            )

    def _show_failed_job(self, job: JobInfo) -> None:
        self._streaming_call_id = None  # A call that is printing needs its heading again.
        self._print_styled(_heading(f"Job {job.id}", job.title, "red"))
        for line in job.output.splitlines()[-_MAX_FAILED_JOB_LINES:]:
            self._print(f"{_OUTPUT_MARGIN}{line}", "dim")
        self._print(f"  └ failed: {job.ending}", "red")

    def _show_diagnostics(self, event: events.Diagnostics) -> None:
        check = event.check
        colour = _CHECK_COLOURS.get(check.state, "yellow")
        line = Text.assemble(("● ", colour), ("Diagnostics ", "bold"), printable(event.target))
        outcome = check.count if check.count else check.summary
        line.append(printable(f" · {outcome}"), "dim")
        self._print_styled(line)
        for problem in check.problems:
            first_line = problem.describe().partition("\n")[0]
            self._print(f"    {first_line}", "dim")
        if check.count:  # Otherwise the summary has named the gaps.
            for gap in check.unchecked:
                self._print(f"    Not checked: {gap}.", "dim")
            for note in check.skipped_linters:
                self._print(f"    {note}.", "dim")

    def _call_heading(self, call_id: str, colour: str) -> Text:
        start = self._starts[call_id]
        return _heading(start.title, start.target, colour)

    def _print(self, text: str, style: str) -> None:
        self._print_styled(Text(printable(text), style))

    def _print_styled(self, text: Text) -> None:
        """Print a line of its own. The text must already be `printable`."""
        self._end_line()
        self._console.print(Text(self._indent) + text)

    def _end_line(self) -> None:
        if self._is_mid_line:
            self._write(Text("\n"))

    def _write(self, text: Text) -> None:
        self._console.print(text, end="")
        self._is_mid_line = not text.plain.endswith("\n")


def _heading(title: str, target: str, colour: str) -> Text:
    first_line, _, more_lines = target.partition("\n")
    shown = first_line[:_MAX_TARGET_CHARS]
    if more_lines or len(first_line) > _MAX_TARGET_CHARS:
        shown += "…"
    bold_title = (printable(title), "bold")
    return Text.assemble(("● ", colour), bold_title, printable(f" {shown}".rstrip()))
