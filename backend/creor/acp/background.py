"""Starts tasks that nobody awaits, without losing their exceptions."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

_logger = logging.getLogger(__name__)


def spawn(work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
    """Run `work` in the background, and log it if it fails. The caller must keep the task."""
    task = asyncio.create_task(work)
    task.add_done_callback(_log_failure)
    return task


def _log_failure(task: "asyncio.Task[None]") -> None:
    if not task.cancelled() and task.exception():
        _logger.error("A background task failed", exc_info=task.exception())
