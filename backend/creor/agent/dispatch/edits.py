"""Has changes to files reviewed, and lands what the user accepts."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path

from creor.agent.dispatch.authorize import Card, CardAnswer, PermissionRequest, authorize
from creor.agent.dispatch.edit_results import EditReport, ReviewOutcome
from creor.agent.state.permissions import Permissions
from creor.agent.state.project import Project
from creor.agent.state.turn import Turn
from creor.gate.ruling import Ruling, strictest
from creor.gate.verdicts import Gate
from creor.intel.checking import check_edits, edits_in, is_code
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.checks import Check
from creor.protocol.effects import ChangePath, Effect
from creor.protocol.events import Notice
from creor.protocol.host import EditOrigin, Proposal
from creor.protocol.settings import Settings
from creor.tools.result import Result
from creor.util.tasks import run_uninterrupted
from creor.util.text import plural
from creor.workspace.changes.review_conflicts import find_conflicts, without_conflicts
from creor.workspace.journal.store import JournalTurn, Step
from creor.workspace.landing.lander import Record

TOOL_SEPARATOR = ","  # `EditOrigin.tool` names every tool of a review, with this between them.
_NO_OBJECTION = Ruling("allow", "")


@dataclass(frozen=True)
class ToolEdit:
    """One call's share of a review."""

    tool: str  # The rules for this tool apply.
    changes: ChangeSet
    effects: list[Effect]  # These decide whether a review is needed.


class _ReviewRequest(PermissionRequest):
    """Asks to change files. With a `reason`, there is a review even if the rules need none."""

    def __init__(
        self, turn: Turn, edits: list[ToolEdit], proposed: ChangeSet, *, reason: str = ""
    ) -> None:
        self.answer = CardAnswer(Decision(choice="allow"), accepted=proposed)
        self.was_asked = False
        self.offers_accept_edits = False
        self._turn = turn
        self._edits = edits
        self._proposed = proposed
        self._reason = reason

    async def judge(self, gate: Gate) -> Ruling:
        if denial := _denial_of_edits(gate, self._edits, self._proposed):
            return denial
        if self._reason:
            return Ruling("ask", self._reason)
        rulings = [gate.judge(edit.tool, edit.effects) for edit in self._edits]
        reasons = [ruling.reason for ruling in rulings if ruling.verdict != "allow"]
        if not reasons or not self._proposed:
            return _NO_OBJECTION
        self.offers_accept_edits = self._would_accept_edits_allow(gate)
        return Ruling("ask", " ".join(dict.fromkeys(reasons)), strictest(rulings).remedy)

    async def card(self, ruling: Ruling) -> Card | None:
        if ruling.verdict == "allow":
            return None
        turn = self._turn
        names = [turn.project.workspace.display(change.path) for change in self._proposed]
        has_code = any(is_code(turn.intel, change.path) for change in self._proposed)
        approval = Approval(
            kind="edit",
            title=review_title(names),
            reason=ruling.reason,
            always="Accept edits for this session" if self.offers_accept_edits else None,
            check=Check.pending() if has_code else None,
        )
        tools = TOOL_SEPARATOR.join(dict.fromkeys(edit.tool for edit in self._edits))
        origin = EditOrigin(turn=turn.identity.id, tool=tools, root=turn.project.root)
        return Card(approval, Proposal(self._proposed, self._check, origin))

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        """Go on even after a rejection, which may keep the hunks that were accepted before it."""
        self.answer = answer
        self.was_asked = True
        return None

    async def judge_again(self, gate: Gate) -> Ruling:
        return _denial_of_edits(gate, self._edits, self.answer.accepted) or _NO_OBJECTION

    async def remember(self, decision: Decision, permissions: Permissions) -> None:
        is_chosen = decision.choice == "always" and self.offers_accept_edits
        if is_chosen and permissions.settings.policy == "smart":
            permissions.change(_accepting_edits(permissions.settings))

    async def _check(self, changes: ChangeSet) -> Check | None:
        return (await check_edits(self._turn.intel, edits_in(changes), landed=False)).check()

    def _would_accept_edits_allow(self, gate: Gate) -> bool:
        if gate.settings.policy != "smart":
            return False
        lenient = replace(gate, settings=_accepting_edits(gate.settings))
        rulings = (lenient.judge(edit.tool, edit.effects) for edit in self._edits)
        return all(ruling.verdict == "allow" for ruling in rulings)


async def review_edits(
    turn: Turn, edits: list[ToolEdit], proposed: ChangeSet, *, reason: str = ""
) -> ReviewOutcome | Result:
    """Return what may land of `proposed`, which is all the edits together, or else a refusal.

    A front end that decides hunks settles conflicts within its review. Any other is asked a
    second time, about the hunks that can still land.
    """
    await turn.permissions.refresh()  # Preparing the edits may have taken a while.
    if turn.reviews_every_edit and not reason:
        reason = "An edit that you ask for in place, or with Apply, is always reviewed."
    first = _ReviewRequest(turn, edits, proposed, reason=reason)
    if refusal := await authorize(first, turn.permissions, turn.user):
        return refusal
    accepted = first.answer.accepted
    outcome = ReviewOutcome(proposed, accepted, first.answer.decision, was_reviewed=first.was_asked)
    if not first.was_asked:
        return outcome
    conflicts = await asyncio.to_thread(find_conflicts, accepted, turn.project.workspace)
    if not conflicts:
        return outcome
    rest = await asyncio.to_thread(without_conflicts, accepted, conflicts)
    if not rest:
        return outcome

    reasons = {conflict.path: conflict.reason for conflict in conflicts}
    reason = " ".join([*reasons.values(), "Nothing has changed yet. This is the rest of the edit."])
    second = _ReviewRequest(turn, edits, rest, reason=reason)
    second.offers_accept_edits = first.offers_accept_edits
    if refusal := await authorize(second, turn.permissions, turn.user):
        return refusal
    return ReviewOutcome(
        proposed, second.answer.accepted, second.answer.decision, conflicts=reasons
    )


async def review_and_land(turn: Turn, changes: ChangeSet, reason: str) -> tuple[Result, bool]:
    """Review and land changes that a command proposes. Also return whether all were accepted."""
    proposed = [change for change in changes if change.is_reviewable]
    edit = ToolEdit("edit", proposed, effects=[])
    outcome = await review_edits(turn, [edit], proposed, reason=reason)
    if isinstance(outcome, Result):
        return outcome, False
    is_all_accepted = outcome.accepted == proposed
    folders = []
    if is_all_accepted:
        folders = [change for change in changes if not change.is_reviewable]
    [result] = await run_uninterrupted(land_reviewed(turn, outcome, [proposed], folders=folders))
    return result, is_all_accepted


async def land_reviewed(
    turn: Turn,
    outcome: ReviewOutcome,
    changes_by_call: list[ChangeSet],
    *,
    folders: ChangeSet | None = None,
) -> list[Result]:
    """Write the accepted changes and any changes to `folders`. Return a result for each call."""
    project = turn.project
    landed: ChangeSet = []

    def record(steps: list[Step]) -> None:
        """Undo leaves the session's own /tmp alone, as it does for commands."""
        lasting = [step for step in steps if not turn.directory.tmp.holds(step.path)]
        project.recorder.record_edit(turn.identity, lasting)

    if outcome.accepted:
        changes = [*(folders or []), *outcome.accepted]
        written = await land_changes(
            project, turn.identity, changes, record, were_reviewed=outcome.was_reviewed
        )
        landed = [change for change in written if change.is_reviewable]
    turn.agent.edited_files.update(change.path for change in landed)
    report = EditReport(outcome, landed=landed, changes_by_call=changes_by_call, root=project.root)
    results = await asyncio.to_thread(report.results, turn.directory.seen)
    if warning := describe_failed_saves(project, landed):
        turn.transcript.record(Notice(text=warning))
        results[-1] = replace(results[-1], text=f"{results[-1].text}\n{warning}")
    return results


async def land_changes(
    project: Project, turn: JournalTurn, changes: ChangeSet, record: Record, *, were_reviewed: bool
) -> ChangeSet:
    """Land the changes. If the user has reviewed them, nothing asks to keep them afterwards."""
    changed_files = project.changed_files
    unreviewed: set[str] = set()
    if were_reviewed:
        paths = touched_paths(changes)
        unreviewed = await asyncio.to_thread(changed_files.files_with_open_hunks, turn, paths)
    async with project.recording_lock:
        landed = await project.lander.land(changes, record)
    if were_reviewed:
        files = [change for change in landed if change.is_reviewable]
        await asyncio.to_thread(changed_files.note_accepted, turn, files, unreviewed)
    return landed


def review_title(names: list[str]) -> str:
    subject = names[0] if len(names) == 1 else plural(len(names), "file")
    return f"Change {subject}?"


def describe_failed_saves(project: Project, landed: ChangeSet) -> str:
    unsaved = [change.path for change in landed if change.path in project.lander.failed_saves]
    if not unsaved:
        return ""
    names = ", ".join(map(project.workspace.display, unsaved))
    return (
        f"The editor could not save {names}, so the edit is only in its buffer. "
        "Commands will not see the edit until that file is saved."
    )


def touched_paths(changes: ChangeSet) -> list[Path]:
    """Return every path that the changes write to or move a file away from."""
    return [path for change in changes for path in (change.path, change.moved_from) if path]


def denying_ruling(gate: Gate, tool: str, paths: list[Path]) -> Ruling | None:
    """Return the ruling that forbids changing these paths even with consent, if there is one."""
    if not paths:
        return None
    ruling = gate.judge(tool, [ChangePath(path) for path in paths])
    return ruling if ruling.verdict == "deny" else None


def _denial_of_edits(gate: Gate, edits: list[ToolEdit], changes: ChangeSet) -> Ruling | None:
    """Judge each call's tool on those paths of `changes` that hold the work of that call."""
    paths = touched_paths(changes)
    for index, edit in enumerate(edits):
        own_paths = set(touched_paths(edit.changes))
        for later in edits[index + 1 :]:  # A later call may have moved this one's work elsewhere.
            own_paths |= {each.path for each in later.changes if each.moved_from in own_paths}
        if denial := denying_ruling(gate, edit.tool, [p for p in paths if p in own_paths]):
            return denial
    return None


def _accepting_edits(settings: Settings) -> Settings:
    return settings.model_copy(update={"policy": "accept-edits"})
