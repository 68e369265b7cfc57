"""The slash commands that begin a turn: `/compact`, `/goal`, `/spec TEXT` and skills."""

import asyncio
import re
from dataclasses import dataclass

from creor.addons.skills import Skill
from creor.agent.context import goals
from creor.agent.state.turn import Turn
from creor.protocol.base import ConfigError
from creor.protocol.board import Goal
from creor.protocol.effects import UseTool
from creor.sessions.records import DeliveredMessages

_COMMAND = re.compile(r"\s*/([\w-]+)(?:\s(.*))?", re.DOTALL)
OWN_TURN = ("compact", "goal", "spec")


def split_command(text: str) -> tuple[str, str]:
    """Its name and its words. Both are empty for any other text."""
    found = _COMMAND.fullmatch(text)
    return (found[1].lower(), (found[2] or "").strip()) if found else ("", "")


@dataclass(frozen=True)
class TurnCommand:
    name: str
    words: str
    goal: Goal | None = None
    skill: Skill | None = None

    @staticmethod
    def of(text: str, turn: Turn) -> "TurnCommand":
        name, words = split_command(text)
        if name == "goal":
            if "goal" not in turn.toolbox.all():
                raise ConfigError("/goal needs the tool `goal`.")
            return TurnCommand(name, words, goal=goals.goal_for(words, turn.log.conversation.goal))
        skill = turn.toolbox.addons.skills.get(name) if name not in OWN_TURN else None
        if (
            skill
            and (ruling := turn.permissions.gate.judge("skill", [UseTool(name)])).verdict == "deny"
        ):
            raise ConfigError(f"The skill {name} is denied. {ruling.reason}")
        return TurnCommand(name, words, skill=skill)

    @property
    def is_for_the_model(self) -> bool:
        return self.name != "compact" and not (self.goal and self.goal.status == "cleared")

    async def apply(self, turn: Turn) -> None:
        if self.goal:
            goals.set_goal(turn, self.goal)
        elif self.name == "spec":
            turn.agent.set_mode("spec", [])
        elif self.skill:
            text = turn.redact(await asyncio.to_thread(self.skill.instructions))
            turn.record(
                DeliveredMessages(mentions=[f"the skill {self.name}"], text=f"Follow this. {text}")
            )
