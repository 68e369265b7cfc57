"""Keeps the search index up to date, in a thread of its own."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import TYPE_CHECKING

from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.intel.search import model_files
from creor.intel.search.chunks import Chunk, chunks
from creor.intel.search.store import IndexStore
from creor.protocol.base import CreorError, describe_error
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.inventory import Follower, Inventory

if TYPE_CHECKING:
    from creor.intel.search.embeddings import Embeddings

MAX_FILE_BYTES = 512 * 2**10
# A text counts as generated if it is at least this long and its lines are this long on average.
_MIN_GENERATED_CHARS = 5_000
_MAX_MEAN_LINE_CHARS = 300
_GENERATED_NAMES = ("*.lock", "*-lock.json", "*-lock.yaml", "go.sum", "*.map", "*.svg")
_BATCH_FILES = 100
_REPORT_SECONDS = 0.5  # Work that is shorter than this shows no progress.
_logger = logging.getLogger(__name__)


@dataclass
class UpdateRequest:
    """A search's request that the index catch up with the files as they are now."""

    gate: Gate
    keywords_indexed: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)

    def finish(self) -> None:
        self.keywords_indexed.set()
        self.finished.set()


class IndexBuilder:
    """Updates the index on request: first the keywords of changed files, then their vectors."""

    def __init__(
        self,
        *,
        workspace: Workspace,
        inventory: Inventory,
        home: Home,
        on_progress: Callable[[str | None], None],
    ) -> None:
        self._workspace = workspace
        self._inventory = inventory
        self._home = home
        self._on_progress = on_progress
        self.store = IndexStore(home.folder_for("index", workspace.root))
        self.embeddings: Embeddings | None = None
        self.status = "listing the files"
        self.withheld: frozenset[str] = frozenset()  # The rules keep these files out of the index.
        self.failure: Exception | None = None  # This ended the thread, and a search raises it.
        self.model_failure: str | None = None
        self._wake_up = threading.Condition()
        self._new_requests: list[UpdateRequest] = []
        self._is_stopping = False
        self._follower: Follower | None = None
        self._last_rules: object = None
        self._last_unsaved_stamps: dict[str, str] = {}
        # This maps each file that is out of date to its new stamp, or to None to remove it.
        self._stale: dict[str, str | None] = {}
        self._next_report_time = 0.0
        self._thread = threading.Thread(target=self._serve_requests, daemon=True)
        self._thread.start()

    @property
    def has_model(self) -> bool:
        return model_files.is_installed(self._home)

    def request_update(self, gate: Gate) -> UpdateRequest:
        request = UpdateRequest(gate)
        with self._wake_up:
            self._new_requests.append(request)
            self._wake_up.notify()
        return request

    def stop(self) -> None:
        with self._wake_up:
            self._is_stopping = True
            self._wake_up.notify()

    def close(self) -> None:
        self.stop()
        self._thread.join()
        if self._follower:
            self._inventory.unfollow(self._follower)
        self.store.close()

    def _is_interrupted(self) -> bool:
        return bool(self._new_requests) or self._is_stopping

    def _serve_requests(self) -> None:
        requests: list[UpdateRequest] = []
        while not (self._is_stopping or self.failure):
            with self._wake_up:
                self._wake_up.wait_for(self._is_interrupted)
                if not requests:
                    self._next_report_time = time.monotonic() + _REPORT_SECONDS
                requests += self._new_requests
                self._new_requests = []
            try:
                if requests and not self._update(requests):
                    continue
            except Exception as error:
                if not isinstance(error, sqlite3.Error | OSError):
                    _logger.exception("Indexing failed")
                self.failure = error
            while requests:
                requests.pop().finish()
            self._on_progress(None)
        for request in requests + self._new_requests:
            request.finish()

    def _update(self, requests: list[UpdateRequest]) -> bool:
        """Bring the index up to date. Return False if a new request or a stop interrupts this.

        A new request interrupts so that its changed files are indexed before any more vectors.
        """
        self._find_stale_files(requests[-1].gate)
        if not self._index_keywords():
            return False
        for request in requests:
            request.keywords_indexed.set()
        return self._embed_chunks()

    def _index_keywords(self) -> bool:
        if len(self._stale) > _BATCH_FILES:
            self._next_report_time = 0  # This will take a while, so show progress at once.
        while self._stale:
            self._report(f"indexing: {plural(len(self._stale), 'file')} to go")
            batch: list[tuple[str, str | None, list[Chunk]]] = []
            while self._stale and len(batch) < _BATCH_FILES:
                name, stamp = self._stale.popitem()
                file_chunks = self._read_chunks(name) if stamp else []
                batch.append((name, stamp, file_chunks))
            self.store.put_files(batch)
            if self._is_interrupted():
                return False
        return True

    def _embed_chunks(self) -> bool:
        embeddings = self._load_model()
        if not embeddings:
            return True
        embeddings.load_new_vectors()
        while remaining := self.store.count_unembedded():
            self._report(f"embedding: {plural(remaining, 'piece')} of code to go")
            if self._is_interrupted():
                return False
            embeddings.embed_next_batch()
        embeddings.load_new_vectors()
        return True

    def _find_stale_files(self, gate: Gate) -> None:
        """Note the files that have changed, or that the rules now let in or keep out."""
        unsaved_stamps = self._unsaved_stamps()
        if not self._follower:
            self._follower = self._inventory.follow()
        changed = set(self._inventory.changes(self._follower))
        changed.update(
            name for name, _ in unsaved_stamps.items() ^ self._last_unsaved_stamps.items()
        )
        self._last_unsaved_stamps = unsaved_stamps
        rules = (gate.config, gate.grants, gate.settings.policy)
        has_new_rules = rules != self._last_rules
        if not changed and not has_new_rules:
            return

        root = self._workspace.root
        disk_stamps = self._inventory.files()
        withheld = set() if has_new_rules else set(self.withheld - changed)

        def wanted_stamp(name: str) -> str | None:
            """Return the stamp that a file should have, and note the file if it is withheld."""
            stamp = disk_stamps.get(name)
            if not stamp:
                return stamp
            if not gate.paths.may_find("codesearch", root / name, root):
                withheld.add(name)
                return None
            return unsaved_stamps.get(name, stamp)

        if has_new_rules:
            self._last_rules = rules
            stored_stamps = self.store.stamps()
            for name in disk_stamps.keys() | stored_stamps.keys():
                stamp = wanted_stamp(name)
                if stamp != stored_stamps.get(name):
                    self._stale[name] = stamp
        for name in changed:
            self._stale[name] = wanted_stamp(name)
        self.withheld = frozenset(withheld)

    def _unsaved_stamps(self) -> dict[str, str]:
        workspace = self._workspace
        return {
            workspace.display(path): f"unsaved:{hash(text)}"
            for path, text in workspace.buffers.unsaved().items()
            if workspace.root in path.parents
        }

    def _read_chunks(self, name: str) -> list[Chunk]:
        """Return a file's chunks, or none if it is large, generated, binary or unreadable."""
        path = self._workspace.root / name
        with suppress(CreorError, OSError):
            if path.stat().st_size > MAX_FILE_BYTES:
                return []
            if any(fnmatch(path.name, pattern) for pattern in _GENERATED_NAMES):
                return []
            content = self._workspace.read(path)
            text = content.text if content else None
            if text and not _looks_generated(text):
                return list(chunks(name, text))
        return []

    def _load_model(self) -> "Embeddings | None":
        has_tried = self.embeddings or self.model_failure
        if not has_tried and self.has_model:
            self._report("loading the embedding model")
            try:
                # The libraries behind this module are optional and slow to import.
                from creor.intel.search.embeddings import Embeddings

                self.embeddings = Embeddings(model_files.model_folder(self._home), self.store)
            except Exception as error:
                # The errors of ONNX Runtime and tokenizers share no narrower base class.
                self.model_failure = describe_error(error)[:200]
        return self.embeddings

    def _report(self, status: str) -> None:
        self.status = status
        if time.monotonic() > self._next_report_time:
            self._next_report_time = time.monotonic() + _REPORT_SECONDS
            self._on_progress(status)


def _looks_generated(text: str) -> bool:
    line_count = text.count("\n") + 1
    return len(text) >= _MIN_GENERATED_CHARS and len(text) > _MAX_MEAN_LINE_CHARS * line_count
