"""The `skill` tool, which loads the instructions for one kind of task."""

import asyncio

from pydantic import Field

from creor.addons.documents import InstructionReader
from creor.config.faults import unknown
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace


class SkillParams(Params):
    name: str = Field("", description="Omit it to list the skills")
    file: str = Field(
        "", description="A file in the skill's folder, to read instead of its instructions"
    )

    @property
    def skill_name(self) -> str:
        """Models also write the name as its slash command, or in another case."""
        return self.name.strip().lstrip("/").lower()


class SkillTool(ActingTool[SkillParams]):
    name = "skill"
    title = "Skill"
    description = "Load a skill: instructions for one kind of task."
    limits = "There may be 500 skills. A file has up to 100,000 characters."
    params = SkillParams

    def effects(self, params: SkillParams, workspace: Workspace) -> list[Effect]:
        return [UseTool(params.skill_name)]

    def label(self, params: SkillParams) -> str:
        return f"{params.skill_name} {params.file}".strip() or "list"

    async def run(self, params: SkillParams, context: Context) -> Result:
        gate = context.services.session.gate
        skills = context.services.stores.addons.skills
        if not params.skill_name:
            lines = [
                f"{skill.name}: {skill.description}"
                for skill in skills.values()
                if skill.is_for_the_model
                and gate.judge(self.name, [UseTool(skill.name)]).verdict != "deny"
            ]
            return Result("\n".join(lines) or "There are no skills.", plural(len(lines), "skill"))
        skill = skills.get(params.skill_name)
        if not skill:
            raise CreorError(unknown(params.name, "skill", skills))
        if params.file:
            text = await asyncio.to_thread(
                skill.file, params.file, InstructionReader(context.workspace, gate)
            )
            return Result(text, "read")
        if not skill.is_for_the_model:
            raise CreorError(f"Only the user may start this skill, by typing /{skill.name}.")
        return Result(await asyncio.to_thread(skill.instructions_with_files), "loaded")
