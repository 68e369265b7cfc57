import asyncio
import time
from typing import Literal, Self

from pydantic import Field, model_validator

from creor.addons.schedules import MAX_SCHEDULES, next_time
from creor.protocol.effects import Effect
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace


class CronParams(Params):
    action: Literal["create", "list", "delete"]
    schedule: str = Field("", max_length=200, description="Five cron fields, in local time")
    prompt: str = Field("", max_length=10_000)
    id: str = ""

    @model_validator(mode="after")
    def _enough(self) -> Self:
        if self.action == "create" and not (self.schedule.strip() and self.prompt.strip()):
            raise ValueError("create needs a schedule and a prompt")
        return self


class Cron(ActingTool[CronParams]):
    name = "cron"
    title = "Schedule"
    description = (
        "Schedule a prompt to run again and again, unattended, while the editor is open; "
        "or list or delete schedules."
    )
    limits = f"{MAX_SCHEDULES} schedules, each once a minute at most."
    params = CronParams

    def effects(self, params: CronParams, workspace: Workspace) -> list[Effect]:
        if params.action == "create":
            next_time(params.schedule, time.time())  # a bad one is refused before any card
        return super().effects(params, workspace)

    def label(self, params: CronParams) -> str:
        if params.action == "create":
            return f"{params.schedule}: {params.prompt}"
        return f"{params.action} {params.id}".strip()

    async def run(self, params: CronParams, context: Context) -> Result:
        schedules = context.services.stores.schedules
        if params.action == "delete":
            await asyncio.to_thread(schedules.remove, params.id)
            return Result("Deleted.", "deleted")
        if params.action == "create":
            made = await asyncio.to_thread(schedules.create, params.schedule, params.prompt)
            told = "Nobody is asked in such a run, so it may do only what the rules allow."
            return Result(f"Scheduled as {made.id}: {made.describe()}. {told}", made.id)
        listed = await asyncio.to_thread(schedules.listed)
        lines = [f"{each.id} ({each.describe()}): {each.prompt}" for each in listed]
        return Result("\n".join(lines) or "Nothing is scheduled.", plural(len(lines), "schedule"))
