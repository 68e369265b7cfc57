"""Runs scheduled prompts while a backend is up, each as an unattended session of its own."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from filelock import Timeout

from creor.addons.schedules import Schedule
from creor.agent.context.user_message import UserMessage
from creor.agent.session import Options, Session
from creor.agent.state.project import Project
from creor.agent.state.toolbox import ToolFilter
from creor.protocol.base import CreorError, describe_error
from creor.protocol.events import Event, Notification
from creor.protocol.host import Host
from creor.providers.selection import ModelChoice

_LOOK_SECONDS = 5
_MAX_REQUESTS = 100
_TOOLS = ToolFilter(disabled=frozenset({"cron", "websearch"}))


class Scheduler:
    def __init__(
        self,
        project: Project,
        model: Callable[[], ModelChoice],
        notify: Callable[[Notification], None],
    ) -> None:
        self._project, self._notify = project, notify
        self._options = Options(tools=_TOOLS, max_requests=_MAX_REQUESTS, model=model)

    async def run(self) -> None:
        """Until it is cancelled. The first look waits, for the editor to send its keys."""
        problem = ""
        async with asyncio.TaskGroup() as runs:
            while True:
                await asyncio.sleep(_LOOK_SECONDS)
                try:
                    for due in await asyncio.to_thread(
                        self._project.schedules.claim_due, time.time()
                    ):
                        runs.create_task(self._run_once(due))
                except (CreorError, OSError) as error:
                    if problem != (problem := describe_error(error)):
                        self._notify(Notification(text=f"Schedules do not run. {problem}"))

    async def _run_once(self, schedule: Schedule) -> None:
        """Not while its last run goes on, in any window."""
        name = f"Scheduled: {' '.join(schedule.prompt.split())}"[:80]
        try:
            with suppress(Timeout), self._project.schedules.run_lock(schedule):
                outcome = await self._turn(schedule, name)
                self._notify(Notification(text=f"“{name}” {outcome}"))
        except (CreorError, OSError) as error:
            self._notify(Notification(text=f"“{name}” failed. {describe_error(error)}"))

    async def _turn(self, schedule: Schedule, title: str) -> str:
        def show(event: Event) -> None:
            if isinstance(event, Notification) and not event.url:
                self._notify(event)

        stored = self._project.sessions
        session = Session(self._project, stored.create(), Host(show, None), self._options)
        try:
            end = await asyncio.shield(session.start(UserMessage(schedule.prompt)))
        finally:
            await session.close()
        if session.log.all_prompts:
            stored.rename(session.log.id, title)
        return f"failed. {end.error.message}" if end.error else "has run. It is in the history."
