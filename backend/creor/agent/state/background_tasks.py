"""Keeps track of work that nothing awaits, so that its failure is never lost."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from creor.protocol.base import CreorError, describe_error

_logger = logging.getLogger(__name__)


def log_failure(activity: str, error: BaseException) -> None:
    """Log a bug with its traceback. An expected error, such as a full disk, gets one quiet line."""
    if isinstance(error, CreorError | OSError):
        _logger.info("%s failed: %s", activity, error)
    else:
        _logger.error("%s failed", activity, exc_info=error)


def discard_task(task: "asyncio.Future[Any]", activity: str) -> None:
    """Cancel a task whose result is no longer wanted. If it fails instead, log that."""

    def log_if_failed(_: object) -> None:
        if not task.cancelled() and (error := task.exception()):
            log_failure(activity, error)

    task.cancel()
    task.add_done_callback(log_if_failed)


class FailureReporter:
    """Logs the failure of a background task, and tells the user about it."""

    def __init__(self, tell_user: Callable[[str], object]) -> None:
        self._tell_user = tell_user
        self._watched: set[asyncio.Future[Any]] = set()  # The event loop holds tasks only weakly.

    def watch(self, task: "asyncio.Future[Any]", activity: str) -> None:
        """`activity` is the subject of the message, as in "Preparing undo"."""

        def report_if_failed(_: object) -> None:
            self._watched.discard(task)
            if task.cancelled():
                return
            error = task.exception()
            if isinstance(error, Exception):
                log_failure(activity, error)
                self._tell_user(f"{activity} failed in the background. {describe_error(error)}")

        self._watched.add(task)
        task.add_done_callback(report_if_failed)


class TurnTasks:
    """The background tasks that last as long as one turn. Each ends once `turn_ended` is done."""

    def __init__(self, failures: FailureReporter) -> None:
        self.turn_ended: asyncio.Future[None] = asyncio.Future()
        self._failures = failures
        self._tasks: list[asyncio.Task[None]] = []

    def add(self, task: "asyncio.Task[None]", activity: str) -> None:
        self._failures.watch(task, activity)
        self._tasks.append(task)

    async def wait(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks)
