"""The editor's own diagnostics, for a language that Creor has no server for.

They come with no version, and a clean file gets none, so they can show a problem but never that
there is none.
"""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path

from creor.intel.problems import LineMap, TextChange, compare, problems_in
from creor.intel.service import Intel
from creor.protocol.checks import Problem
from creor.protocol.host import EditorDiagnostics, EditorIntel
from creor.workspace.files.positions import Units

MAX_FILES = 5  # each needs a tab
_WAIT_SECONDS = 1.5
_POLL_SECONDS = 0.15


async def diagnostics_after_news(
    editor: EditorIntel, paths: list[Path], known: EditorDiagnostics
) -> EditorDiagnostics:
    """Waits, for a while, until those of `paths` differ from `known` and then stay the same."""
    deadline, last = time.monotonic() + _WAIT_SECONDS, None
    while True:
        now = await editor.diagnostics(paths)
        has_news = any(now.get(path, []) != known.get(path, []) for path in paths)
        if (has_news and now == last) or time.monotonic() > deadline:
            return now
        last = now
        await asyncio.sleep(_POLL_SECONDS)


class EditorWatch:
    """Follows one turn's changes, and gives each new problem once, however late it comes."""

    def __init__(self, editor: EditorIntel, at_start: EditorDiagnostics) -> None:
        self._editor = editor
        self._at_start = self._last = at_start
        self._before: dict[Path, str | None] = {}
        self._told: set[tuple[str, str, str]] = set()

    async def new_problems(self, intel: Intel, edits: Mapping[Path, TextChange]) -> list[Problem]:
        self._before = {path: edit.before for path, edit in edits.items()} | self._before
        if not self._before:
            return []
        if changed := [path for path, edit in edits.items() if edit.after][:MAX_FILES]:
            self._last = await diagnostics_after_news(self._editor, changed, self._last)
        else:
            self._last = await self._editor.diagnostics([])
        found = await asyncio.to_thread(self._compare, intel)
        untold = [p for p in found if (p.path, p.message, p.source_line) not in self._told]
        self._told.update((p.path, p.message, p.source_line) for p in untold)
        return untold

    def _compare(self, intel: Intel) -> list[Problem]:
        suffixes, came = {path.suffix for path in self._before}, list[Problem]()
        for path, now in self._last.items():
            is_known = path in self._at_start
            is_related = path in self._before or (is_known and path.suffix in suffixes)
            if not is_related or now == self._at_start.get(path) or not intel.may_read(path):
                continue
            name, text = intel.workspace.display(path), intel.text(path) or ""
            edit = TextChange(self._before.get(path, text), text)
            new = problems_in(name, text, now, Units(), "warning")
            if is_known:
                old = problems_in(name, edit.before or "", self._at_start[path], Units(), "warning")
                came += compare(old, new, {name: edit})[0]
            else:  # the editor had not looked at it, so only those in changed lines are surely new
                lines = LineMap(edit)
                came += [p for p in new if lines.place(p.line, is_new=True)[1] is None]
        return came
