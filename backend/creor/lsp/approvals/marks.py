"""Shows a waiting edit in the file itself, with nothing but standard LSP.

Each undecided hunk gets a "mark": a diagnostic, a hover, code lenses and code actions.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.approvals.manager import ApprovalManager
from creor.lsp.approvals.pending_approval import (
    REJECT_THE_REST,
    PendingApproval,
    send_problems_answer,
)
from creor.lsp.client.window import Window
from creor.lsp.rpc.commands import EditorCommand
from creor.lsp.rpc.wire import DecideParams, UndecideParams
from creor.protocol.approvals import SEND_PROBLEMS
from creor.protocol.base import Model
from creor.protocol.changes import FileDiff, Hunk
from creor.protocol.checks import Check
from creor.util.markdown import fenced
from creor.workspace.changes.diffs import hunk_text
from creor.workspace.changes.review import FileReview, Review
from creor.workspace.files.lines import Span, changed_spans, split_lines, with_lf, without_ending
from creor.workspace.files.positions import path_of


@dataclass(frozen=True)
class _HunkMark:
    approval_id: str
    diff: FileDiff
    hunk: Hunk
    range: lsp.Range
    review: Review
    conflict_reason: str  # It is empty unless this hunk is a conflict.
    check: Check | None
    others_are_prompted: bool  # A prompt is showing the diffs of other files of this review.

    def touches(self, first_line: int, last_line: int) -> bool:
        return first_line <= self.range.end.line and last_line >= self.range.start.line

    def diagnostic(self) -> lsp.Diagnostic:
        message = f"Creor proposes {self._describe_change()}"
        severity = lsp.DiagnosticSeverity.Information
        if self.check:
            message += f" · {self.check.summary}"
            if self.check.count:
                severity = lsp.DiagnosticSeverity.Warning
        if self.conflict_reason:
            message = f"Conflict: {self.conflict_reason} {message}"
            severity = lsp.DiagnosticSeverity.Warning
        return lsp.Diagnostic(self.range, message, severity, source="creor")

    def hunk_commands(self) -> list[lsp.Command]:
        return self._accept_and_reject("hunk", path=self.diff.path, hunk_id=self.hunk.id)

    def review_commands(self) -> list[lsp.Command]:
        """Return the commands that decide on this file, or on the whole review."""
        # A decision on all files would also answer the prompt, which is perhaps unread.
        can_decide_all = not self.others_are_prompted
        has_problems = self.check and self.check.count
        commands = []
        if len(self.review.files) > 1:
            commands += self._accept_and_reject("file", path=self.diff.path)
        if can_decide_all:
            commands += self._accept_and_reject("all")
        if can_decide_all and self.review.has_accepted:
            rest = DecideParams(approval_id=self.approval_id, accept=False, keep_accepted=True)
            commands.append(_command(REJECT_THE_REST, EditorCommand.DECIDE, rest))
        if self.review.has_decisions:
            everything = UndecideParams(approval_id=self.approval_id)
            commands.append(_command("Undo my decisions", EditorCommand.UNDECIDE, everything))
        if can_decide_all and has_problems:
            answer = send_problems_answer(self.approval_id)
            commands.append(_command(SEND_PROBLEMS, EditorCommand.ANSWER, answer))
        return commands

    def _accept_and_reject(
        self, scope: str, *, path: str | None = None, hunk_id: str | None = None
    ) -> list[lsp.Command]:
        accept = DecideParams(approval_id=self.approval_id, accept=True, path=path, hunk_id=hunk_id)
        reject = accept.model_copy(update={"accept": False})
        return [
            _command(f"Accept {scope}", EditorCommand.DECIDE, accept),
            _command(f"Reject {scope}", EditorCommand.DECIDE, reject),
        ]

    def _describe_change(self) -> str:
        counts = f"+{len(self.hunk.added)} −{len(self.hunk.removed)}"
        if self.diff.kind == "create":
            return f"to create this file ({counts})"
        if self.diff.kind == "delete":
            return "to delete this file"
        if self.diff.kind == "move":
            return f"to move {self.diff.moved_from} to {self.diff.path} ({counts})"
        for line in self.hunk.added:
            if line.strip():
                return f"this change ({counts}): {line.strip()[:80]}"
        return f"this change ({counts})"


def _command(title: str, command: EditorCommand, argument: Model) -> lsp.Command:
    return lsp.Command(f"Creor: {title}", command, arguments=[argument.model_dump()])


def _shifted_line(line: int, spans: list[Span]) -> int:
    """Return where a line stands after the changes in `spans`."""
    index = bisect_right(spans, line, key=lambda span: span.old_start)
    if not index:
        return line
    span = spans[index - 1]
    return span.new_start if line < span.old_end else line + span.new_end - span.old_end


class ReviewMarks:
    def __init__(self, window: Window, approvals: ApprovalManager, root: Path) -> None:
        self._connection = window.connection
        self._documents = window.documents
        self._diagnostics = window.diagnostics
        self._approvals = approvals
        self._root = root
        self._source = f"marks of {root}"
        self._marks: dict[Path, list[_HunkMark]] = {}
        self._marked_uris: set[str] = set()

    def update(self) -> None:
        """Call this after a decision."""
        if not self._marks and not self._approvals.waiting:
            return
        self._marks = self._build_all(only=None)
        by_uri = {
            self._documents.uri_of(path): [mark.diagnostic() for mark in marks]
            for path, marks in self._marks.items()
        }
        self._marked_uris = set(by_uri)
        self._diagnostics.replace(self._source, by_uri)
        self._connection.spawn(self._connection.refresh_code_lenses())

    def after_typing(self, uri: str) -> None:
        """Typing moves the hunks of that one file, and so does opening or closing it."""
        path = path_of(uri) if self._marks else None
        if path is None or path not in self._marks:
            return
        if self._documents.uri_of(path) not in self._marked_uris:
            self.update()  # The editor has opened the file under another spelling of its address.
            return
        self._marks[path] = self._build_all(only=path).get(path, [])
        diagnostics = [mark.diagnostic() for mark in self._marks[path]]
        self._diagnostics.replace_one(self._source, self._documents.uri_of(path), diagnostics)
        self._connection.spawn(self._connection.refresh_code_lenses())

    def _build_all(self, *, only: Path | None) -> dict[Path, list[_HunkMark]]:
        marks: dict[Path, list[_HunkMark]] = {}
        for waiting in self._approvals.waiting.values():
            files = waiting.review.files if waiting.review else {}
            for file in files.values():
                path = file.change.moved_from or file.change.path
                if only in (None, path):
                    for mark in self._build_marks(waiting, file, path):
                        marks.setdefault(path, []).append(mark)
        return marks

    def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        marks = self._marks_in(params.text_document.uri)
        if not marks:
            return []
        selection = params.range
        selected = [
            mark for mark in marks if mark.touches(selection.start.line, selection.end.line)
        ]
        if selected:
            commands = selected[0].hunk_commands() + selected[0].review_commands()
            diagnostics = [selected[0].diagnostic()]
        else:
            commands = marks[0].review_commands()
            diagnostics = None
        return [
            lsp.CodeAction(command.title, lsp.CodeActionKind.QuickFix, diagnostics, command=command)
            for command in commands
        ]

    def code_lenses(self, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
        lenses = []
        for index, mark in enumerate(self._marks_in(params.text_document.uri)):
            commands = mark.hunk_commands()
            if index == 0:
                commands += mark.review_commands()
            lenses += [lsp.CodeLens(mark.range, command) for command in commands]
        return lenses

    def hunk_at(self, params: lsp.HoverParams) -> tuple[str, lsp.Range] | None:
        """Return the hunk's diff uncut, since an editor with no plugin has no other view of it."""
        for mark in self._marks_in(params.text_document.uri):
            if mark.touches(params.position.line, params.position.line):
                return fenced(hunk_text(mark.hunk), "diff"), mark.range
        return None

    def _marks_in(self, uri: str) -> list[_HunkMark]:
        if not self._marks:
            return []
        path = path_of(uri)
        return self._marks.get(path, []) if path else []

    def _build_marks(
        self, waiting: PendingApproval, file: FileReview, path: Path
    ) -> Iterator[_HunkMark]:
        assert waiting.review
        lines = split_lines(with_lf(self._shown_text(file, path))) or [""]
        typed_changes = changed_spans(split_lines(with_lf(file.left)), lines)
        diff = file.diff(self._root)
        conflicts = file.conflicts
        for hunk in diff.hunks:
            first = min(_shifted_line(hunk.old_start - 1, typed_changes), len(lines) - 1)
            last = min(first + max(len(hunk.removed) - 1, 0), len(lines) - 1)
            end = lsp.Position(last, self._documents.width(without_ending(lines[last])))
            yield _HunkMark(
                approval_id=waiting.approval.id,
                diff=diff,
                hunk=hunk,
                range=lsp.Range(lsp.Position(first, 0), end),
                review=waiting.review,
                conflict_reason=file.conflict_reason if hunk.id in conflicts else "",
                check=waiting.approval.check,
                others_are_prompted=bool(waiting.prompted_paths - {file.change.path}),
            )

    def _shown_text(self, file: FileReview, path: Path) -> str:
        """Return the text that the user sees in the file, or would see on opening it."""
        if buffer := self._documents.buffers.open.get(path):
            return buffer.text
        if file.change.before:
            return file.change.before.text or ""
        return ""
