"""The slash commands that begin a turn: `/clear`, `/compact`, `/goal`, `/spec TEXT` and skills."""

import asyncio
from dataclasses import dataclass

from creor.addons.skills import Skill
from creor.agent.context import goals
from creor.agent.slash.parsing import split_command
from creor.agent.slash.registry import check_is_known, needs_its_own_turn
from creor.agent.state.turn import Turn
from creor.protocol.base import ConfigError
from creor.protocol.board import Goal, Todos
from creor.protocol.effects import UseTool
from creor.protocol.events import Notice
from creor.sessions.records import Cleared, DeliveredMessages


@dataclass(frozen=True)
class TurnCommand:
    """What a turn's first message asks of Creor itself. For ordinary text, that is nothing."""

    name: str
    words: str
    goal: Goal | None = None
    skill: Skill | None = None

    @staticmethod
    def parse(text: str, turn: Turn) -> "TurnCommand":
        name, words = split_command(text)
        toolbox = turn.agent.toolbox
        check_is_known(text, toolbox.addons.skills, can_ask=turn.user.can_ask)
        if name == "goal":
            if "goal" not in toolbox.all():
                raise ConfigError("/goal needs the tool `goal`. Enable it, and try again.")
            goal = goals.parse_goal(words, turn.transcript.conversation.goal)
            return TurnCommand(name, words, goal=goal)
        skill = toolbox.addons.skills.get(name)
        if skill is None or needs_its_own_turn(name):
            return TurnCommand(name, words)
        ruling = turn.permissions.gate.judge("skill", [UseTool(name)])
        if ruling.verdict == "deny":
            raise ConfigError(f"The skill {name} is denied. {ruling.reason}")
        return TurnCommand(name, words, skill=skill)

    @property
    def is_for_the_model(self) -> bool:
        """Tell whether the model gets the message and replies to it."""
        clears_the_goal = self.goal is not None and self.goal.status == "cleared"
        return self.name not in ("clear", "compact") and not clears_the_goal

    def skill_text(self) -> str:
        """Return what goes with a message that names a skill while a turn is running."""
        if self.skill is None:
            return ""
        return f"Follow this. {self.skill.instructions(self.words)}"

    async def apply(self, turn: Turn) -> None:
        if self.goal:
            goals.set_goal(turn.transcript, self.goal)
        elif self.name == "clear":
            _clear_conversation(turn)
        elif self.name == "spec":
            permissions = turn.permissions
            permissions.change(permissions.settings.model_copy(update={"mode": "spec"}))
        elif self.skill:
            text = await asyncio.to_thread(self.skill.instructions_with_files, self.words)
            text = turn.redact(text)
            turn.transcript.record(
                DeliveredMessages(mentions=[f"the skill {self.name}"], text=f"Follow this. {text}")
            )


def _clear_conversation(turn: Turn) -> None:
    transcript = turn.transcript
    if transcript.conversation.goal:
        goals.set_goal(transcript, goals.parse_goal("off", None))
    if transcript.conversation.todos.todos:
        transcript.record(Todos(todos=[]))
    for key in ("plan", "todos"):
        transcript.pin(key, "")
    turn.directory.seen.forget()
    text = "The model has forgotten this chat. Your files and settings are as they were."
    transcript.record(Cleared(), Notice(level="info", text=text))
