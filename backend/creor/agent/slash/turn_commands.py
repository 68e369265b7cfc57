"""The slash commands that begin a turn: `/compact`, `/goal`, `/spec TEXT` and skills."""

import asyncio
from dataclasses import dataclass

from creor.addons.skills import Skill
from creor.agent.context import goals
from creor.agent.slash.parsing import split_command
from creor.agent.slash.registry import needs_its_own_turn
from creor.agent.state.turn import Turn
from creor.protocol.base import ConfigError
from creor.protocol.board import Goal
from creor.protocol.effects import UseTool
from creor.sessions.records import DeliveredMessages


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
        skill = turn.toolbox.addons.skills.get(name) if not needs_its_own_turn(name) else None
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
            turn.services.session.set_mode("spec", [])
        elif self.skill:
            text = turn.redact(await asyncio.to_thread(self.skill.instructions))
            turn.record(
                DeliveredMessages(mentions=[f"the skill {self.name}"], text=f"Follow this. {text}")
            )
