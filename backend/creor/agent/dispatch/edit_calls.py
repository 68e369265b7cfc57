"""Runs neighbouring edit calls: prepares them as one change set, has it reviewed, and lands it."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path

from creor.agent.dispatch.authorize import must_refuse, refused
from creor.agent.dispatch.edits import ToolEdit, land_reviewed, review_edits
from creor.agent.state.calls import Call, failed
from creor.agent.state.turn import Turn
from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import ChangeSet
from creor.protocol.effects import ChangePath, Effect, ReadPath
from creor.tools.base import EditingTool
from creor.tools.result import Result
from creor.util.tasks import run_uninterrupted
from creor.workspace.changes.diffs import counts, diff_of, hunks_text
from creor.workspace.changes.pending_edits import PendingEdits


@dataclass(frozen=True)
class _PreparedCall:
    call: Call
    edit: ToolEdit


async def run_edits(turn: Turn, calls: list[Call]) -> None:
    """Give each call its result. Nothing is written until all of them have been reviewed."""
    all_edits = PendingEdits(turn.directory.workspace)
    prepared: list[_PreparedCall] = []
    for call in calls:
        outcome = await _prepare(turn, call, all_edits)
        if isinstance(outcome, Result):
            turn.finish_call(call.id, outcome)
        else:
            prepared.append(outcome)
    if not prepared:
        return

    review = await review_edits(turn, [each.edit for each in prepared], all_edits.changes())
    if isinstance(review, Result):
        if len(prepared) > 1:
            note = "None of the edits that were reviewed with this one has landed."
            review = replace(review, text=f"{review.text}\n{note}")
        for each in prepared:
            turn.finish_call(each.call.id, review)
        return

    async def land_and_finish() -> None:
        results = await land_reviewed(turn, review, [each.edit.changes for each in prepared])
        for each, result in zip(prepared, results, strict=True):
            if result.status == "ok":
                result = replace(result, text="\n".join([result.text, *each.call.remarks]))
            turn.finish_call(each.call.id, result)

    await run_uninterrupted(land_and_finish())


async def _prepare(turn: Turn, call: Call, all_edits: PendingEdits) -> _PreparedCall | Result:
    """Make the call's edit in memory, on top of the edits of the calls before it."""
    assert isinstance(call.tool, EditingTool)
    own_edits = PendingEdits(turn.directory.workspace, below=all_edits)
    try:
        remarks = await call.tool.prepare(call.params, own_edits, turn.context_for(call.tool.name))
    except (CreorError, OSError) as error:
        return failed(describe_error(error))
    return await asyncio.to_thread(_check_and_add, turn, replace(call, remarks=remarks), own_edits)


def _check_and_add(turn: Turn, call: Call, own_edits: PendingEdits) -> _PreparedCall | Result:
    """Add the call's edits to those of the other calls, unless the call ends here."""
    assert isinstance(call.tool, EditingTool)
    workspace = turn.directory.workspace
    changes = own_edits.changes()
    if not changes:
        return Result("The file already holds that text.", "no change")
    if call.tool.is_dry_run(call.params):
        return _dry_run_result(changes, workspace.root)
    if call.tool.effects(call.params, workspace) != call.effects:
        return failed("The path led elsewhere by the time it was read. Check it and retry.")

    # A rename learns only now which files it changes. If it is bound to be refused, it must not
    # join the other calls' review.
    judged_as = call.tool.judged_as or call.tool.name
    changed = [ChangePath(change.path) for change in changes]
    undeclared: list[Effect] = [effect for effect in changed if effect not in call.effects]
    if undeclared:
        ruling = turn.permissions.gate.judge(judged_as, undeclared)
        if must_refuse(ruling, turn.user):
            return refused(ruling)
    own_edits.commit()
    declared: list[Effect] = [each for each in call.effects if not isinstance(each, ReadPath)]
    return _PreparedCall(call, ToolEdit(judged_as, changes, declared + undeclared))


def _dry_run_result(changes: ChangeSet, root: Path) -> Result:
    diffs = [diff_of(change, root) for change in changes]
    text = "\n".join(f"{diff.path}\n{hunks_text(diff.hunks)}" for diff in diffs)
    return Result(f"It would apply; nothing was changed.\n{text}", f"dry run, {counts(diffs)}")
