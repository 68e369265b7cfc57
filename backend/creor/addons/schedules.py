"""Prompts that run at set times."""

import time
from datetime import datetime, timedelta
from pathlib import Path

from filelock import FileLock

from creor.config.home import Home
from creor.config.ledger import Ledger, Versioned
from creor.protocol.base import ConfigError, Model
from creor.util.ids import new_id

MAX_SCHEDULES = 50
LATE_SECONDS = 300  # a time that was missed by more is skipped


class Schedule(Model):
    id: str
    schedule: str
    prompt: str
    next_run: float  # in seconds since 1970

    def describe(self) -> str:
        return f"{self.schedule}, next at {datetime.fromtimestamp(self.next_run):%Y-%m-%d %H:%M}"


class _Schedules(Versioned):
    schedules: list[Schedule] = []


def next_time(expression: str, after: float) -> float:
    """By this machine's clock. In the hour that is repeated each autumn, a time comes once."""
    from cronsim import CronSim, CronSimError

    if len(expression.split()) != 5:
        raise ConfigError("A schedule has five fields: minute, hour, day, month and weekday.")
    try:
        times = CronSim(expression, datetime.fromtimestamp(after) + timedelta(seconds=1))
        return next(each.timestamp() for each in times if each.timestamp() > after)
    except CronSimError as error:
        raise ConfigError(f"`{expression}` is not a schedule: {error}.") from error
    except StopIteration:
        raise ConfigError(f"`{expression}` never comes.") from None


class Schedules:
    def __init__(self, home: Home, root: Path) -> None:
        self._folder = home.folder_for("schedules", root)
        self._ledger = Ledger(self._folder / "schedules.json", _Schedules)

    def listed(self) -> list[Schedule]:
        return self._ledger.load().schedules

    def create(self, expression: str, prompt: str) -> Schedule:
        expression = " ".join(expression.split())
        first = next_time(expression, time.time())
        made = Schedule(id=new_id()[:6], schedule=expression, prompt=prompt, next_run=first)

        def added(old: _Schedules) -> _Schedules:
            if len(old.schedules) >= MAX_SCHEDULES:
                raise ConfigError(f"There are {MAX_SCHEDULES} schedules. Delete one.")
            return _Schedules(schedules=[*old.schedules, made])

        self._ledger.update(added)
        return made

    def remove(self, schedule_id: str) -> None:
        def without(old: _Schedules) -> _Schedules:
            if all(each.id != schedule_id for each in old.schedules):
                raise ConfigError(f"There is no schedule {schedule_id}.")
            return _Schedules(schedules=[s for s in old.schedules if s.id != schedule_id])

        self._ledger.update(without)

    def claim_due(self, now: float) -> list[Schedule]:
        """Each is moved on under the lock, so only one backend gets it."""
        claimed: list[Schedule] = []

        def moved_on(each: Schedule) -> Schedule:
            if each.next_run > now:
                return each
            if now - each.next_run <= LATE_SECONDS:
                claimed.append(each)
            return each.model_copy(update={"next_run": next_time(each.schedule, now)})

        if any(each.next_run <= now for each in self.listed()):
            self._ledger.update(lambda old: _Schedules(schedules=[*map(moved_on, old.schedules)]))
        return claimed

    def run_lock(self, schedule: Schedule) -> FileLock:
        return FileLock(self._folder / f"{schedule.id}.running", timeout=0, thread_local=False)
