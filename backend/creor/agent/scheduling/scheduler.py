"""Runs scheduled prompts while a backend is up, each as an unattended session of its own."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from filelock import Timeout

from creor.addons.schedules import Schedule
from creor.agent.context.user_message import UserMessage
from creor.agent.session import Session
from creor.agent.state.background_tasks import log_failure
from creor.agent.state.project import Project
from creor.agent.state.session_options import SessionOptions
from creor.agent.state.toolbox import ToolFilter
from creor.protocol.base import describe_error
from creor.protocol.events import Event, Notification, TurnEnd
from creor.protocol.host import Host
from creor.providers.selection import ModelChoice

_POLL_SECONDS = 5
_MAX_REQUESTS = 100
_TITLE_CHARS = 80
_TOOLS = ToolFilter(disabled=frozenset({"cron", "websearch"}))


class Scheduler:
    """No failure ends the scheduler. It logs the failure, tells the user, and goes on."""

    def __init__(
        self,
        project: Project,
        model: Callable[[], ModelChoice],
        notify: Callable[[Notification], None],
    ) -> None:
        self._project = project
        self._notify = notify
        self._options = SessionOptions(
            tools=_TOOLS, max_requests=_MAX_REQUESTS, model=model, may_use_drafts=False
        )
        self._last_problem = ""

    async def run(self, poll_seconds: float = _POLL_SECONDS) -> None:
        """Run until cancelled. Begin with a wait, in which the editor can send its keys."""
        async with asyncio.TaskGroup() as runs:
            while True:
                await asyncio.sleep(poll_seconds)
                for schedule in await self._claim_due_schedules():
                    runs.create_task(self._run_and_report(schedule))

    async def _claim_due_schedules(self) -> list[Schedule]:
        try:
            due = await asyncio.to_thread(self._project.schedules.claim_due, time.time())
        except Exception as error:
            problem = describe_error(error)
            if problem != self._last_problem:  # A lasting problem is reported once.
                self._last_problem = problem
                log_failure("Reading the schedules", error)
                self._notify(Notification(text=f"Schedules do not run. {problem}"))
            return []
        self._last_problem = ""
        return due

    async def _run_and_report(self, schedule: Schedule) -> None:
        """Run the prompt, unless its last run is still going on in any window."""
        title = f"Scheduled: {' '.join(schedule.prompt.split())}"[:_TITLE_CHARS]
        try:
            with suppress(Timeout), self._project.schedules.run_lock(schedule):
                end = await self._run_session(schedule, title)
                if end.error:
                    self._notify(Notification(text=f"“{title}” failed. {end.error.message}"))
                else:
                    self._notify(Notification(text=f"“{title}” has run. It is in the history."))
        except Exception as error:
            log_failure(title, error)
            self._notify(Notification(text=f"“{title}” failed. {describe_error(error)}"))

    async def _run_session(self, schedule: Schedule, title: str) -> TurnEnd:
        def show(event: Event) -> None:
            if isinstance(event, Notification) and not event.url:
                self._notify(event)

        sessions = self._project.sessions
        host = Host(show, asker=None)
        session = Session(self._project, sessions.create(), host=host, options=self._options)
        try:
            end = await asyncio.shield(session.start(UserMessage(schedule.prompt)))
        finally:
            await session.close()
        if session.log.all_prompts:
            sessions.rename(session.log.id, title)
        return end
