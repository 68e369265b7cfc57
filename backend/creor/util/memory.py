"""Keeps a process that lives all day from holding on to memory that it has done with."""

import ctypes
import gc
import sys
from contextlib import suppress

# These are options of glibc's `mallopt`. Other C libraries need no such advice.
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8
_LARGE_BLOCK_BYTES = 2**20


def tune_allocator() -> None:
    """By default glibc keeps freed blocks as large as a request, and a heap for each thread."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            libc = ctypes.CDLL(None)
            libc.mallopt(_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
            libc.mallopt(_ARENA_MAX, 1)


def give_back_memory() -> None:
    """Call this after a chat has closed. Its parts refer to each other, and may hold images."""
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
