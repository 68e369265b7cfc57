"""The `cron` tool, which schedules a prompt to run repeatedly."""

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
    def _check_required_arguments(self) -> Self:
        is_complete = self.schedule.strip() and self.prompt.strip()
        if self.action == "create" and not is_complete:
            raise ValueError("create needs a schedule and a prompt")
        return self


class Cron(ActingTool[CronParams]):
    name = "cron"
    title = "Schedule"
    description = (
        "Schedule a prompt to run repeatedly, unattended, while the editor is open; "
        "or list or delete schedules."
    )
    limits = f"There may be {MAX_SCHEDULES} schedules. Each runs once a minute at most."
    params = CronParams

    def effects(self, params: CronParams, workspace: Workspace) -> list[Effect]:
        if params.action == "create":
            # This raises for an invalid schedule, so the user is never asked to approve one.
            next_time(params.schedule, time.time())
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
            created = await asyncio.to_thread(schedules.create, params.schedule, params.prompt)
            text = (
                f"Scheduled as {created.id}: {created.describe()}. "
                "Nobody is asked in such a run, so it may do only what the rules allow."
            )
            return Result(text, created.id)
        existing = await asyncio.to_thread(schedules.listed)
        lines = [f"{entry.id} ({entry.describe()}): {entry.prompt}" for entry in existing]
        return Result("\n".join(lines) or "Nothing is scheduled.", plural(len(lines), "schedule"))
