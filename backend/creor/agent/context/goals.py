"""`/goal`: the turn goes on until the goal is met, is blocked, or has used its budget."""

import re

from creor.agent.state.transcript import Transcript
from creor.protocol.base import ConfigError
from creor.protocol.board import Goal
from creor.protocol.events import Notice
from creor.protocol.messages import Note

DEFAULT_STEPS = 50
_IDLE_REPLIES_BEFORE_PAUSING = 3
_STEPS_OPTION = re.compile(r"--steps[ =]([1-9]\d{0,3})(?:\s+|$)")
_USAGE = "Use /goal [--steps N] TEXT, or /goal off. Alone, it resumes a paused one."


def parse_goal(words: str, previous: Goal | None) -> Goal:
    """Read the words after `/goal`. With no text, the previous goal resumes with a new budget."""
    if words.lower() in ("off", "clear"):
        return Goal(text="", status="cleared", budget=0)
    text = words
    budget = DEFAULT_STEPS
    if option := _STEPS_OPTION.match(words):
        text = words[option.end() :]
        budget = int(option[1])
    if text.startswith("--"):
        raise ConfigError(_USAGE)
    if text:
        return Goal(text=text, budget=budget)
    if previous and previous.status in ("paused", "blocked"):
        return Goal(text=previous.text, budget=budget)
    raise ConfigError(_USAGE)


def set_goal(transcript: Transcript, goal: Goal) -> None:
    transcript.record(goal)
    text = ""
    if goal.status == "active":
        text = (
            f"The user's goal: {goal.text}\nWork on until it is met. Then prove that with `goal`; "
            "or, if you cannot go on, say so with it."
        )
    elif goal.status == "paused":
        text = f"The user's goal, which is paused until they resume it: {goal.text}"
    transcript.pin("goal", text, when_ended="There is no goal now.")


def pause(transcript: Transcript, cause: str = "") -> None:
    """Pause the active goal, if there is one. With a cause, tell the user."""
    goal = _active_goal(transcript)
    if goal is None:
        return
    set_goal(transcript, goal.model_copy(update={"status": "paused", "outcome": cause}))
    if cause:
        transcript.record(Notice(text=f"The goal is paused: {cause}. /goal resumes it."))


def _active_goal(transcript: Transcript) -> Goal | None:
    goal = transcript.conversation.goal
    return goal if goal and goal.status == "active" else None


class GoalKeeper:
    """Counts a turn's steps against its goal's budget, and keeps the model working on the goal."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._idle_replies = 0

    def take_step(self) -> bool:
        """Count one request. Return False if the goal's budget is used up."""
        goal = _active_goal(self._transcript)
        if goal is None:
            return True
        if goal.used == goal.budget:
            pause(self._transcript, f"its {goal.budget} steps are used")
            return False
        self._transcript.record(goal.model_copy(update={"used": goal.used + 1}))
        return True

    def note_activity(self) -> None:
        self._idle_replies = 0

    def continues_after_idle_reply(self) -> bool:
        """Count a reply with no calls. If the goal is still active, tell the model to go on."""
        self._idle_replies += 1
        if self._idle_replies == _IDLE_REPLIES_BEFORE_PAUSING:
            pause(self._transcript, "the model has stopped working on it")
        if _active_goal(self._transcript) is None:
            return False
        self._transcript.record(Note(text="The goal is still open. Go on, or end it with `goal`."))
        return True
