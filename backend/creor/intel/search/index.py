"""Answers a code search from as much of the index as has been built."""

import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.intel.search.builder import IndexBuilder, UpdateRequest
from creor.intel.search.chunks import words
from creor.intel.search.store import Hit, IndexStore
from creor.protocol.base import CreorError
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.inventory import Inventory

WAIT_SECONDS = 2  # A search waits this long for the index to catch up.
_MAX_CHUNKS_TO_WAIT_FOR = 200  # With more chunks than this to embed, waiting is of no use.
_RANKING_LENGTH = 100
_MAX_TERMS = 32
_FUSION_DAMPING = 60
_STOP_WORDS = frozenset(
    words(
        "a an and are as at be by do does for from how in into is it its of on or our that the "
        "this to we what when where whether which why with"
    )
)


def terms_of(query: str) -> list[str]:
    """Return a query's distinct words. Stop words are left out, unless there are no others."""
    all_words = list(dict.fromkeys(words(query)))
    terms = [word for word in all_words if word not in _STOP_WORDS]
    if not terms:
        terms = all_words
    return terms[:_MAX_TERMS]


def fused(rankings: Sequence[list[int]]) -> list[int]:
    """Merge rankings of chunk ids into one, by reciprocal rank fusion."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, chunk_id in enumerate(ranking):
            scores[chunk_id] += 1 / (_FUSION_DAMPING + rank)
    return sorted(scores, key=lambda chunk_id: -scores[chunk_id])


class CodeIndex:
    """A project's search index. Nothing is built before the first search.

    Its methods block, so call them from a worker thread.
    """

    def __init__(self, workspace: Workspace, inventory: Inventory, home: Home) -> None:
        # This receives a status while the index is being built, and None when it is done.
        self.on_progress: Callable[[str | None], None] = lambda _: None
        self._workspace = workspace
        self._inventory = inventory
        self._home = home
        self._lock = threading.Lock()
        self._builder: IndexBuilder | None = None

    def search(
        self, query: str, below: str, gate: Gate, is_wanted: Callable[[Hit], bool], limit: int
    ) -> tuple[list[Hit], list[str], int]:
        """Search the folder `below`, or the whole workspace if that is empty.

        Return the best hits, notes on what the answer lacks, and the number of files in the folder
        that the rules keep out of the index.
        """
        deadline = time.monotonic() + WAIT_SECONDS
        with self._lock:
            try:
                builder = self._ensure_builder()
                update = builder.request_update(gate)
                has_keywords = _wait_for_update(builder, update, deadline)
                rankings = [builder.store.ranked(terms_of(query), below, _RANKING_LENGTH)]
                gaps = _describe_gaps(builder, update, has_keywords=has_keywords)
                if builder.embeddings and not gaps:
                    plain_query = " ".join(words(query))
                    rankings.append(builder.embeddings.ranked(plain_query, below, _RANKING_LENGTH))
                hits = filter(is_wanted, _load_hits(builder.store, fused(rankings)))
                prefix = f"{below}/" if below else ""
                withheld_count = sum(name.startswith(prefix) for name in builder.withheld)
                return list(islice(hits, limit)), gaps, withheld_count
            except sqlite3.Error as error:
                is_damaged = not isinstance(error, sqlite3.OperationalError)
                self._close_builder(delete_index=is_damaged)
                raise CreorError(f"The code index failed: {error}. Search again.") from error
            except BaseException:
                self._close_builder()
                raise

    def stop(self) -> None:
        """Tell the builder to stop, without waiting for it."""
        if builder := self._builder:
            builder.stop()

    def close(self) -> None:
        with self._lock:
            self._close_builder()

    def _ensure_builder(self) -> IndexBuilder:
        if not self._builder:
            self._builder = IndexBuilder(
                workspace=self._workspace,
                inventory=self._inventory,
                home=self._home,
                on_progress=self.on_progress,
            )
        return self._builder

    def _close_builder(self, *, delete_index: bool = False) -> None:
        builder = self._builder
        if not builder:
            return
        self._builder = None
        builder.close()
        if delete_index:
            builder.store.delete()


def _wait_for_update(builder: IndexBuilder, update: UpdateRequest, deadline: float) -> bool:
    """Wait until the deadline at most, and return whether all keywords are indexed."""
    has_keywords = update.keywords_indexed.wait(deadline - time.monotonic())
    needs_vectors = has_keywords and builder.has_model
    if needs_vectors and builder.store.count_unembedded() < _MAX_CHUNKS_TO_WAIT_FOR:
        update.finished.wait(deadline - time.monotonic())
    if builder.failure:
        raise builder.failure
    return has_keywords


def _describe_gaps(
    builder: IndexBuilder, update: UpdateRequest, *, has_keywords: bool
) -> list[str]:
    """Say what the index cannot do yet. An empty list means that it is complete."""
    if not has_keywords:
        return [f"The index is not complete yet ({builder.status})."]
    if builder.model_failure:
        return [
            "This search used keywords alone, because the embedding model failed. "
            f"Run `creor embeddings` again. {builder.model_failure}"
        ]
    if builder.has_model and not update.finished.is_set():
        return [
            "This search used keywords alone, because the embeddings are not ready yet "
            f"({builder.status})."
        ]
    return []


def _load_hits(store: IndexStore, chunk_ids: list[int]) -> Iterator[Hit]:
    """Load each hit only when it is needed, and skip the chunks that have been removed since."""
    for chunk_id in chunk_ids:
        if hit := store.hit(chunk_id):
            yield hit
