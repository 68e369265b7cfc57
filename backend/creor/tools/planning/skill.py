import asyncio

from pydantic import Field

from creor.addons.documents import Reader
from creor.config.faults import unknown
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace


class SkillParams(Params):
    name: str = Field("", description="None: list them")
    file: str = Field("", description="A file in its folder, in place of its instructions")

    @property
    def skill(self) -> str:
        return self.name.strip().lstrip("/").lower()


class SkillTool(ActingTool[SkillParams]):
    name = "skill"
    title = "Skill"
    description = "Load a skill: instructions for one kind of task."
    limits = "500 skills, and 40,000 characters a file."
    params = SkillParams

    def effects(self, params: SkillParams, workspace: Workspace) -> list[Effect]:
        return [UseTool(params.skill)]

    def label(self, params: SkillParams) -> str:
        return f"{params.skill} {params.file}".strip() or "list"

    async def run(self, params: SkillParams, context: Context) -> Result:
        gate, skills = context.services.session.gate, context.services.stores.addons.skills
        if not params.skill:
            usable = (
                s
                for s in skills.values()
                if gate.judge("skill", [UseTool(s.name)]).verdict != "deny"
            )
            lines = [f"{each.name}: {each.description}" for each in usable]
            return Result("\n".join(lines) or "There are no skills.", plural(len(lines), "skill"))
        if not (skill := skills.get(params.skill)):
            raise CreorError(unknown(params.name, "skill", skills))
        if params.file:
            text = await asyncio.to_thread(skill.file, params.file, Reader(context.workspace, gate))
            return Result(text, "read")
        return Result(await asyncio.to_thread(skill.instructions), "loaded")
