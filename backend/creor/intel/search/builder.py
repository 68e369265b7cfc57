"""Keeps the index current, in a thread of its own."""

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
_MEAN_LINE_CHARS = 300  # longer ones are generated
_GENERATED = ("*.lock", "*-lock.json", "*-lock.yaml", "go.sum", "*.map", "*.svg")
_BATCH = 100
_QUIET_SECONDS = 0.5  # shorter work shows no progress
_logger = logging.getLogger(__name__)


@dataclass
class Round:
    """A query's wish that the index be as the files are now."""

    gate: Gate
    has_words: threading.Event = field(default_factory=threading.Event)
    is_over: threading.Event = field(default_factory=threading.Event)


class Builder:
    def __init__(
        self,
        workspace: Workspace,
        inventory: Inventory,
        home: Home,
        on_progress: Callable[[str | None], None],
    ) -> None:
        self._workspace, self._inventory, self._home = workspace, inventory, home
        self._on_progress = on_progress
        self.store = IndexStore(home.folder_for("index", workspace.root))
        self.embeddings: Embeddings | None = None
        self.status = "listing the files"
        self.withheld: frozenset[str] = frozenset()  # the files that the rules keep out
        self.failure: Exception | None = None
        self.model_failure: str | None = None
        self._wakes = threading.Condition()
        self._asked: list[Round] = []
        self._is_stopping = False
        self._follower: Follower | None = None
        self._rules: object = None
        self._stale: dict[str, str | None] = {}  # by name: the stamp that it is to have
        self._typed: dict[str, str] = {}
        self._next_report = 0.0
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def has_model(self) -> bool:
        return model_files.is_installed(self._home)

    def ask(self, gate: Gate) -> Round:
        with self._wakes:
            self._asked.append(asked := Round(gate))
            self._wakes.notify()
        return asked

    def stop(self) -> None:
        with self._wakes:
            self._is_stopping = True
            self._wakes.notify()

    def close(self) -> None:
        self.stop()
        self._thread.join()
        if self._follower:
            self._inventory.unfollow(self._follower)
        self.store.close()

    def _work(self) -> None:
        rounds: list[Round] = []
        while not (self._is_stopping or self.failure):
            with self._wakes:
                self._wakes.wait_for(lambda: self._asked or self._is_stopping)
                if not rounds:
                    self._next_report = time.monotonic() + _QUIET_SECONDS
                rounds, self._asked = rounds + self._asked, []
            try:
                if rounds and not self._catch_up(rounds):
                    continue
            except Exception as error:
                if not isinstance(error, sqlite3.Error | OSError):
                    _logger.exception("Indexing failed")
                self.failure = error
            while rounds:
                rounds[-1].has_words.set()
                rounds.pop().is_over.set()
            self._on_progress(None)
        for each in rounds + self._asked:
            each.has_words.set()
            each.is_over.set()

    def _catch_up(self, rounds: list[Round]) -> bool:
        """False when a later query has cut in. Its files come before any more vectors."""
        gate = rounds[-1].gate
        self._find_stale(gate)
        if len(self._stale) > _BATCH:
            self._next_report = 0
        while self._stale:
            self._report(f"indexing: {plural(len(self._stale), 'file')} to go")
            batch = [self._stale.popitem() for _ in range(min(_BATCH, len(self._stale)))]
            self.store.put([(n, stamp, self._chunks(n) if stamp else []) for n, stamp in batch])
            if self._asked or self._is_stopping:
                return False
        for each in rounds:
            each.has_words.set()
        if not (embeddings := self._load_model()):
            return True
        embeddings.load()
        while left := self.store.count_unembedded():
            self._report(f"embedding: {plural(left, 'piece')} of code to go")
            if self._asked or self._is_stopping:
                return False
            embeddings.advance()
        embeddings.load()
        return True

    def _find_stale(self, gate: Gate) -> None:
        root, name_of = self._workspace.root, self._workspace.display
        unsaved = self._workspace.buffers.unsaved().items()
        typed = {name_of(p): f"unsaved:{hash(text)}" for p, text in unsaved if root in p.parents}
        self._follower = self._follower or self._inventory.follow()
        changed = self._inventory.changes(self._follower).keys() | {
            name for name, _ in typed.items() ^ self._typed.items()
        }
        self._typed, rules = typed, (gate.config, gate.grants, gate.settings.policy)
        if not changed and rules == self._rules:
            return
        files = self._inventory.files()
        withheld = set(self.withheld - changed if rules == self._rules else ())

        def wanted(name: str) -> str | None:
            stamp = files.get(name)
            if stamp and not gate.paths.may_find("codesearch", root / name, root):
                withheld.add(name)
                return None
            return stamp and typed.get(name, stamp)

        if rules != self._rules:
            self._rules, stored = rules, self.store.stamps()
            for name in files.keys() | stored.keys():
                if (stamp := wanted(name)) != stored.get(name):
                    self._stale[name] = stamp
        self._stale |= {name: wanted(name) for name in changed}
        self.withheld = frozenset(withheld)

    def _chunks(self, name: str) -> list[Chunk]:
        path = self._workspace.root / name
        with suppress(CreorError, OSError):
            if path.stat().st_size > MAX_FILE_BYTES or any(
                fnmatch(path.name, p) for p in _GENERATED
            ):
                return []
            text = content.text or "" if (content := self._workspace.read(path)) else ""
            if len(text) <= _MEAN_LINE_CHARS * (text.count("\n") + 1) or len(text) < 5_000:
                return list(chunks(name, text))
        return []

    def _load_model(self) -> "Embeddings | None":
        if not (self.embeddings or self.model_failure) and self.has_model:
            self._report("loading the embedding model")
            try:
                from creor.intel.search.embeddings import Embeddings

                self.embeddings = Embeddings(model_files.model_folder(self._home), self.store)
            except Exception as error:  # ONNX Runtime's and tokenizers' errors share no other base
                self.model_failure = describe_error(error)[:200]
        return self.embeddings

    def _report(self, status: str) -> None:
        self.status = status
        if time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + _QUIET_SECONDS
            self._on_progress(status)
