"""Makes Creor's processes start quickly. This module imports nothing that is slow."""

import atexit
import gc
import os
import subprocess
import sys
import warnings

from creor.util.memory import tune_allocator

_DRAFT_WORKER = """
from creor.util.start_up import after_large_imports, before_large_imports, skip_needless_work
skip_needless_work()
before_large_imports()
from creor.agent.draft_worker import main
after_large_imports()
main()
"""
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_SECONDS_BETWEEN_THREAD_SWITCHES = 0.001
_started_early: "list[subprocess.Popen[bytes]]" = []


def skip_needless_work() -> None:
    # Where click is installed, httpx loads its own command line, unless that import fails.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    # Beautiful Soup would load its CSS selectors, which Creor does not use.
    sys.modules["soupsieve"] = None  # type: ignore[assignment]
    warnings.filterwarnings("ignore", "The soupsieve package is not installed")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # A process that is ending need not look for garbage.


def before_large_imports() -> None:
    gc.disable()  # Imports make many objects, and no garbage.


def after_large_imports() -> None:
    gc.freeze()
    gc.enable()
    tune_allocator()
    # While a thread scans the tree, each step of the event loop waits this long for its turn.
    sys.setswitchinterval(_SECONDS_BETWEEN_THREAD_SWITCHES)


def start_draft_worker_early() -> None:
    """Let the process for a draft load while this one does. Unused, it ends when this one does."""
    _started_early.append(start_draft_worker())


def start_draft_worker() -> "subprocess.Popen[bytes]":
    if _started_early:
        return _started_early.pop()
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _DRAFT_WORKER],
        cwd=os.path.abspath(os.sep),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl+C should cancel the turn, and not end this process.
    )
