"""Prepares the edits of one reply as one change set, has it reviewed, and lands it."""

import asyncio
from dataclasses import dataclass, field, replace
from pathlib import Path

from creor.agent.state.project import Project
from creor.agent.state.turn import Call, Turn, failed, refused
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.intel.checking import check_edits, edits_in, is_code
from creor.protocol.approvals import Approval, Decision
from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import ChangeSet, FileChange, same_content
from creor.protocol.checks import Check
from creor.protocol.effects import ChangePath, Effect, ReadPath
from creor.protocol.events import Notice
from creor.protocol.host import EditOrigin, Proposal
from creor.tools.base import EditingTool
from creor.tools.result import Result, declined
from creor.util.tasks import run_uninterrupted
from creor.util.text import plural
from creor.workspace.changes.diffs import counts, diff_of, hunks_text
from creor.workspace.changes.merging import holds_change
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.changes.review_conflicts import find_conflicts, without_conflicts
from creor.workspace.files import disk

_VERBS = {"modify": "Changed", "create": "Created", "delete": "Deleted", "move": "Moved to"}


@dataclass(frozen=True)
class _Outcome:
    proposed: ChangeSet
    accepted: ChangeSet
    decision: Decision
    conflicts: dict[Path, str] = field(default_factory=dict)  # These say why hunks were left out.
    landed: ChangeSet = field(default_factory=list)


async def run_edits(turn: Turn, calls: list[Call]) -> None:
    pending_edits = PendingEdits(turn.project.workspace)
    parts: list[tuple[Call, ChangeSet]] = []
    for call in calls:
        prepared = await _prepare(turn, call, pending_edits)
        if isinstance(prepared, Result):
            turn.finish(call.id, prepared)
        else:
            parts.append(prepared)
    if not parts:
        return
    proposed = pending_edits.changes()
    outcome = await _review(turn, [call for call, _ in parts], proposed)
    if denial := await _denial(turn, _judged_as(parts[0][0]), outcome.accepted):
        for call, _ in parts:
            turn.finish(call.id, denial)
        return

    async def land() -> None:
        results = await _land(turn, [changes for _, changes in parts], outcome, [])
        for (call, _), result in zip(parts, results, strict=True):
            remarks = call.remarks if result.status == "ok" else ()
            turn.finish(call.id, replace(result, text="\n".join([result.text, *remarks])))

    await run_uninterrupted(land())


def _judged_as(call: Call) -> str:
    assert isinstance(call.tool, EditingTool)
    return call.tool.changes_as or call.tool.name


async def _prepare(turn: Turn, call: Call, shared: PendingEdits) -> tuple[Call, ChangeSet] | Result:
    assert isinstance(call.tool, EditingTool)
    pending_edits = PendingEdits(turn.project.workspace, below=shared)
    try:
        remarks = await call.tool.prepare(
            call.params, pending_edits, turn.context_for(call.tool.name)
        )
    except (CreorError, OSError) as error:
        return failed(describe_error(error))
    return await asyncio.to_thread(_take_up, turn, replace(call, remarks=remarks), pending_edits)


def _take_up(
    turn: Turn, call: Call, pending_edits: PendingEdits
) -> tuple[Call, ChangeSet] | Result:
    assert isinstance(call.tool, EditingTool)
    workspace, changes = turn.project.workspace, pending_edits.changes()
    if not changes:
        return Result("The file already holds that text.", "no change")
    if call.tool.is_dry_run(call.params):
        diffs = [diff_of(change, workspace.root) for change in changes]
        text = "\n".join(f"{diff.path}\n{hunks_text(diff.hunks)}" for diff in diffs)
        return Result(f"It would apply; nothing was changed.\n{text}", f"dry run, {counts(diffs)}")
    if call.tool.effects(call.params, workspace) != call.effects:
        return failed("The path led elsewhere by the time it was read.")
    # A rename learns only now which files it changes.
    found: list[Effect] = [e for c in changes if (e := ChangePath(c.path)) not in call.effects]
    if found:
        ruling = turn.permissions.gate.judge(_judged_as(call), found)
        if turn.must_refuse(ruling):
            return refused(ruling)
    pending_edits.commit()
    return replace(call, effects=call.effects + found), changes


async def _review(turn: Turn, calls: list[Call], proposed: ChangeSet) -> _Outcome:
    gate = turn.permissions.gate
    changing = [(c, [e for e in c.effects if not isinstance(e, ReadPath)]) for c in calls]
    rulings = [gate.judge(_judged_as(call), [*effects]) for call, effects in changing]
    asking = [ruling for ruling in rulings if ruling.verdict != "allow"]
    if not asking or not proposed:
        return _Outcome(proposed, proposed, Decision(choice="allow"))
    eager = replace(gate, settings=gate.settings.model_copy(update={"policy": "accept-edits"}))
    would_help = gate.settings.policy == "smart" and all(
        eager.judge(_judged_as(c), [*e]).verdict == "allow" for c, e in changing
    )
    reason = " ".join(dict.fromkeys(ruling.reason for ruling in asking))
    always = "Accept edits for this session" if would_help else None
    outcome = await _ask(turn, proposed, tool=_judged_as(calls[0]), reason=reason, always=always)
    settings = turn.permissions.settings
    if outcome.decision.choice == "always" and would_help and settings.policy == "smart":
        turn.permissions.change(settings.model_copy(update={"policy": "accept-edits"}))
    return outcome


async def _ask(
    turn: Turn, proposed: ChangeSet, *, tool: str, reason: str, always: str | None = None
) -> _Outcome:
    """Have the changes reviewed.

    A front end that decides hunks settles conflicts within its review. Any other is asked a
    second time, about the hunks that can still land.
    """
    decision, accepted = await _ask_once(turn, proposed, tool=tool, reason=reason, always=always)
    conflicts = await asyncio.to_thread(find_conflicts, accepted, turn.project.workspace)
    rest = await asyncio.to_thread(without_conflicts, accepted, conflicts) if conflicts else []
    if not rest:
        return _Outcome(proposed, accepted, decision)
    reasons = {conflict.path: conflict.reason for conflict in conflicts}
    reason = " ".join([*reasons.values(), "Nothing has changed yet. This is the rest of the edit."])
    decision, accepted = await _ask_once(turn, rest, tool=tool, reason=reason, always=always)
    return _Outcome(proposed, accepted, decision, reasons)


async def _ask_once(
    turn: Turn, proposed: ChangeSet, *, tool: str, reason: str, always: str | None
) -> tuple[Decision, ChangeSet]:
    assert turn.host.asker
    names = [turn.project.workspace.display(change.path) for change in proposed]
    title = review_title(names)
    has_code = any(is_code(turn.intel, change.path) for change in proposed)
    pending = Check.pending() if has_code else None
    approval = Approval(kind="edit", title=title, reason=reason, always=always, check=pending)

    async def check(changes: ChangeSet) -> Check | None:
        return (await check_edits(turn.intel, edits_in(changes), landed=False)).check()

    origin = EditOrigin(turn=turn.identity.id, tool=tool, root=turn.project.root)
    decision, accepted = await turn.host.asker.review(approval, Proposal(proposed, check, origin))
    turn.take_feedback(decision)
    return decision, accepted


def review_title(names: list[str]) -> str:
    return f"Change {names[0] if len(names) == 1 else plural(len(names), 'file')}?"


async def _denial(turn: Turn, tool: str, accepted: ChangeSet) -> Result | None:
    """The mode or the rules may have changed while the review waited."""
    gate = await turn.permissions.refresh()
    ruling = denying_ruling(gate, tool, accepted)
    return refused(ruling) if ruling else None


def denying_ruling(gate: Gate, tool: str, changes: ChangeSet) -> Ruling | None:
    """Return the ruling that forbids these changes even with the user's consent, if any does."""
    paths = [path for change in changes for path in (change.path, change.moved_from) if path]
    if not paths:
        return None
    ruling = gate.judge(tool, [*map(ChangePath, paths)])
    return ruling if ruling.verdict == "deny" else None


async def review_and_land(turn: Turn, changes: ChangeSet, reason: str) -> tuple[Result, bool]:
    """For changes that a command has proposed. Also tells whether all was accepted."""
    proposed = [change for change in changes if change.is_reviewable]
    outcome = await _ask(turn, proposed, tool="edit", reason=reason)
    if denial := await _denial(turn, "edit", outcome.accepted):
        return denial, False
    is_whole = outcome.accepted == proposed
    folders = [change for change in changes if is_whole and not change.is_reviewable]
    [result] = await run_uninterrupted(_land(turn, [proposed], outcome, folders))
    return result, is_whole


async def _land(
    turn: Turn, parts: list[ChangeSet], outcome: _Outcome, folders: ChangeSet
) -> list[Result]:
    project = turn.project
    if outcome.accepted:
        landed = await project.lander.land(
            folders + outcome.accepted,
            lambda steps: project.recorder.record_edit(turn.identity, steps),
        )
        outcome = replace(outcome, landed=[change for change in landed if change.is_reviewable])
    results = await asyncio.to_thread(_results, turn, parts, outcome)
    if warning := describe_failed_saves(project, outcome.landed):
        turn.record(Notice(text=warning))
        results[-1] = replace(results[-1], text=f"{results[-1].text}\n{warning}")
    return results


def describe_failed_saves(project: Project, landed: ChangeSet) -> str:
    failed = [change.path for change in landed if change.path in project.lander.failed_saves]
    if not failed:
        return ""
    names = ", ".join(map(project.workspace.display, failed))
    return (
        f"The editor could not save {names}, so the edit is only in its buffer. "
        "Commands will not see the edit until that file is saved."
    )


def _results(turn: Turn, parts: list[ChangeSet], outcome: _Outcome) -> list[Result]:
    """Tells each call what became of it, and the last call on a file how that differs."""
    root = turn.project.root
    proposed, accepted, landed = (
        {change.path: change for change in changes}
        for changes in (outcome.proposed, outcome.accepted, outcome.landed)
    )
    surprises = {}
    for path, change in landed.items():
        after = change.after and disk.decoded(change.after)
        turn.seen.edited(path, change.before, after)
        if not same_content(after, proposed[path].after):
            own = diff_of(replace(change, after=after), root)
            cause = _cause(proposed[path], accepted[path], change)
            name = f"{own.path}, moved from {own.moved_from}" if own.moved_from else own.path
            surprises[path] = own, f"{name}: {cause}. This is what landed:\n{hunks_text(own.hunks)}"
    last_part = {change.path: part for part in parts for change in part}
    results = []
    for part in parts:
        lines, diffs, taken = [], [], False
        for change in part:
            diff, path = diff_of(change, root), change.path
            if _was_taken(change, proposed.get(path), accepted.get(path), outcome.decision):
                taken = True
                lines.append(f"{_VERBS[diff.kind]} {diff.path} ({counts([diff])}).")
                diffs.append(diff)
            elif path in outcome.conflicts:
                lines.append(f"{outcome.conflicts[path]} This change was left out. Read it again.")
            else:
                lines.append(f"The user rejected this change to {diff.path}.")
            if path in surprises and last_part[path] is part:
                own, told = surprises[path]
                if sum(path == other.path for each in parts for other in each) == 1:
                    lines.pop()
                    diffs = [each for each in diffs if each is not diff] + [own]
                lines.append(told)
        has_conflict = any(change.path in outcome.conflicts for change in part)
        if not taken and has_conflict and outcome.decision.allowed:
            results.append(failed("\n".join(lines)))
            continue
        if not taken and not any(change.path in surprises for change in part):
            results.append(declined(outcome.decision))
            continue
        said = [f"The user said: {outcome.decision.feedback}"] * bool(outcome.decision.feedback)
        text = "\n".join(lines + said)
        results.append(
            Result(text, counts(diffs), files=diffs)
            if taken
            else Result(text, "declined", "denied")
        )
    return results


def _was_taken(
    change: FileChange, proposed: FileChange | None, accepted: FileChange | None, decision: Decision
) -> bool:
    if proposed is None:  # a later call of the same reply took it back or moved it on
        return decision.allowed
    if accepted is None:
        return False
    if accepted is proposed or change.moved_from:
        return True
    return holds_change(change.before, change.after, accepted.after)


def _cause(proposed: FileChange, accepted: FileChange, landed: FileChange) -> str:
    if not same_content(accepted.before, proposed.before):
        return "the same lines changed while the edit waited, and the user settled the conflict"
    if not same_content(accepted.after, proposed.after):
        return "the user rejected or rewrote part of the edit"
    if not same_content(landed.before, proposed.before):
        return "the file changed while the edit waited, and both changes were kept"
    return "the editor formatted the file on saving"
