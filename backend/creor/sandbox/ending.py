"""Finds and ends what commands have started."""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

MARKER = "CREOR_COMMAND_ID"
_GRACE_SECONDS = 0.5


def started_by(markers: Collection[str], leader: int | None = None) -> set[psutil.Process]:
    """A daemon leaves its session but keeps its environment; `env -i` does the reverse."""
    found: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            session = process.pid if sys.platform == "win32" else os.getsid(process.pid)
            if session == leader or process.environ().get(MARKER) in markers:
                found.update([process, *process.children(recursive=True)])
    return found


def end(markers: Collection[str], leader: int | None, known: Collection[psutil.Process]) -> None:
    if not (asked := started_by(markers, leader) | set(known)):
        return
    for process in asked:
        with suppress(psutil.Error):
            process.terminate()  # first, so that programs such as git can remove their locks
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_runs, asked)) and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in asked | started_by(markers, leader):
        with suppress(psutil.Error):
            process.kill()


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
