"""Tracks a session's jobs: background commands, child agents, and tasks that the model plans."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from creor.protocol.base import CreorError
from creor.protocol.board import JobInfo, JobList, JobStatus
from creor.protocol.events import JobOutput
from creor.sessions.live_log import LiveLog

MAX_JOBS = 100
MAX_RUNNING = 8  # Commands and agents are counted separately.
_MAX_TITLE_CHARS = 200


@dataclass
class Job:
    info: JobInfo
    # This runs the command or the agent. A planned task has nothing to run.
    work: "asyncio.Task[Any] | None" = None
    # This returns the job's output so far. It may block.
    read: Callable[[], str] | None = None
    # If the job is a command, this shows its output to the user.
    log: LiveLog | None = None
    # If the job is an agent, these messages are waiting for it.
    inbox: list[str] = field(default_factory=list)

    @property
    def is_running(self) -> bool:
        return self.work is not None and not self.work.done()


class Jobs:
    """Holds the jobs of one session, and carries messages between its agents."""

    def __init__(
        self, *, on_change: Callable[[JobList], None], on_output: Callable[[JobOutput], None]
    ) -> None:
        self.inbox: list[str] = []  # These messages are waiting for the session's main agent.
        self._wake_event = asyncio.Event()
        self._jobs: dict[str, Job] = {}
        self._on_change = on_change
        self._on_output = on_output

    def restore(self, stored: JobList) -> None:
        """Take the jobs from the session's log, and keep those that this process started.

        A command or an agent from an earlier process has ended with that process, and so have
        its servers.
        """
        started_here = {job_id: job for job_id, job in self._jobs.items() if job.work}
        self._jobs = {}
        for info in stored.jobs:
            if info.status == "running" and info.kind != "task":
                info = info.model_copy(update={"status": "stopped"})
            self._jobs[info.id] = Job(info.model_copy(update={"urls": []}))
        self._jobs |= started_here

    def listed(self) -> JobList:
        return JobList(jobs=[job.info for job in self._jobs.values()])

    def logs(self) -> dict[str, str]:
        """Return the end of each command's output, by the job's id."""
        return {job_id: job.log.shown for job_id, job in self._jobs.items() if job.log}

    def running(self, kind: str) -> list[Job]:
        return [job for job in self._jobs.values() if job.info.kind == kind and job.is_running]

    def get(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            known_ids = ", ".join(self._jobs) or "none"
            raise CreorError(f"There is no job {job_id}. There are: {known_ids}.")
        return self._jobs[job_id]

    def add(
        self,
        kind: Literal["command", "agent", "task"],
        title: str,
        stem: str = "",
        depends_on: Iterable[str] = (),
    ) -> Job:
        """Add a job. Its id is `stem`, or else its kind, with a number: `command-2`."""
        if kind != "task" and len(self.running(kind)) >= MAX_RUNNING:
            raise CreorError(f"{MAX_RUNNING} {kind}s are running. Wait for one, or stop it.")
        dependencies = [self.get(job_id).info.id for job_id in depends_on]
        new_id = self._next_id(stem or kind)
        self._make_room(keep=dependencies)
        status: JobStatus = "pending" if kind == "task" else "running"
        info = JobInfo(
            id=new_id,
            kind=kind,
            title=title[:_MAX_TITLE_CHARS],
            status=status,
            depends_on=dependencies,
        )
        job = Job(info)
        self._jobs[info.id] = job
        self._on_change(self.listed())
        return job

    def update(self, job: Job, **changes: Any) -> None:
        """Change fields of a job's `info`, unless its dependencies forbid the change."""
        info = job.info.model_copy(update=changes)
        if info.id in self._with_dependencies(info.depends_on):
            raise CreorError(f"{info.id} would depend on itself.")
        if info.kind == "task" and changes.get("status") in ("running", "completed"):
            blockers = self.blockers(info)
            if blockers:
                raise CreorError(f"{info.id} waits for {', '.join(blockers)}.")
        job.info = info
        self._on_change(self.listed())

    def start_log(self, job: Job) -> LiveLog:
        """Give a command a log, whose text reaches the user as `job_output` events."""
        job.log = LiveLog(lambda text: self._on_output(JobOutput(job_id=job.info.id, text=text)))
        return job.log

    def blockers(self, info: JobInfo) -> list[str]:
        """Return the ids of the job's dependencies that have not been completed."""
        return [job_id for job_id in info.depends_on if self.get(job_id).info.status != "completed"]

    def tell(self, inbox: list[str], text: str) -> None:
        """Put a message in an agent's inbox, and wake the agents that are waiting."""
        inbox.append(text)
        self.wake()

    def wake(self) -> None:
        """Wake everything that is waiting in `news` now."""
        self._wake_event.set()
        self._wake_event = asyncio.Event()

    async def news(self) -> None:
        """Wait until a job ends, or until a message arrives for any agent."""
        await self._wake_event.wait()

    async def stop(self, jobs: Iterable[Job]) -> None:
        """Cancel these jobs, and wait until they have ended."""
        tasks = [job.work for job in jobs if job.work and job.is_running]
        if not tasks:
            return
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.wait(tasks)

    def _next_id(self, stem: str) -> str:
        highest = 0
        for job_id in self._jobs:
            job_stem, _, number = job_id.rpartition("-")
            if job_stem == stem:
                highest = max(highest, int(number))
        return f"{stem}-{highest + 1}"

    def _with_dependencies(self, job_ids: list[str]) -> set[str]:
        """Return these ids, and those of all jobs that they depend on directly or indirectly."""
        found: set[str] = set()
        to_visit = list(job_ids)
        while to_visit:
            job_id = to_visit.pop()
            if job_id not in found:
                found.add(job_id)
                to_visit += self.get(job_id).info.depends_on
        return found

    def _make_room(self, keep: list[str]) -> None:
        """If the list is full, forget the oldest job that has ended and that no job depends on."""
        if len(self._jobs) < MAX_JOBS:
            return
        needed = set(keep)
        for job in self._jobs.values():
            needed.update(job.info.depends_on)
        for job_id, job in self._jobs.items():
            has_ended = job.info.status not in ("pending", "running")
            if has_ended and job_id not in needed:
                del self._jobs[job_id]
                return
        raise CreorError(f"There are {MAX_JOBS} open jobs. Finish some first.")
