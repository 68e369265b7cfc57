"""Keeps what commands write in package caches, in layers that only sandboxed commands see.

Programs outside the sandbox run code from those caches, so the real ones must stay as they are.
Each workspace has layers of its own, so that one project cannot plant a package for another.

Only one sandbox at a time may write in a layer. Each therefore locks a numbered slot, and sees the
other slots beneath its own.
"""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

MAX_SLOTS = 8


@dataclass(frozen=True)
class Overlay:
    """A copy-on-write view of a folder, at the folder's own path."""

    folder: Path
    upper: Path  # Whatever is written goes here.
    between: tuple[Path, ...] = ()  # These read-only layers lie over the folder, lowest first.


@dataclass(frozen=True)
class CacheSlot:
    path: Path
    lock: int  # The slot is taken for as long as any process has this file descriptor open.


def take_slot(store: Path) -> CacheSlot | None:
    """Return the first slot that no sandbox uses, or None if all are in use."""
    if sys.platform != "linux":
        raise NotImplementedError("Only Linux has overlays.")
    import fcntl

    for number in range(MAX_SLOTS):
        path = store / str(number)
        path.mkdir(exist_ok=True)
        lock = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(lock)
        else:
            return CacheSlot(path, lock)
    return None


def cache_overlays(caches: list[Path], *, store: Path, writes_to: Path) -> list[Overlay]:
    """Return an overlay for each cache. `writes_to` is a slot, or else a temporary folder."""
    other_slots = [slot for slot in sorted(store.iterdir(), reverse=True) if slot != writes_to]
    overlays = []
    for cache in caches:
        name = hashlib.sha256(os.fsencode(cache)).hexdigest()[:8]
        between = tuple(slot / name for slot in other_slots if (slot / name).is_dir())
        overlays.append(Overlay(cache, upper=writes_to / name, between=between))
    return overlays
