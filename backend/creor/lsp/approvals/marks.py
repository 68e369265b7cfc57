"""A waiting edit in standard LSP: a diagnostic, a hover, lenses and code actions for each hunk."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from creor.lsp.approvals.pending import Approvals
from creor.lsp.approvals.waiting import REJECT_THE_REST, sending_problems
from creor.lsp.client.window import Window
from creor.lsp.rpc.commands import EditorCommand
from creor.lsp.rpc.wire import DecideParams, UndecideParams
from creor.protocol.approvals import SEND_PROBLEMS
from creor.protocol.changes import FileDiff, Hunk
from creor.protocol.checks import Check
from creor.util.markdown import fenced
from creor.workspace.changes.diffs import hunk_text
from creor.workspace.changes.review import Review
from creor.workspace.files.lines import Span, bare, changed_spans, split_lines, with_lf
from creor.workspace.files.positions import path_of


@dataclass(frozen=True)
class _Mark:
    approval_id: str
    diff: FileDiff
    hunk: Hunk
    range: lsp.Range
    review: Review
    conflict_reason: str  # It is empty unless this hunk is a conflict.
    check: Check | None
    others_are_prompted: bool

    def touches(self, first_line: int, last_line: int) -> bool:
        return first_line <= self.range.end.line and last_line >= self.range.start.line

    def diagnostic(self) -> lsp.Diagnostic:
        hunk, diff = self.hunk, self.diff
        lines = f"+{len(hunk.added)} −{len(hunk.removed)}"
        first = next((line.strip()[:80] for line in hunk.added if line.strip()), "")
        what = {
            "modify": f"this change ({lines}){f': {first}' if first else ''}",
            "create": f"to create this file ({lines})",
            "delete": "to delete this file",
            "move": f"to move {diff.moved_from} to {diff.path} ({lines})",
        }[diff.kind]
        what += f" · {self.check.summary}" if self.check else ""
        levels = lsp.DiagnosticSeverity
        severity = levels.Warning if self.check and self.check.count else levels.Information
        message = f"Creor proposes {what}"
        if self.conflict_reason:
            severity = levels.Warning
            message = f"Conflict: {self.conflict_reason} {message}"
        return lsp.Diagnostic(self.range, message, severity, source="creor")

    def commands(self, *scopes: str) -> Iterator[lsp.Command]:
        if self.others_are_prompted:  # "all" would answer that prompt, perhaps unread
            scopes = tuple(scope for scope in scopes if scope != "all")
        for scope in scopes:
            for verb, accept in (("Accept", True), ("Reject", False)):
                params = DecideParams(
                    approval_id=self.approval_id,
                    accept=accept,
                    path=None if scope == "all" else self.diff.path,
                    hunk_id=self.hunk.id if scope == "hunk" else None,
                )
                if scope != "file" or len(self.review.files) > 1:
                    yield lsp.Command(
                        f"Creor: {verb} {scope}",
                        EditorCommand.DECIDE,
                        arguments=[params.model_dump()],
                    )
        if "all" in scopes and self.review.has_accepted:
            rest = DecideParams(approval_id=self.approval_id, accept=False, keep_accepted=True)
            yield lsp.Command(
                f"Creor: {REJECT_THE_REST}", EditorCommand.DECIDE, arguments=[rest.model_dump()]
            )
        if "file" in scopes and self.review.has_decisions:
            everything = UndecideParams(approval_id=self.approval_id)
            yield lsp.Command(
                "Creor: Undo my decisions",
                EditorCommand.UNDECIDE,
                arguments=[everything.model_dump()],
            )
        if "all" in scopes and self.check and self.check.count:
            argument = sending_problems(self.approval_id).model_dump()
            yield lsp.Command(f"Creor: {SEND_PROBLEMS}", EditorCommand.ANSWER, arguments=[argument])


def _moved(line: int, spans: list[Span]) -> int:
    """Where a line stands after other changes."""
    index = bisect_right(spans, line, key=lambda span: span.old_start)
    if not index:
        return line
    span = spans[index - 1]
    return span.new_start if line < span.old_end else line + span.new_end - span.old_end


class Marks:
    def __init__(self, window: Window, approvals: Approvals, root: Path) -> None:
        self._connection, self._documents = window.connection, window.documents
        self._diagnostics, self._approvals, self._root = window.diagnostics, approvals, root
        self._marks: dict[Path, list[_Mark]] = {}

    def update(self) -> None:
        """After a decision, and after typing, which moves the hunks."""
        if not (self._marks or self._approvals.waiting):
            return
        self._marks = {}
        for path, mark in self._current():
            self._marks.setdefault(path, []).append(mark)
        by_uri = {
            self._documents.uri_of(path): [mark.diagnostic() for mark in marks]
            for path, marks in self._marks.items()
        }
        self._diagnostics.replace(f"marks of {self._root}", by_uri)
        workspace = self._connection.client_capabilities.workspace
        if workspace and workspace.code_lens and workspace.code_lens.refresh_support:
            self._connection.spawn(self._refresh_lenses())

    def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        marks = self._at(params.text_document.uri)
        here = [m for m in marks if m.touches(params.range.start.line, params.range.end.line)]
        if not here:
            commands = [command for mark in marks[:1] for command in mark.commands("file", "all")]
        else:
            commands = list(here[0].commands("hunk", "file", "all"))
        diagnostics = [mark.diagnostic() for mark in here[:1]] or None
        kind = lsp.CodeActionKind.QuickFix
        return [lsp.CodeAction(c.title, kind, diagnostics, command=c) for c in commands]

    def lenses(self, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
        return [
            lsp.CodeLens(mark.range, command)
            for index, mark in enumerate(self._at(params.text_document.uri))
            for command in mark.commands("hunk", *(() if index else ("file", "all")))
        ]

    def hunk_at(self, params: lsp.HoverParams) -> tuple[str, lsp.Range] | None:
        """Uncut, since an editor with no plugin has no other view of it."""
        for mark in self._at(params.text_document.uri):
            if mark.touches(params.position.line, params.position.line):
                return fenced(hunk_text(mark.hunk), "diff"), mark.range
        return None

    def _at(self, uri: str) -> list[_Mark]:
        path = path_of(uri) if self._marks else None
        return self._marks.get(path, []) if path else []

    def _current(self) -> Iterator[tuple[Path, _Mark]]:
        for approval_id, waiting in self._approvals.waiting.items():
            if not waiting.review:
                continue
            for file in waiting.review.files.values():
                change = file.change
                path = change.moved_from or change.path
                buffer = self._documents.buffers.open.get(path)
                shown = buffer.text if buffer else change.before and change.before.text
                lines = split_lines(with_lf(shown or "")) or [""]
                spans = changed_spans(split_lines(with_lf(file.left)), lines)
                diff = file.diff(self._root)
                conflicts = file.conflicts
                for hunk in diff.hunks:
                    first = min(_moved(hunk.old_start - 1, spans), len(lines) - 1)
                    last = min(first + max(len(hunk.removed) - 1, 0), len(lines) - 1)
                    end = lsp.Position(last, self._documents.width(bare(lines[last])))
                    place = lsp.Range(lsp.Position(first, 0), end)
                    mark = _Mark(
                        approval_id=approval_id,
                        diff=diff,
                        hunk=hunk,
                        range=place,
                        review=waiting.review,
                        conflict_reason=file.conflict_reason if hunk.id in conflicts else "",
                        check=waiting.approval.check,
                        others_are_prompted=bool(waiting.prompted - {change.path}),
                    )
                    yield path, mark

    async def _refresh_lenses(self) -> None:
        with suppress(JsonRpcException):
            await self._connection.workspace_code_lens_refresh_async(None)
