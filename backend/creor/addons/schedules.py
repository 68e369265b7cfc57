"""Stores prompts that run at set times, which are written as cron expressions."""

import time
from datetime import datetime, timedelta
from pathlib import Path

from filelock import FileLock

from creor.config.home import Home
from creor.config.versioned_file import Versioned, VersionedJsonFile
from creor.protocol.base import ConfigError, Model
from creor.util.ids import new_id

MAX_SCHEDULES = 50
MAX_LATE_SECONDS = 300  # A run that was missed by more than this is skipped.


class Schedule(Model):
    id: str
    schedule: str  # This is the cron expression.
    prompt: str
    next_run: float  # This is a Unix timestamp.

    def describe(self) -> str:
        return f"{self.schedule}, next at {datetime.fromtimestamp(self.next_run):%Y-%m-%d %H:%M}"


class _Schedules(Versioned):
    schedules: list[Schedule] = []


def next_time(expression: str, after: float) -> float:
    """Return the first time after `after` that matches a cron expression, in local time.

    In the hour that is repeated when daylight saving ends, each time comes only once.
    """
    from cronsim import CronSim, CronSimError  # This import waits, to keep start-up fast.

    if len(expression.split()) != 5:
        raise ConfigError("A schedule has five fields: minute, hour, day, month and weekday.")
    start = datetime.fromtimestamp(after) + timedelta(seconds=1)
    try:
        for moment in CronSim(expression, start):
            if moment.timestamp() > after:
                return moment.timestamp()
    except CronSimError as error:
        raise ConfigError(f"`{expression}` is not a schedule: {error}.") from error
    raise ConfigError(f"`{expression}` never comes, because no date matches it.")


class Schedules:
    """Stores the schedules of one workspace, which several backends may share."""

    def __init__(self, home: Home, root: Path) -> None:
        self._folder = home.folder_for("schedules", root)
        self._ledger = VersionedJsonFile(self._folder / "schedules.json", _Schedules)

    def listed(self) -> list[Schedule]:
        return self._ledger.load().schedules

    def create(self, expression: str, prompt: str) -> Schedule:
        expression = " ".join(expression.split())
        first_run = next_time(expression, time.time())
        schedule = Schedule(id=new_id()[:6], schedule=expression, prompt=prompt, next_run=first_run)

        def with_schedule(old: _Schedules) -> _Schedules:
            if len(old.schedules) >= MAX_SCHEDULES:
                raise ConfigError(
                    f"There are {MAX_SCHEDULES} schedules, which is the limit. Delete one."
                )
            return _Schedules(schedules=[*old.schedules, schedule])

        self._ledger.update(with_schedule)
        return schedule

    def remove(self, schedule_id: str) -> None:
        def without_schedule(old: _Schedules) -> _Schedules:
            remaining = [schedule for schedule in old.schedules if schedule.id != schedule_id]
            if len(remaining) == len(old.schedules):
                raise ConfigError(f"There is no schedule {schedule_id}.")
            return _Schedules(schedules=remaining)

        self._ledger.update(without_schedule)

    def claim_due(self, now: float) -> list[Schedule]:
        """Return the schedules that should run now, and advance each to its next time.

        They are advanced under the ledger's lock, so only one backend gets each run.
        """
        claimed: list[Schedule] = []

        def advance(schedule: Schedule) -> Schedule:
            if schedule.next_run > now:
                return schedule
            if now - schedule.next_run <= MAX_LATE_SECONDS:
                claimed.append(schedule)
            return schedule.model_copy(update={"next_run": next_time(schedule.schedule, now)})

        def advance_all(old: _Schedules) -> _Schedules:
            return _Schedules(schedules=[advance(schedule) for schedule in old.schedules])

        if any(schedule.next_run <= now for schedule in self.listed()):
            self._ledger.update(advance_all)
        return claimed

    def run_lock(self, schedule: Schedule) -> FileLock:
        """Return the lock to hold during a run, so that runs of one schedule do not overlap."""
        return FileLock(self._folder / f"{schedule.id}.running", timeout=0, thread_local=False)
