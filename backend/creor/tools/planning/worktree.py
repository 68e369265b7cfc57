import asyncio
from typing import Literal

from pydantic import Field

from creor.config.places import WORKTREES
from creor.protocol.approvals import Approval
from creor.protocol.base import CreorError
from creor.protocol.board import Worktree
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.util.ids import new_id
from creor.util.tasks import run_uninterrupted
from creor.workspace.git.worktrees import Worktrees


class WorktreeParams(Params):
    action: Literal["enter", "leave"]
    name: str = Field("", pattern=r"^([A-Za-z0-9][A-Za-z0-9_-]{0,49})?$")
    base: str = Field(
        "HEAD", pattern=r"^[^\x00]{1,200}$", description="The commit that a new one starts from"
    )
    remove: bool = Field(False, description="On leaving: remove it and its branch")


class WorktreeTool(ActingTool[WorktreeParams]):
    name = "worktree"
    title = "Worktree"
    description = (
        "Enter a git worktree on a branch of its own, to work apart from the user's files; "
        "or leave it, and keep or remove it."
    )
    limits = f"In `{WORKTREES}`, on the branch `creor/NAME`. Dropping unmerged work always asks."
    params = WorktreeParams
    is_timed = False

    def label(self, params: WorktreeParams) -> str:
        return f"{params.action} {params.name}".strip() + " and remove" * params.remove

    async def run(self, params: WorktreeParams, context: Context) -> Result:
        services, present = context.services, context.services.session.conversation.worktree.name
        if services.session.jobs.running("agent"):
            raise CreorError("Wait for the running agents first.")
        if params.action == "leave":
            if not present:
                raise CreorError("You are in no worktree.")
            return await _leave(context, present, remove=params.remove)
        if present:
            raise CreorError(f"You are in the worktree {present}. Leave it first.")
        name = params.name or new_id()[:6]
        root = await run_uninterrupted(
            Worktrees(services.worktrees.origin).create(name, params.base)
        )
        await services.worktrees.move_to(Worktree(name=name, root=str(root)))
        told = "The user's uncommitted and ignored files are not in it."
        return Result(
            f"You now work in {root}, on the branch creor/{name}. {told}", f"creor/{name}"
        )


async def _at_stake(context: Context, name: str) -> list[str]:
    worktrees = Worktrees(context.services.worktrees.origin)
    unsaved = await asyncio.to_thread(context.workspace.buffers.unsaved)
    inside = (path for path in unsaved if path.is_relative_to(worktrees.folder(name)))
    return [
        *(f"{context.workspace.display(path)} has unsaved changes" for path in inside),
        *(
            f"{job.info.id} is still running"
            for job in context.services.session.jobs.running("command")
        ),
        *await worktrees.unmerged_work(name),
    ]


async def _leave(context: Context, name: str, *, remove: bool) -> Result:
    services, worktrees = context.services, Worktrees(context.services.worktrees.origin)
    kept = f"The worktree and the branch creor/{name} are kept."
    if remove and (work := await _at_stake(context, name)):
        listed = "\n".join(work[:30]) + f"\nand {len(work) - 30} more" * (len(work) > 30)
        approval = Approval(
            kind="discard",
            title=f"Remove the worktree {name}, and lose this?",
            detail=listed,
            reason="It is on no other branch, and undo cannot bring it back.",
        )
        decision = await services.user.ask(approval) if services.user.can_ask else None
        remove = bool(decision and decision.allowed) and work == await _at_stake(context, name)
        kept += f" Only the user may drop what is unmerged:\n{listed}"
        kept += f"\nThe user said: {decision.feedback}" if decision and decision.feedback else ""
    await services.worktrees.move_to(Worktree())
    if not remove:
        return Result(f"You are back in {services.worktrees.origin}. {kept}", "kept")
    await run_uninterrupted(worktrees.remove(name))
    services.worktrees.forget_changes_below(worktrees.folder(name))
    return Result(
        f"You are back in {services.worktrees.origin}. The worktree is removed.", "removed"
    )
