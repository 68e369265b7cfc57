"""The `goal` tool, with which the model reads the user's goal or ends it."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from creor.protocol.base import CreorError
from creor.protocol.board import Goal
from creor.protocol.events import ToolEnd
from creor.protocol.tool_names import CATEGORIES
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result

_MAX_EVIDENCE_CHARS = 500


class GoalParams(Params):
    action: Literal["get", "complete", "blocked"] = "get"
    evidence: str = Field(
        "", description="For `complete`: a line that proves it, copied from a tool's result"
    )
    reason: str = Field("", max_length=2_000, description="What you did, or what is in the way")


class GoalTool(ActingTool[GoalParams]):
    name = "goal"
    title = "Goal"
    description = "Read the goal that the user set with /goal, or end it as complete or blocked."
    limits = "The evidence must be in a result that is no older than the last change to a file."
    params = GoalParams

    def label(self, params: GoalParams) -> str:
        return params.action

    async def run(self, params: GoalParams, context: Context) -> Result:
        session = context.services.session
        goal = session.conversation.goal
        if not goal or goal.status == "cleared":
            raise CreorError("There is no goal. The user sets one with /goal.")
        if params.action == "get":
            return Result(_describe(goal), goal.status)
        if goal.status != "active":
            raise CreorError(f"The goal is {goal.status}, so it cannot be ended.")
        outcome = _outcome(params, session.results())
        goal = goal.model_copy(update={"status": params.action, "outcome": outcome})
        session.record(goal)
        session.pin("goal", "")
        return Result(_describe(goal), goal.status)


def _describe(goal: Goal) -> str:
    state = f"{goal.status}, {goal.used} of {goal.budget} steps used"
    return f"The goal ({state}): {goal.text}\n{goal.outcome}".strip()


def _outcome(params: GoalParams, results: Iterable[ToolEnd]) -> str:
    """Return the text that records how the goal ended, or raise if the call does not justify it."""
    if params.action == "blocked":
        if not params.reason.strip():
            raise CreorError("Give the reason why the goal is blocked, as `reason`.")
        return params.reason
    evidence = _collapse_whitespace(params.evidence)
    source = _result_containing(evidence, results)
    if source is None:
        raise CreorError(
            "That evidence is in no successful result since the last change. "
            "Check the work now, and copy the line that proves it."
        )
    return f"{params.reason}\nFrom {source.tool}: {evidence[:_MAX_EVIDENCE_CHARS]}".strip()


def _result_containing(evidence: str, results: Iterable[ToolEnd]) -> ToolEnd | None:
    """Search the results from the newest back to the last one that changed a file."""
    if len(evidence) <= 1:
        return None
    for result in results:
        if result.tool == "batch":
            continue  # Its members are among the results themselves.
        if _can_be_evidence(result) and evidence in _collapse_whitespace(result.output):
            return result
        if result.files:
            break
    return None


def _can_be_evidence(result: ToolEnd) -> bool:
    """Rule out a failure, an edit, and any result that only repeats the model's own words."""
    has_failed = result.status != "ok" or bool(result.exit_code)
    is_edit = bool(result.files) and result.exit_code is None
    if has_failed or is_edit:
        return False
    if result.tool == "jobs":
        return result.output.startswith("command-") and result.summary in ("running", "completed")
    return result.tool == "artifact" or result.tool not in CATEGORIES["planning"]


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
