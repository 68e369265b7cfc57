import asyncio
import time
from contextlib import suppress

from pydantic import Field

from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result


class SleepParams(Params):
    seconds: float = Field(gt=0, le=600)


class Sleep(ActingTool[SleepParams]):
    name = "sleep"
    title = "Wait"
    description = "Wait for some seconds. A message, or the end of a job, wakes you early."
    limits = "600 seconds."
    params = SleepParams
    may_repeat = True

    def label(self, params: SleepParams) -> str:
        return f"{params.seconds:g} s"

    async def run(self, params: SleepParams, context: Context) -> Result:
        start = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(context.services.session.jobs.news(), params.seconds)
            return Result(f"Woken by news after {time.monotonic() - start:.1f} s.", "woken")
        return Result(f"{params.seconds:g} s have passed.", "")
