import asyncio
from typing import Literal

from pydantic import Field

from creor.protocol.base import CreorError
from creor.protocol.board import JobStatus
from creor.sessions.jobs import Job, Jobs
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import MAIN
from creor.util.text import plural

_OUTPUT_CHARS = 4_000  # of a plain task


class JobsParams(Params):
    action: Literal["list", "get", "create", "update", "stop", "output", "append"] = "list"
    id: str = ""
    title: str = Field("", max_length=200)
    status: JobStatus | None = None
    depends_on: list[str] | None = None
    text: str = Field("", description="To append to a plain task's output")
    wait_seconds: float = Field(0, ge=0, le=600, description="For `output`: until the job ends")
    lines: int = Field(100, ge=1, le=100_000, description="For `output`: the last so many")


class JobsTool(ActingTool[JobsParams]):
    name = "jobs"
    title = "Jobs"
    description = (
        "Track background commands, child agents and plain tasks: list, create, update or stop "
        "them, and read their output."
    )
    limits = "100 jobs. A plain task holds 4,000 characters."
    params = JobsParams
    may_repeat = True

    def label(self, params: JobsParams) -> str:
        return f"{params.action} {params.id or params.title}".strip()

    async def run(self, params: JobsParams, context: Context) -> Result:
        jobs = context.services.session.jobs
        if params.action == "list":
            lines = [describe(jobs, jobs.get(each.id)) for each in jobs.listed().jobs]
            return Result("\n".join(lines) or "There are no jobs.", plural(len(lines), "job"))
        if params.action == "create":
            if not params.title.strip():
                raise CreorError("A task needs a `title`.")
            job = jobs.add("task", params.title, depends_on=params.depends_on or ())
            return Result(describe(jobs, job), job.info.id)
        job, output = jobs.get(params.id), ""
        if (
            job.info.kind == "agent"
            and context.services.session.agent_name != MAIN
            and params.action != "get"
        ):
            raise CreorError("Only the main agent manages agents.")
        if params.action == "stop":
            await stop(jobs, job)
        elif params.action == "output":
            if job.work and params.wait_seconds:
                await asyncio.wait([job.work], timeout=params.wait_seconds)
            output = await asyncio.to_thread(output_of, job, params.lines)
        elif params.action != "get":
            _change(jobs, job, params)
        return Result(f"{describe(jobs, job)}\n{output}".strip(), job.info.status)


def describe(jobs: Jobs, job: Job) -> str:
    info, waiting = job.info, ", ".join(jobs.blockers(job.info))
    return (
        f"{info.id} ({info.status}" + f", waits for {waiting}" * bool(waiting) + f"): {info.title}"
    )


def output_of(job: Job, lines: int) -> str:
    """It may block."""
    *earlier, last = (job.read() if job.read else job.info.output).rstrip("\n").rsplit("\n", lines)
    is_cut = len(earlier) == lines
    return "\n".join([*["[…]"] * is_cut, *earlier[is_cut:], last]) or "[No output.]"


async def stop(jobs: Jobs, job: Job) -> None:
    if job.work:
        await jobs.stop([job])
    elif job.info.status in ("pending", "running"):
        jobs.update(job, status="stopped")


def _change(jobs: Jobs, job: Job, params: JobsParams) -> None:
    if job.info.kind != "task":
        raise CreorError(f"{job.info.id} is no plain task. It can be read and stopped.")
    if params.action == "append":
        if len(output := f"{job.info.output}{params.text}\n") > _OUTPUT_CHARS:
            raise CreorError(f"A task's output holds {_OUTPUT_CHARS:,} characters.")
        jobs.update(job, output=output)
    else:
        wanted = {
            "status": params.status,
            "depends_on": params.depends_on,
            "title": params.title or None,
        }
        jobs.update(job, **{name: value for name, value in wanted.items() if value is not None})
