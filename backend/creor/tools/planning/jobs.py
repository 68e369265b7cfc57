"""The `jobs` tool, which tracks background commands, child agents and plain tasks.

A plain task is a job with nothing running behind it. The model updates it by hand.
"""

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

_MAX_TASK_OUTPUT_CHARS = 4_000


class JobsParams(Params):
    action: Literal["list", "get", "create", "update", "stop", "output", "append"] = "list"
    id: str = ""
    title: str = Field("", max_length=200)
    status: JobStatus | None = None
    depends_on: list[str] | None = None
    text: str = Field("", description="The text to append to a plain task's output")
    wait_seconds: float = Field(
        0, ge=0, le=600, description="For `output`: how long to wait for the job to end"
    )
    lines: int = Field(
        100, ge=1, le=100_000, description="For `output`: how many of the last lines to show"
    )


class JobsTool(ActingTool[JobsParams]):
    name = "jobs"
    title = "Jobs"
    description = (
        "Track background commands, child agents and plain tasks: list, create, update or stop "
        "them, and read their output."
    )
    limits = "There may be 100 jobs. A plain task's output has up to 4,000 characters."
    params = JobsParams
    may_repeat = True

    def label(self, params: JobsParams) -> str:
        return f"{params.action} {params.id or params.title}".strip()

    async def run(self, params: JobsParams, context: Context) -> Result:
        session = context.services.session
        jobs = session.jobs
        if params.action == "list":
            return _list(jobs)
        if params.action == "create":
            return _create_task(jobs, params)

        job = jobs.get(params.id)
        manages_an_agent = job.info.kind == "agent" and params.action != "get"
        if manages_an_agent and session.agent_name != MAIN:
            raise CreorError("Only the main agent manages agents.")
        output = ""
        if params.action == "stop":
            await stop(jobs, job)
        elif params.action == "output":
            if job.work and params.wait_seconds:
                await asyncio.wait([job.work], timeout=params.wait_seconds)
            output = await asyncio.to_thread(output_of, job, params.lines)
        elif params.action in ("update", "append"):
            _change_task(jobs, job, params)
        return Result(f"{describe(jobs, job)}\n{output}".strip(), job.info.status)


def describe(jobs: Jobs, job: Job) -> str:
    """Return one line with the job's id, state and title."""
    state: str = job.info.status
    if job.info.status == "failed" and job.info.ending:
        state += f", {job.info.ending}"
    blockers = ", ".join(jobs.blockers(job.info))
    if blockers:
        state += f", waits for {blockers}"
    return f"{job.info.id} ({state}): {job.info.title}"


def output_of(job: Job, lines: int) -> str:
    """Return the last `lines` lines of the job's output. This may block."""
    output = job.read() if job.read else job.info.output
    parts = output.rstrip("\n").rsplit("\n", lines)
    if len(parts) > lines:
        parts[0] = "[…]"  # The first part holds all of the earlier lines.
    return "\n".join(parts) or "[No output.]"


async def stop(jobs: Jobs, job: Job) -> None:
    """Stop a job's work, or mark an unfinished plain task as stopped."""
    if job.work:
        await jobs.stop([job])
    elif job.info.status in ("pending", "running"):
        jobs.update(job, status="stopped")


def _list(jobs: Jobs) -> Result:
    lines = [describe(jobs, jobs.get(info.id)) for info in jobs.listed().jobs]
    return Result("\n".join(lines) or "There are no jobs.", plural(len(lines), "job"))


def _create_task(jobs: Jobs, params: JobsParams) -> Result:
    if not params.title.strip():
        raise CreorError("A task needs a `title`.")
    job = jobs.add("task", params.title, depends_on=params.depends_on or ())
    return Result(describe(jobs, job), job.info.id)


def _change_task(jobs: Jobs, job: Job, params: JobsParams) -> None:
    if job.info.kind != "task":
        raise CreorError(f"{job.info.id} is not a plain task, so it can only be read or stopped.")
    if params.action == "append":
        output = f"{job.info.output}{params.text}\n"
        if len(output) > _MAX_TASK_OUTPUT_CHARS:
            raise CreorError(
                f"A task's output holds {_MAX_TASK_OUTPUT_CHARS:,} characters at most. "
                "Append a shorter text."
            )
        jobs.update(job, output=output)
        return
    changes = {
        "status": params.status,
        "depends_on": params.depends_on,
        "title": params.title or None,
    }
    jobs.update(job, **{name: value for name, value in changes.items() if value is not None})
