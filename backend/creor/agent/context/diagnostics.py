"""Tells the model and the timeline which problems a session's changes have brought."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from creor.agent.state.turn import Turn
from creor.intel.checking import MAX_CHANGED, TOO_MANY, Findings, check_edits, is_code, text_of
from creor.intel.from_editor import EditorWatch
from creor.intel.problems import TextChange
from creor.intel.service import Intel
from creor.protocol.base import CreorError
from creor.protocol.checks import WAIT_SECONDS, Check
from creor.protocol.events import Diagnostics
from creor.protocol.messages import Note
from creor.util.text import plural
from creor.workspace.files import disk

_WAIT_AGAIN_SECONDS = 0.2  # after a change, for a server that is known to be behind

Outcome = tuple[dict[Path, TextChange], Findings]


class Diagnoser:
    """The undo journal says what changed, so edits, commands and previews are all covered."""

    def __init__(self) -> None:
        self._before: dict[Path, str | None] = {}  # the journal's versions, for what is unreported
        self._turn: Turn | None = None
        self._last_step = 0
        self._running: asyncio.Task[Outcome] | None = None
        self._is_behind = False
        self._told_causes: set[str] = set()
        self._watch: EditorWatch | None = None

    async def begin(self, turn: Turn) -> None:
        editor = turn.project.intelligence.editor
        if self._turn and await self._take_in_steps(self._turn, turn.intel):  # it was stopped
            await self.close()
        self._turn, self._last_step = turn, 0
        self._watch = EditorWatch(editor, await editor.diagnostics([])) if editor else None

    async def forget(self) -> None:
        await self.close()
        self._before = {}

    async def close(self) -> None:
        if running := self._running:
            self._running = None
            running.cancel()
            await asyncio.wait([running])

    async def report(self, turn: Turn) -> None:
        """Before each request. A check that is slow goes on, and is reported at a later one."""
        intel = turn.intel
        has_changed = await self._take_in_steps(turn, intel)
        is_owed = self._before and not self._running
        if has_changed or is_owed or await self._is_outdated(intel):
            await self.close()
            self._running = asyncio.create_task(self._check(turn, intel, dict(self._before)))
        edits: dict[Path, TextChange] = {}
        findings, was_behind = Findings(), self._is_behind
        if running := self._running:
            seconds = _WAIT_AGAIN_SECONDS * has_changed if was_behind else WAIT_SECONDS
            await asyncio.wait([running], timeout=seconds)
            if not running.done():
                if not was_behind:
                    self._tell(turn, Check.overdue(), self._before)
                self._is_behind = True
                return
            self._running, self._before, self._is_behind = None, {}, False
            edits, findings = running.result()
        if self._watch:
            unserved = {path: edits[path] for path in findings.unserved}
            findings.new += await self._watch.new_problems(intel, unserved)
        # That a server is missing is worth saying once.
        lasting = findings.unchecked.keys() & self._told_causes
        self._told_causes |= findings.lasting_causes
        findings.unchecked = {c: n for c, n in findings.unchecked.items() if c not in lasting}
        if (check := findings.check()) and (check.state != "clean" or was_behind):
            self._tell(turn, check, edits)

    async def _take_in_steps(self, turn: Turn, intel: Intel) -> bool:
        if not turn.may_have_changed_files:
            return False
        turn.may_have_changed_files = False
        journal = turn.project.journal
        steps = await asyncio.to_thread(journal.steps, turn.identity.id, after=self._last_step)
        self._last_step = max((step.number for step in steps), default=self._last_step)
        steps = [part for step in steps for part in step.without_rename()]
        root = intel.workspace.root
        is_here = root == turn.project.origin
        code = [
            s for s in steps if is_code(intel, s.path) and (is_here or s.path.is_relative_to(root))
        ]
        for step in code:
            self._before.setdefault(step.path, step.before)
        return bool(code)

    async def _is_outdated(self, intel: Intel) -> bool:
        """Whether the user has changed a file since the answer came."""
        if not (self._running and self._running.done()):
            return False
        edits, _ = self._running.result()
        return await asyncio.to_thread(
            lambda: any(intel.text(path) != edit.after for path, edit in edits.items())
        )

    async def _check(self, turn: Turn, intel: Intel, before: dict[Path, str | None]) -> Outcome:
        paths = list(before)

        def load() -> dict[Path, TextChange]:
            edits = {}
            for path in paths[:MAX_CHANGED]:
                with suppress(CreorError, OSError):
                    old = disk.decoded(turn.project.journal.get(before[path]))
                    edits[path] = TextChange(text_of(old), text_of(intel.workspace.read(path)))
            return edits

        edits = await asyncio.to_thread(load)
        findings = await check_edits(intel, edits, landed=True)
        if rest := [intel.workspace.display(path) for path in paths[MAX_CHANGED:]]:
            findings.skip(TOO_MANY, *rest)
        return edits, findings

    def _tell(self, turn: Turn, check: Check, changed: Mapping[Path, object]) -> None:
        check = turn.secrets.redacted(check)
        names = list(dict.fromkeys(problem.path for problem in check.problems))
        names = names or [*map(turn.project.workspace.display, changed)]
        target = ", ".join(names) if len(names) < 4 else plural(len(names), "file")
        turn.record(Diagnostics(target=target, check=check))
        lines = [f"Not checked: {gap}." for gap in check.unchecked]
        if check.count:
            count = plural(check.count, "new problem")
            lines.insert(0, f"{count} since your changes:\n{check.describe_problems()}")
        turn.record(Note(text="\n".join(lines) or f"Now checked: no new problems in {target}."))
