"""Makes the threads that read many files take turns.

A thread gives up the interpreter's lock for each system call. When two threads make many short
calls, they pass that lock back and forth, and together take far longer than one after the other.
"""

import threading
from contextlib import AbstractContextManager, nullcontext

_MANY_FILES = 1_000
_turn = threading.Lock()


def turn_to_read(file_count: int) -> AbstractContextManager[object]:
    """Wait for other large jobs, unless this one is small. Do not nest these blocks."""
    if file_count < _MANY_FILES:
        return nullcontext()
    return _turn
