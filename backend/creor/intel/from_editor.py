"""Uses the editor's own diagnostics for a language that Creor has no server for.

They come without a version, and a clean file gets none. So they can show that there is a problem,
but never that there is none.
"""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from creor.intel.problems import LineMap, TextChange, compare, problems_in
from creor.intel.service import Intel
from creor.protocol.checks import Problem
from creor.protocol.host import EditorDiagnostics, EditorIntel
from creor.workspace.files.positions import Units

MAX_FILES = 5  # The editor needs a tab for each file.
_WAIT_SECONDS = 1.5
_POLL_SECONDS = 0.15


async def wait_for_changed_diagnostics(
    editor: EditorIntel, paths: list[Path], known: EditorDiagnostics
) -> EditorDiagnostics:
    """Poll until the diagnostics of `paths` differ from `known` and have settled, or time is up."""
    deadline = time.monotonic() + _WAIT_SECONDS
    previous = None
    while True:
        current = await editor.diagnostics(paths)
        has_changed = any(current.get(path, []) != known.get(path, []) for path in paths)
        has_settled = has_changed and current == previous
        if has_settled or time.monotonic() > deadline:
            return current
        previous = current
        await asyncio.sleep(_POLL_SECONDS)


class EditorWatch:
    """Follows one turn's changes, and reports each new problem once, however late it comes."""

    def __init__(self, editor: EditorIntel, at_start: EditorDiagnostics) -> None:
        self._editor = editor
        self._at_start = at_start
        self._latest = at_start
        self._original_texts: dict[Path, str | None] = {}
        self._reported: set[tuple[str, str, str]] = set()

    async def new_problems(self, intel: Intel, edits: Mapping[Path, TextChange]) -> list[Problem]:
        texts_before = {path: edit.before for path, edit in edits.items()}
        self._original_texts = texts_before | self._original_texts
        if not self._original_texts:
            return []
        changed = [path for path, edit in edits.items() if edit.after][:MAX_FILES]
        if changed:
            self._latest = await wait_for_changed_diagnostics(self._editor, changed, self._latest)
        else:
            self._latest = await self._editor.diagnostics([])
        problems = await asyncio.to_thread(self._problems_since_start, intel)
        unreported = [problem for problem in problems if _identity(problem) not in self._reported]
        self._reported.update(map(_identity, unreported))
        return unreported

    def _problems_since_start(self, intel: Intel) -> list[Problem]:
        edited_suffixes = {path.suffix for path in self._original_texts}
        problems: list[Problem] = []
        for path, diagnostics in self._latest.items():
            was_edited = path in self._original_texts
            may_be_affected = path in self._at_start and path.suffix in edited_suffixes
            if not (was_edited or may_be_affected):
                continue
            if diagnostics != self._at_start.get(path) and intel.may_read(path):
                problems += self._introduced_in(intel, path, diagnostics)
        return problems

    def _introduced_in(
        self, intel: Intel, path: Path, diagnostics: list[dict[str, Any]]
    ) -> list[Problem]:
        name = intel.workspace.display(path)
        text = intel.text(path) or ""
        edit = TextChange(self._original_texts.get(path, text), text)
        new = problems_in(name, text, diagnostics, units=Units(), least="warning")
        if path not in self._at_start:
            # The editor had not looked at this file, so only problems in changed lines are
            # certain to be new.
            lines = LineMap(edit)
            return [each for each in new if lines.anchor(each.line, is_new=True).is_changed]
        old_text = edit.before or ""
        old = problems_in(name, old_text, self._at_start[path], units=Units(), least="warning")
        introduced, _ = compare(old, new, {name: edit})
        return introduced


def _identity(problem: Problem) -> tuple[str, str, str]:
    """Identify a problem without its line number, which later edits may shift."""
    return problem.path, problem.message, problem.source_line
