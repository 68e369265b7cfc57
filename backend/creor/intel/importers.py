"""Guesses, from their imports, which files depend on a changed file.

A language server checks only the documents that are open, so a check has to open the files that a
change may have broken.
"""

import posixpath
import sys
import threading
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from creor.intel.impact import changed_names, touched_words
from creor.intel.import_cache import ImportCache, digest_of
from creor.intel.import_words import (
    EXPORTS_EVERYTHING,
    always_passes_on_its_imports,
    go_module_words,
    imported_words,
    module_name,
    words_that_import,
)
from creor.intel.mentions import TextReader, files_that_depend_on, likeliest_first, mentions_in
from creor.intel.problems import TextChange
from creor.util.bulk_reading import turn_to_read
from creor.workspace.files.paths import by_folder
from creor.workspace.index.inventory import Follower, Inventory

MAX_IMPORTERS = 50  # A server is shown at most this many importers at once.
_BYTES_WITH_IMPORTS = 2**16  # Imports are looked for in this much of a file.
_SEARCHED_BYTES = 2**20  # Changed names are looked for in this much.
_MAX_REMEMBERED_CHARS = 2**24  # Up to this much text is kept from one pass over files to the next.


class ImporterIndex:
    """Maps each imported word to the files of one language that import it.

    Its methods block, so call them from a worker thread.
    """

    def __init__(
        self, root: Path, inventory: Inventory, suffixes: Collection[str], cache: Path | None = None
    ) -> None:
        self._cache = cache
        self._root = root
        self._inventory = inventory
        self._suffixes = tuple(suffixes)
        self._lock = threading.Lock()
        self._follower: Follower | None = None
        self._words_by_file: dict[str, tuple[str, ...]] = {}
        self._files_by_word: defaultdict[str, set[str]] = defaultdict(set)

    def importers_of(
        self, edits: Mapping[str, TextChange], unsaved: Mapping[str, str], limit: int
    ) -> list[str]:
        """Return the files that an edit may affect.

        Those import an edited file, directly or through files that pass on their imports. Or they
        import it through other files, and mention a name whose type may have changed. If there
        are more than `limit`, those that are likeliest to be affected come first.
        """
        names = {name for edit in edits.values() for name in changed_names(edit)}
        unsaved_words = self._words_in_each(unsaved)
        indirect: set[str] = set()
        with self._lock:
            self._update()
            direct = self._follow_imports(edits, unsaved_words, through_any_file=False)
            importers = sorted(direct - edits.keys())
            if names and importers:
                reachable = self._follow_imports(edits, unsaved_words, through_any_file=True)
                indirect = reachable - direct

        new_texts = {file: edit.after or "" for file, edit in edits.items()}
        read = self._reader({**unsaved, **new_texts})
        users = files_that_depend_on(names, candidates=indirect, through=direct, read=read)
        importers += sorted(users)
        if len(importers) <= limit:
            return importers
        touched = {word for edit in edits.values() for word in touched_words(edit)}
        return likeliest_first(importers, touched, read)

    def importers_that_mentioned(
        self, names: set[str], edits: Mapping[str, TextChange], unsaved: Mapping[str, str]
    ) -> list[str]:
        """Return the edited files and their importers that had one of `names` before the edits."""
        if not names:
            return []
        unsaved_words = self._words_in_each(unsaved)
        with self._lock:
            self._update()
            files = self._follow_imports(edits, unsaved_words, through_any_file=False)
        old_texts = {file: edit.before or "" for file, edit in edits.items()}
        read = self._reader({**unsaved, **old_texts})
        return sorted(mentions_in(files, names, read))

    def load(self) -> None:
        """Bring the map up to date, so that the first check need not wait for that."""
        with self._lock:
            self._update()

    def _follow_imports(
        self,
        start: Collection[str],
        unsaved_words: Mapping[str, set[str]],
        *,
        through_any_file: bool,
    ) -> set[str]:
        """Return the files in `start`, and all that import them. The caller holds the lock."""
        found = set(start)
        # Each item is a module's name, and the words by which files may import that module.
        pending = [(module_name(name), self._words_that_import(name)) for name in start]
        followed_words: set[str] = set()
        while pending:
            module, words = pending.pop()
            words -= followed_words
            followed_words |= words
            importers = {name for word in words for name in self._files_by_word.get(word, ())}
            importers |= {name for name in unsaved_words if unsaved_words[name] & words}
            for name in importers - found:
                if through_any_file or self._passes_on_its_imports(name):
                    pending.append((module_name(name), self._words_that_import(name)))
                else:
                    # In Python, a module can be imported from any file that imports it.
                    pending.append((module, {f"{module_name(name)}.{module}"}))
            found |= importers
        return found

    def _words_that_import(self, name: str) -> set[str]:
        words = set(words_that_import(self._with_root(name)))
        if "/" not in name:
            words.add(module_name(name))  # The workspace's folder may have any name.
        module_file = posixpath.join(posixpath.dirname(name), "go.mod")
        if name.endswith(".go") and (self._root / module_file).is_file():
            words.update(go_module_words(self._read_start(module_file, _BYTES_WITH_IMPORTS)))
        return words

    def _passes_on_its_imports(self, name: str) -> bool:
        exports_everything = EXPORTS_EVERYTHING in self._words_by_file.get(name, ())
        return exports_everything or always_passes_on_its_imports(name)

    def _update(self) -> None:
        if self._follower is None:
            self._follower = self._inventory.follow()
            self._index_all_files()
        for name in self._inventory.changes(self._follower):
            if name.lower().endswith(self._suffixes):
                self._index_file(name)

    def _index_all_files(self) -> None:
        """Read only the folders that have changed since the last run."""
        files = self._inventory.files()
        cache = ImportCache(self._cache)
        source_files = (name for name in files if name.lower().endswith(self._suffixes))
        changed_folders = []
        for folder, last_names in by_folder(source_files).items():
            prefix = f"{folder}/" if folder else ""
            names = [prefix + last for last in last_names]
            digest = digest_of(names, files)
            words_by_file = cache.get(folder, digest)
            if words_by_file is None:
                changed_folders.append((folder, digest, names))
            else:
                self._add_words(words_by_file)
        with turn_to_read(sum(len(names) for _, _, names in changed_folders)):
            for folder, digest, names in changed_folders:
                words_by_file = {name: self._read_words(name) for name in names}
                cache.put(folder, digest, words_by_file)
                self._add_words(words_by_file)
        cache.save()

    def _add_words(self, words_by_file: Mapping[str, list[str]]) -> None:
        for name, words in words_by_file.items():
            self._set_words(name, words)

    def _index_file(self, name: str) -> None:
        self._set_words(name, self._read_words(name))

    def _read_words(self, name: str) -> list[str]:
        return list(self._words_in(name, self._read_start(name, _BYTES_WITH_IMPORTS)))

    def _words_in(self, name: str, text: str) -> set[str]:
        return imported_words(self._with_root(name), text)

    def _words_in_each(self, texts: Mapping[str, str]) -> dict[str, set[str]]:
        return {name: self._words_in(name, text) for name, text in texts.items()}

    def _with_root(self, name: str) -> str:
        """The workspace may be a package itself, which its files import by its folder's name."""
        return f"{self._root.name}/{name}"

    def _set_words(self, name: str, new_words: Collection[str]) -> None:
        for word in self._words_by_file.pop(name, ()):
            self._files_by_word[word].discard(name)
        words = tuple(map(sys.intern, new_words))
        if words:
            self._words_by_file[name] = words
        for word in words:
            self._files_by_word[word].add(name)

    def _reader(self, texts: Mapping[str, str]) -> TextReader:
        """Return a reader that takes a file from `texts`, or else from the disk."""
        known_texts = dict(texts)
        room = _MAX_REMEMBERED_CHARS

        def read(name: str) -> str:
            nonlocal room
            if name in known_texts:
                return known_texts[name]
            text = self._read_start(name, _SEARCHED_BYTES)
            if len(text) <= room:
                known_texts[name] = text
                room -= len(text)
            return text

        return read

    def _read_start(self, name: str, size: int) -> str:
        with suppress(OSError), open(f"{self._root}/{name}", "rb", buffering=0) as file:
            return file.read(size).decode("utf-8-sig", "replace")
        return ""
