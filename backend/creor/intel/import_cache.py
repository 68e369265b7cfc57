"""Keeps the words that each file imports from one run to the next, by folder.

It is only a cache: a file that is missing, damaged or cannot be written costs time and no more.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from creor.util.ids import new_id

_MIN_FILES_TO_SAVE = 200  # Fewer are read again as quickly as the cache is written.

WordsByFile = dict[str, list[str]]


def digest_of(names: list[str], signatures: Mapping[str, str]) -> str:
    """Return a text that changes when any of the files does."""
    text = "\0".join([f"{name}\0{signatures[name]}" for name in sorted(names)])
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]


class ImportCache:
    """Serves one pass over the folders. Its methods block."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._stored: dict[str, tuple[str, WordsByFile]] = {}
        self._current: dict[str, tuple[str, WordsByFile]] = {}
        self._read_count = 0
        if file:
            with suppress(OSError, ValueError, TypeError, AttributeError):
                loaded = json.loads(file.read_bytes()).items()
                self._stored = {folder: (digest, dict(words)) for folder, (digest, words) in loaded}

    def get(self, folder: str, digest: str) -> WordsByFile | None:
        """Return the folder's files that import anything, or None if the folder has changed."""
        stored_digest, words_by_file = self._stored.get(folder, ("", {}))
        if stored_digest != digest:
            return None
        self._current[folder] = (digest, words_by_file)
        return words_by_file

    def put(self, folder: str, digest: str, words_by_file: WordsByFile) -> None:
        self._read_count += len(words_by_file)
        importing = {name: words for name, words in words_by_file.items() if words}
        self._current[folder] = (digest, importing)

    def save(self) -> None:
        if self._file is None or self._read_count < _MIN_FILES_TO_SAVE:
            return
        temporary = self._file.with_name(new_id())
        with suppress(OSError):
            self._file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            try:
                temporary.write_text(json.dumps(self._current))
                temporary.replace(self._file)
            finally:
                temporary.unlink(missing_ok=True)
