"""The `sleep` tool, which waits for a time or until something happens."""

import asyncio
import time

from pydantic import Field

from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result


class SleepParams(Params):
    seconds: float = Field(gt=0, le=600)


class Sleep(ActingTool[SleepParams]):
    name = "sleep"
    title = "Wait"
    description = "Wait for some seconds. A message, or the end of a job, wakes you early."
    limits = "It waits up to 600 seconds."
    params = SleepParams
    may_repeat = True

    def label(self, params: SleepParams) -> str:
        return f"{params.seconds:g} s"

    async def run(self, params: SleepParams, context: Context) -> Result:
        start = time.monotonic()
        try:
            await asyncio.wait_for(context.services.session.jobs.news(), params.seconds)
        except TimeoutError:
            return Result(f"{params.seconds:g} s have passed.", "")
        elapsed = time.monotonic() - start
        return Result(f"Woken after {elapsed:.1f} s by a message or the end of a job.", "woken")
