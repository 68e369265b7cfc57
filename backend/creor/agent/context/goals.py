"""`/goal`: the turn goes on until the goal is met, is blocked, or has used its budget."""

import re

from creor.agent.state.turn import Turn
from creor.protocol.base import ConfigError
from creor.protocol.board import Goal
from creor.protocol.events import Notice
from creor.protocol.messages import Note

DEFAULT_STEPS = 50
_IDLE_REPLIES = 3
_BUDGET = re.compile(r"--steps[ =]([1-9]\d{0,3})(?:\s+|$)")


def goal_for(words: str, last: Goal | None) -> Goal:
    """With no text, the last one goes on with a new budget."""
    if words.lower() in ("off", "clear"):
        return Goal(text="", status="cleared", budget=0)
    budget = _BUDGET.match(words)
    text = words[budget.end() :] if budget else words
    if text.startswith("--") or not (text or (last and last.status in ("paused", "blocked"))):
        raise ConfigError(
            "Use /goal [--steps N] TEXT, or /goal off. Alone, it resumes a paused one."
        )
    return Goal(
        text=text or (last.text if last else ""), budget=int(budget[1]) if budget else DEFAULT_STEPS
    )


def set_goal(turn: Turn, goal: Goal) -> None:
    turn.record(goal)
    told = (
        f"The user's goal: {goal.text}\nWork on until it is met. Then prove that with `goal`; "
        "or, if you cannot go on, say so with it."
    )
    paused = f"The user's goal, which is paused until they resume it: {goal.text}"
    turn.pin(
        "goal", {"active": told, "paused": paused}.get(goal.status, ""), "There is no goal now."
    )


def pause(turn: Turn, cause: str = "") -> None:
    if (goal := turn.log.conversation.goal) and goal.status == "active":
        set_goal(turn, goal.model_copy(update={"status": "paused", "outcome": cause}))
        if cause:
            turn.record(Notice(text=f"The goal is paused: {cause}. /goal resumes it."))


class GoalKeeper:
    def __init__(self, turn: Turn) -> None:
        self._turn, self._idle = turn, 0

    @property
    def active(self) -> Goal | None:
        goal = self._turn.log.conversation.goal
        return goal if goal and goal.status == "active" else None

    def take_step(self) -> bool:
        """False once the budget is used."""
        if not (goal := self.active):
            return True
        if goal.used == goal.budget:
            pause(self._turn, f"its {goal.budget} steps are used")
            return False
        self._turn.record(goal.model_copy(update={"used": goal.used + 1}))
        return True

    def saw_calls(self) -> None:
        self._idle = 0

    def goes_on(self) -> bool:
        """After a reply with no calls."""
        self._idle += 1
        if self._idle == _IDLE_REPLIES:
            pause(self._turn, "the model has stopped working on it")
        if self.active:
            self._turn.record(Note(text="The goal is still open. Go on, or end it with `goal`."))
        return bool(self.active)
