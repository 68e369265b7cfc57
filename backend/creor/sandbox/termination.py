"""Finds and ends the processes that commands have started."""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

# Each command gets a unique value of this environment variable, which its children inherit.
MARKER_VARIABLE = "CREOR_COMMAND_ID"
_GRACE_SECONDS = 0.5


def find_processes(markers: Collection[str], session_id: int | None) -> set[psutil.Process]:
    """Return the processes that carry a marker or are in a session, with their descendants.

    Both tests are needed. A daemon leaves its session but keeps its environment, and `env -i` does
    the reverse.
    """
    found: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if sys.platform == "win32":
                session = process.pid
            else:
                session = os.getsid(process.pid)
            if session == session_id or process.environ().get(MARKER_VARIABLE) in markers:
                found.update([process, *process.children(recursive=True)])
    return found


def end_processes(
    markers: Collection[str],
    *,
    session_id: int | None = None,
    known: Collection[psutil.Process] = (),
) -> None:
    """End what `find_processes` finds, and the `known` processes. This blocks for a moment."""
    processes = find_processes(markers, session_id) | set(known)
    if not processes:
        return
    # SIGTERM comes first, so that programs such as git can remove their locks.
    for process in _parents_first(processes):
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(is_running, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)
    # The second search finds processes that were started in the meantime.
    for process in _parents_first(processes | find_processes(markers, session_id)):
        with suppress(psutil.Error):
            process.kill()


def _parents_first(processes: Collection[psutil.Process]) -> list[psutil.Process]:
    """Order processes by age. A shell whose child ended first would run its next command."""
    return sorted(processes, key=lambda process: (_start_time(process), process.pid))


def _start_time(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return process.create_time()
    return 0.0


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
