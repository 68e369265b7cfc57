"""Tells the model and the timeline which problems a session's changes have brought."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.state.background_tasks import discard_task
from creor.agent.state.turn import Turn
from creor.intel.checking import MAX_CHANGED, TOO_MANY_FILES_CAUSE, check_edits, is_code, text_of
from creor.intel.findings import Findings
from creor.intel.from_editor import EditorWatch
from creor.intel.problems import TextChange
from creor.intel.service import Intel
from creor.intel.syntax import is_data
from creor.protocol.base import CreorError
from creor.protocol.checks import WAIT_SECONDS, Check
from creor.protocol.events import Activity, Diagnostics
from creor.protocol.messages import Note
from creor.util.text import plural
from creor.workspace.files import disk
from creor.workspace.journal.store import Journal

_SHORT_WAIT_SECONDS = 0.2  # A server that is known to be slow gets this long after a change.
_FINAL_WAIT_SECONDS = 15  # The end of a turn waits this long for a late check.
_MAX_NAMED_FILES = 3


@dataclass
class _CheckOutcome:
    edits: dict[Path, TextChange] = field(default_factory=dict)
    findings: Findings = field(default_factory=Findings)


class Diagnoser:
    """Checks what the undo journal says has changed, and so covers edits, commands and previews."""

    def __init__(self) -> None:
        # For each file whose changes are not yet reported, this is its earlier journal version.
        self._unreported: dict[Path, str | None] = {}
        self._turn: Turn | None = None
        self._last_step_number = 0
        self._running_check: asyncio.Task[_CheckOutcome] | None = None
        self._is_overdue = False
        self._editor_watch: EditorWatch | None = None
        self._reported_linters: set[str] = set()  # A skipped linter alone is worth just one note.

    async def begin(self, turn: Turn) -> None:
        # A turn that was stopped may have left changes that no check has seen.
        if self._turn and await self._collect_changes(self._turn, turn.intel):
            await self.close()
        self._turn = turn
        self._last_step_number = 0
        editor = turn.project.intelligence.editor
        self._editor_watch = EditorWatch(editor, await editor.diagnostics([])) if editor else None

    async def forget(self) -> None:
        await self.close()
        self._unreported = {}
        self._reported_linters = set()

    async def close(self) -> None:
        """Stop the running check."""
        if running := self._running_check:
            self._running_check = None
            discard_task(running, "Checking the changes")
            await asyncio.wait([running])

    async def report(self, turn: Turn) -> None:
        """Call this before each request. A slow check goes on, and is reported at a later one."""
        await self._report(turn, is_final=False)

    async def report_late_check(self, turn: Turn) -> bool:
        """Wait for a late check before the turn ends, and return whether it found problems."""
        if not self._running_check:
            return False
        turn.transcript.show(Activity(text="Waiting for the language server…"))
        check = await self._report(turn, is_final=True)
        return bool(check and check.count)

    async def _report(self, turn: Turn, *, is_final: bool) -> Check | None:
        intel = turn.intel
        has_new_changes = await self._collect_changes(turn, intel)
        was_interrupted = bool(self._unreported) and not self._running_check
        if has_new_changes or was_interrupted or await self._is_outcome_outdated(intel):
            await self.close()
            checking = _check_files(turn.project.journal, intel, dict(self._unreported))
            self._running_check = asyncio.create_task(checking)

        was_overdue = self._is_overdue
        seconds: float = WAIT_SECONDS
        if is_final:
            seconds = _FINAL_WAIT_SECONDS
        elif was_overdue:
            seconds = _SHORT_WAIT_SECONDS if has_new_changes else 0
        outcome = await self._wait_for_outcome(seconds)
        if outcome is None:
            self._is_overdue = True
            # Silence after a change means that it is clean, so every late change gets its note.
            if has_new_changes or not was_overdue:
                _record_check(turn, Check.overdue(), self._unreported)
            return None
        findings = outcome.findings
        if self._editor_watch:
            unserved = {path: outcome.edits[path] for path in findings.unserved}
            known_lines = {(problem.path, problem.line) for problem in findings.new}
            for problem in await self._editor_watch.new_problems(intel, unserved):
                if (problem.path, problem.line) not in known_lines:
                    findings.new.append(problem)
        check = findings.check()
        if not check:
            return None
        has_new_skipped_linter = not self._reported_linters.issuperset(check.skipped_linters)
        if check.state != "clean" or was_overdue or has_new_skipped_linter:
            self._reported_linters.update(check.skipped_linters)
            _record_check(turn, check, outcome.edits)
        return check

    async def _wait_for_outcome(self, seconds: float) -> _CheckOutcome | None:
        """Return None if the check is still running when the wait is over."""
        running = self._running_check
        if running is None:
            return _CheckOutcome()
        await asyncio.wait([running], timeout=seconds)
        if not running.done():
            return None
        self._running_check = None
        self._unreported = {}
        self._is_overdue = False
        return running.result()

    async def _collect_changes(self, turn: Turn, intel: Intel) -> bool:
        """Take in the turn's new steps from the journal. Return whether any has changed code."""
        if not turn.agent.may_have_changed_files:
            return False
        turn.agent.may_have_changed_files = False
        steps = await asyncio.to_thread(
            turn.project.journal.steps, turn.identity.id, after=self._last_step_number
        )
        if steps:
            self._last_step_number = max(step.number for step in steps)
        root = intel.workspace.root
        is_worktree = root != turn.project.origin
        has_changed_code = False
        for step in steps:
            for part in step.without_rename():
                is_elsewhere = is_worktree and not part.path.is_relative_to(root)
                if is_code(intel, part.path) and not is_elsewhere:
                    self._unreported.setdefault(part.path, part.before)
                    has_changed_code = True
        return has_changed_code

    async def _is_outcome_outdated(self, intel: Intel) -> bool:
        """Tell whether the user has changed a file since its check finished."""
        if not (self._running_check and self._running_check.done()):
            return False
        edits = self._running_check.result().edits
        return await asyncio.to_thread(
            lambda: any(intel.text(path) != edit.after for path, edit in edits.items())
        )


async def _check_files(
    journal: Journal, intel: Intel, versions_before: dict[Path, str | None]
) -> _CheckOutcome:
    paths = sorted(versions_before, key=is_data)  # If there are too many, code matters more.
    unreadable = []

    def load_texts() -> dict[Path, TextChange]:
        edits = {}
        for path in paths[:MAX_CHANGED]:
            try:
                before = disk.decoded(journal.get(versions_before[path]))
                edits[path] = TextChange(text_of(before), text_of(intel.workspace.read(path)))
            except (CreorError, OSError):
                unreadable.append(intel.workspace.display(path))
        return edits

    edits = await asyncio.to_thread(load_texts)
    findings = await check_edits(intel, edits, landed=True)
    if unreadable:
        findings.skip("it could not be read", *unreadable)
    skipped = [intel.workspace.display(path) for path in paths[MAX_CHANGED:]]
    if skipped:
        findings.skip(TOO_MANY_FILES_CAUSE, *skipped)
    return _CheckOutcome(edits, findings)


def _record_check(turn: Turn, check: Check, changed: Iterable[Path]) -> None:
    """Show the check in the timeline, and describe it to the model."""
    check = turn.session.secrets.redacted(check)
    names = list(dict.fromkeys(problem.path for problem in check.problems))
    if not names:
        names = [turn.project.workspace.display(path) for path in changed]
    target = ", ".join(names) if len(names) <= _MAX_NAMED_FILES else plural(len(names), "file")
    turn.transcript.record(Diagnostics(target=target, check=check))

    lines = []
    if check.count:
        count = plural(check.count, "new problem")
        lines.append(f"{count} since your changes:\n{check.describe_problems()}")
    lines += [f"Not checked: {gap}." for gap in check.unchecked]
    if lines:
        lines += [f"{note}." for note in check.skipped_linters]
    else:
        lines.append(f"Now checked {target}: {check.summary}.")
    turn.transcript.record(Note(text="\n".join(lines)))
