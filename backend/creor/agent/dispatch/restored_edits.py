"""Lands an edit whose review was finished after the process that proposed it had ended."""

import asyncio
from contextlib import nullcontext
from functools import partial

from creor.agent.dispatch.edits import (
    TOOL_SEPARATOR,
    denying_ruling,
    describe_failed_saves,
    land_changes,
    touched_paths,
)
from creor.agent.state.permissions import Permissions
from creor.agent.state.session_state import SessionState
from creor.gate.verdicts import Gate
from creor.intel.checking import check_edits, edits_in, is_code
from creor.intel.service import Intel
from creor.protocol.approvals import Decision
from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, FileChange
from creor.protocol.checks import Check
from creor.protocol.events import Notice
from creor.protocol.host import EditOrigin, Host
from creor.protocol.messages import Note
from creor.sessions.records import Feedback
from creor.util.ids import new_id
from creor.util.text import plural
from creor.workspace.changes.diffs import diff_of, hunks_text
from creor.workspace.files import disk
from creor.workspace.journal import store

_MAX_NOTE_CHARS = 20_000
_UNATTENDED = Host(show=lambda _: None, asker=None)


class RestoredEdit:
    """The second half of `authorize` for a stored review: judge again, then land and report."""

    def __init__(self, session: SessionState, origin: EditOrigin) -> None:
        self._session = session
        self._origin = origin
        self._project = session.project
        if origin.root != session.project.root:
            self._project = session.project.in_worktree(origin.root)

    async def aclose(self) -> None:
        if self._project is not self._session.project:
            await self._project.close_own_services()

    async def has_code(self, changes: ChangeSet) -> bool:
        try:
            intel = Intel(self._project.intelligence, await self._current_gate())
        except CreorError:
            return True  # The check then says what is wrong with the settings.
        return any(is_code(intel, change.path) for change in changes)

    async def check(self, changes: ChangeSet) -> Check | None:
        try:
            intel = Intel(self._project.intelligence, await self._current_gate())
        except CreorError as error:
            return Check.of([], 0, [str(error)], any_checked=False)
        return (await check_edits(intel, edits_in(changes), landed=False)).check()

    async def land(self, accepted: ChangeSet) -> ChangeSet:
        """Land the changes under the rules as they stand now, and return what changed."""
        if not accepted:
            return []
        gate = await self._current_gate()
        # A stored review does not say which call changed which file, so each tool answers for all.
        for tool in self._origin.tool.split(TOOL_SEPARATOR):
            if ruling := denying_ruling(gate, tool, touched_paths(accepted)):
                raise CreorError(f"Nothing was changed. {ruling.reason}")
        project = self._project
        turn = await asyncio.to_thread(self._turn_to_undo)
        record = partial(project.recorder.record_edit, turn)
        return await land_changes(project, turn, accepted, record, were_reviewed=True)

    async def report(self, decision: Decision, landed: ChangeSet) -> Notice:
        """Tell the model what became of its edit, and return the notice for the user."""
        lines = ["Your last edit was still under review when Creor stopped. The user has decided."]
        if landed:
            gate = await self._current_gate()
            lines.append("Exactly this has landed, and the rest was rejected:")
            described = await asyncio.to_thread(lambda: [self._describe(c, gate) for c in landed])
            lines.append(_capped("\n".join(described)))
            outcome = f"The edit has landed in {plural(len(landed), 'file')}."
            if warning := describe_failed_saves(self._project, landed):
                lines.append(warning)
                outcome += f" {warning}"
        else:
            lines.append("None of it has landed.")
            outcome = "The edit changed no files."
        if decision.feedback:
            lines.append(f"The user said: {decision.feedback}")
        notice = Notice(level="info", text=f"{outcome} The model is told with your next message.")

        session = self._session
        with nullcontext() if session.is_running else session.log.writing():
            session.log.append(Note(text=session.secrets.redact("\n".join(lines))))
            if decision.feedback:
                session.log.append(Feedback(text=decision.feedback))
            session.log.append(notice)
        return notice

    async def _current_gate(self) -> Gate:
        settings = self._session.permissions.settings
        permissions = Permissions(
            self._project, _UNATTENDED, settings=settings, trust=self._session.permissions.trust
        )
        return await permissions.refresh()

    def _turn_to_undo(self) -> store.JournalTurn:
        """The edit joins the session's last turn, unless the user has undone that already."""
        log = self._session.log
        undone = {turn.id for turn in self._project.journal.turns() if turn.undone_at}
        for prompt in log.prompts()[-1:]:
            if prompt.turn not in undone:
                return store.JournalTurn(prompt.turn, log.id, prompt.prompt)
        return store.JournalTurn(new_id(), log.id, "An edit that waited through a restart")

    def _describe(self, change: FileChange, gate: Gate) -> str:
        after = disk.decoded(change.after)
        readable = FileChange(change.path, change.before, after, change.moved_from)
        diff = diff_of(readable, self._project.root)
        source = f"{diff.moved_from} to " if diff.moved_from else ""
        heading = f"{diff.kind} {source}{diff.path}"
        if not gate.may_read(change.moved_from or change.path):
            return heading
        return f"{heading}\n{hunks_text(diff.hunks)}"


def _capped(text: str) -> str:
    if len(text) <= _MAX_NOTE_CHARS:
        return text
    return f"{text[:_MAX_NOTE_CHARS]}…\nThere is more. Read the files before you edit them."
