"""The `worktree` tool, which moves the session into a git worktree and back."""

import asyncio
from functools import partial
from typing import Literal

from pydantic import Field

from creor.config.places import WORKTREES
from creor.protocol.approvals import Approval, Decision
from creor.protocol.base import CreorError
from creor.protocol.board import Worktree
from creor.sessions.jobs import Jobs
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import UserChannel, WorktreeControl
from creor.util.ids import new_id
from creor.util.tasks import run_uninterrupted
from creor.workspace.files.workspace import Workspace
from creor.workspace.git.worktrees import Worktrees

_MAX_LISTED_LOSSES = 30


class WorktreeParams(Params):
    action: Literal["enter", "leave"]
    name: str = Field("", pattern=r"^([A-Za-z0-9][A-Za-z0-9_-]{0,49})?$")
    base: str = Field(
        "HEAD",
        pattern=r"^[^\x00]{1,200}$",
        description="The commit that a new worktree starts from",
    )
    remove: bool = Field(False, description="For `leave`: remove the worktree and its branch")


class WorktreeTool(ActingTool[WorktreeParams]):
    name = "worktree"
    title = "Worktree"
    description = (
        "Enter a git worktree on a branch of its own, to work apart from the user's files; "
        "or leave it, and keep or remove it."
    )
    limits = (
        f"A worktree is made in `{WORKTREES}`, on the branch `creor/NAME`. "
        "The user is always asked before unmerged work is dropped."
    )
    params = WorktreeParams
    is_timed = False

    def label(self, params: WorktreeParams) -> str:
        label = f"{params.action} {params.name}".strip()
        return f"{label} and remove" if params.remove else label

    async def run(self, params: WorktreeParams, context: Context) -> Result:
        session = context.services.session
        control = context.services.worktrees
        current_name = session.conversation.worktree.name
        if session.jobs.running("agent"):
            raise CreorError("Wait for the running agents first.")
        if params.action == "enter":
            if current_name:
                raise CreorError(f"You are in the worktree {current_name}. Leave it first.")
            return await _enter(control, params.name or new_id()[:6], params.base)
        if not current_name:
            raise CreorError("You are in no worktree, so there is none to leave.")
        if not params.remove:
            return await _leave_and_keep(control, current_name)

        find_losses = partial(
            _work_at_risk,
            current_name,
            worktrees=Worktrees(control.origin),
            workspace=context.workspace,
            jobs=session.jobs,
        )
        losses = await find_losses()
        if losses:
            decision = await _ask_to_discard(context.services.user, current_name, losses)
            is_approved = decision is not None and decision.allowed
            # The approval covers only what the user saw, and more may have changed meanwhile.
            if not is_approved or losses != await find_losses():
                return await _leave_and_keep(control, current_name, _why_kept(losses, decision))
        return await _leave_and_remove(control, current_name)


async def _enter(control: WorktreeControl, name: str, base: str) -> Result:
    root = await run_uninterrupted(Worktrees(control.origin).create(name, base))
    await control.move_to(Worktree(name=name, root=str(root)))
    text = (
        f"You now work in {root}, on the branch creor/{name}. "
        "The user's uncommitted and ignored files are not in it."
    )
    return Result(text, f"creor/{name}")


async def _leave_and_keep(control: WorktreeControl, name: str, explanation: str = "") -> Result:
    await control.move_to(Worktree())
    text = f"You are back in {control.origin}. The worktree and the branch creor/{name} are kept."
    if explanation:
        text += f" {explanation}"
    return Result(text, "kept")


async def _leave_and_remove(control: WorktreeControl, name: str) -> Result:
    worktrees = Worktrees(control.origin)
    await control.move_to(Worktree())

    async def remove() -> None:
        await worktrees.remove(name)
        await asyncio.to_thread(control.forget_changes_below, worktrees.folder(name))

    # Cancelling between the two steps would leave undo with changes to files that are gone.
    await run_uninterrupted(remove())
    return Result(f"You are back in {control.origin}. The worktree is removed.", "removed")


async def _work_at_risk(
    name: str, *, worktrees: Worktrees, workspace: Workspace, jobs: Jobs
) -> list[str]:
    """Return one line for each thing that removing the worktree would lose."""
    unsaved = await asyncio.to_thread(workspace.buffers.unsaved)
    losses = [
        f"{workspace.display(path)} has unsaved changes"
        for path in unsaved
        if path.is_relative_to(worktrees.folder(name))
    ]
    losses += [f"{job.info.id} is still running" for job in jobs.running("command")]
    losses += await worktrees.unmerged_work(name)
    return losses


async def _ask_to_discard(user: UserChannel, name: str, losses: list[str]) -> Decision | None:
    """Return the user's decision, or None if there is nobody to ask."""
    if not user.can_ask:
        return None
    approval = Approval(
        kind="discard",
        title=f"Remove the worktree {name}, and lose this?",
        detail=_list_losses(losses),
        reason="It is on no other branch, and undo cannot bring it back.",
    )
    return await user.ask(approval)


def _why_kept(losses: list[str], decision: Decision | None) -> str:
    text = f"Only the user may drop what is unmerged:\n{_list_losses(losses)}"
    if decision and decision.feedback:
        text += f"\nThe user said: {decision.feedback}"
    return text


def _list_losses(losses: list[str]) -> str:
    lines = losses[:_MAX_LISTED_LOSSES]
    if len(losses) > _MAX_LISTED_LOSSES:
        lines.append(f"and {len(losses) - _MAX_LISTED_LOSSES} more")
    return "\n".join(lines)
