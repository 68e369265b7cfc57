"""What a session is working towards. Each of these events replaces the last of its type."""

from typing import Literal

from creor.protocol.base import Model

TodoStatus = Literal["pending", "in_progress", "completed", "cancelled"]
JobStatus = Literal["pending", "running", "completed", "failed", "stopped"]


class Todo(Model):
    id: str
    content: str
    status: TodoStatus
    priority: Literal["high", "medium", "low"]


class Todos(Model):
    type: Literal["todos"] = "todos"
    todos: list[Todo]


class Goal(Model):
    type: Literal["goal"] = "goal"
    text: str
    status: Literal["active", "paused", "complete", "blocked", "cleared"] = "active"
    budget: int  # The goal may take this many model requests.
    used: int = 0
    outcome: str = ""  # This is the evidence that it is met, or what stands in the way.


class JobInfo(Model):
    id: str
    kind: Literal["command", "agent", "task"]
    title: str
    status: JobStatus
    depends_on: list[str] = []
    urls: list[str] = []  # The user can open the command's servers at these addresses.
    output: str = ""  # A task keeps its output here, and a failed command an excerpt of its own.
    exit_code: int | None = None
    ending: str = ""  # This says how a command ended, such as "exit 3" or "timed out after 5 s".


class JobList(Model):
    type: Literal["jobs"] = "jobs"
    jobs: list[JobInfo]

    def commands_failed_since(self, earlier: "JobList") -> list[JobInfo]:
        """Return the commands that were running in the earlier list, and have failed in this."""
        were_running = {job.id for job in earlier.jobs if job.status == "running"}
        failed = [job for job in self.jobs if job.kind == "command" and job.status == "failed"]
        return [job for job in failed if job.id in were_running]


class Worktree(Model):
    """The worktree in which the session works. An empty name means the workspace itself."""

    type: Literal["worktree"] = "worktree"
    name: str = ""
    root: str = ""


Board = Todos | Goal | JobList | Worktree
