from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from creor.protocol.base import CreorError
from creor.protocol.board import Goal
from creor.protocol.events import ToolEnd
from creor.protocol.tool_names import CATEGORIES
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result


class GoalParams(Params):
    action: Literal["get", "complete", "blocked"] = "get"
    evidence: str = Field(
        "", description="To complete: a line that proves it, copied from a tool's result"
    )
    reason: str = Field("", max_length=2_000, description="What you did, or what is in the way")


class GoalTool(ActingTool[GoalParams]):
    name = "goal"
    title = "Goal"
    description = "Read the goal that the user set with /goal, or end it as complete or blocked."
    limits = "The evidence must stand in a result from no earlier than the last change of a file."
    params = GoalParams

    def label(self, params: GoalParams) -> str:
        return params.action

    async def run(self, params: GoalParams, context: Context) -> Result:
        conversation = context.services.session.conversation
        if not (goal := conversation.goal) or goal.status == "cleared":
            raise CreorError("There is no goal. The user sets one with /goal.")
        if params.action != "get":
            if goal.status != "active":
                raise CreorError(f"The goal is {goal.status}.")
            outcome = _outcome(params, context.services.session.results())
            goal = goal.model_copy(update={"status": params.action, "outcome": outcome})
            context.services.session.record(goal)
            context.services.session.pin("goal", "")
        return Result(describe(goal), goal.status)


def describe(goal: Goal) -> str:
    state = f"{goal.status}, {goal.used} of {goal.budget} steps used"
    return f"The goal ({state}): {goal.text}\n{goal.outcome}".strip()


def _can_prove(result: ToolEnd) -> bool:
    """Not a failure, an edit, or words of the model's own."""
    if result.status != "ok" or result.exit_code or (result.files and result.exit_code is None):
        return False
    if result.tool == "jobs":
        return result.output.startswith("command-") and result.summary in ("running", "completed")
    return result.tool == "artifact" or result.tool not in CATEGORIES["planning"]


def _outcome(params: GoalParams, results: Iterable[ToolEnd]) -> str:
    if params.action == "blocked":
        if not params.reason.strip():
            raise CreorError("Give the reason.")
        return params.reason
    quoted = " ".join(params.evidence.split())
    for result in (each for each in results if each.tool != "batch"):  # its members count
        if _can_prove(result) and len(quoted) > 1 and quoted in " ".join(result.output.split()):
            return f"{params.reason}\nFrom {result.tool}: {quoted[:500]}".strip()
        if result.files:
            break
    raise CreorError(
        "That evidence is in no successful result since the last change. "
        "Check the work now, and copy the line that proves it."
    )
