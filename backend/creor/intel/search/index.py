"""Answers a search from the index as far as it is built."""

import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.intel.search.builder import Builder
from creor.intel.search.chunks import words
from creor.intel.search.store import Hit, IndexStore
from creor.protocol.base import CreorError
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.inventory import Inventory

WAIT_SECONDS = 2
_FEW_CHUNKS = 200  # with more to embed than this, waiting is of no use
_RANKED = 100
_MAX_TERMS = 32
_FUSION_DAMPING = 60
_STOP_WORDS = frozenset(
    words(
        "a an and are as at be by do does for from how in into is it its of on or our that the "
        "this to we what when where whether which why with"
    )
)


def terms_of(query: str) -> list[str]:
    every = list(dict.fromkeys(words(query)))
    return ([word for word in every if word not in _STOP_WORDS] or every)[:_MAX_TERMS]


def fused(rankings: Sequence[list[int]]) -> list[int]:
    """Reciprocal rank fusion."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, number in enumerate(ranking):
            scores[number] += 1 / (_FUSION_DAMPING + rank)
    return sorted(scores, key=lambda number: -scores[number])


class CodeIndex:
    """Nothing is built before the first search. Its methods block."""

    def __init__(self, workspace: Workspace, inventory: Inventory, home: Home) -> None:
        self.on_progress: Callable[[str | None], None] = lambda _: None
        self._new_builder = partial(Builder, workspace, inventory, home)
        self._lock = threading.Lock()
        self._builder: Builder | None = None

    def search(
        self, query: str, below: str, gate: Gate, is_wanted: Callable[[Hit], bool], limit: int
    ) -> tuple[list[Hit], list[str], int]:
        """The best hits in a folder, what the answer lacks, and how many files are withheld."""
        deadline = time.monotonic() + WAIT_SECONDS
        with self._lock:
            try:
                builder = self._builder = self._builder or self._new_builder(self.on_progress)
                rankings, gaps = self._rank(builder, query, below, gate, deadline)
                hits = filter(is_wanted, _hits(builder.store, fused(rankings)))
                withheld = sum(n.startswith(below + "/" * bool(below)) for n in builder.withheld)
                return list(islice(hits, limit)), gaps, withheld
            except sqlite3.Error as error:
                is_damaged = not isinstance(error, sqlite3.OperationalError)
                self._drop(discard=is_damaged)
                raise CreorError(f"The code index failed: {error}. Search again.") from error
            except BaseException:
                self._drop()
                raise

    def stop(self) -> None:
        if builder := self._builder:
            builder.stop()

    def close(self) -> None:
        with self._lock:
            self._drop()

    def _rank(
        self, builder: Builder, query: str, below: str, gate: Gate, deadline: float
    ) -> tuple[list[list[int]], list[str]]:
        asked, store = builder.ask(gate), builder.store
        has_words = asked.has_words.wait(deadline - time.monotonic())
        if has_words and builder.has_model and store.count_unembedded() < _FEW_CHUNKS:
            asked.is_over.wait(deadline - time.monotonic())
        if builder.failure:
            raise builder.failure
        rankings = [store.ranked(terms_of(query), below, _RANKED)]
        if not has_words:
            return rankings, [f"The index is not complete yet ({builder.status})."]
        if builder.model_failure:
            cause = f"Run `creor embeddings` again. {builder.model_failure}"
            return rankings, [f"By keywords alone: the embedding model failed. {cause}"]
        if builder.has_model and not asked.is_over.is_set():
            return rankings, [f"By keywords alone for now ({builder.status})."]
        if builder.embeddings:
            rankings.append(builder.embeddings.ranked(" ".join(words(query)), below, _RANKED))
        return rankings, []

    def _drop(self, *, discard: bool = False) -> None:
        builder, self._builder = self._builder, None
        if builder:
            builder.close()
            if discard:
                builder.store.discard()


def _hits(store: IndexStore, numbers: list[int]) -> Iterator[Hit]:
    return filter(None, map(store.hit, numbers))
