"""Guesses, from their imports, which files depend on a changed file.

A language server checks only the documents that are open, so a check has to open the files that a
change may have broken.
"""

import os
import re
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from creor.intel.impact import changed_headings, changed_names, dependent_names
from creor.intel.import_cache import ImportCache, digest_of
from creor.intel.problems import TextChange
from creor.util.bulk_reading import turn_to_read
from creor.workspace.files.paths import by_folder
from creor.workspace.index.inventory import Follower, Inventory

MAX_IMPORTERS = 50  # A server is shown at most this many importers at once.
_READ_BYTES = 2**16  # Imports are looked for in this much of a file.
_SEARCHED_BYTES = 2**20
_MAX_DEPENDENCY_STEPS = 2  # A changed type is followed through this many other definitions.

# Each pattern begins with a literal, which the regex engine can skip to. One combined pattern
# would be much slower.
_IMPORT_STATEMENT = re.compile(
    r"""\n[ \t]*+(?:from|import|(?:pub\S* )?(?:use|mod)|using|\#[ \t]*include|require\w*)\b
        (?:\\\r?\n|[^\n({]){0,2000}+(?:[({](?:\#.*|//.*|[^)}]){0,8000}+)?""",
    re.VERBOSE,
)
_QUOTED_IMPORTS = [
    re.compile(rf"""{word}(?<!\w{word})[ (]{{0,2}}["'][^"'\n]{{1,500}}""")
    for word in ("from", "require", "import")
]
# This finds `name::` in the reversed text, where the literal comes first.
_REVERSED_SCOPE = re.compile(r"::(\w{1,100}+)\b")
_IMPORT_FROM_DOTS = re.compile(r"""from[ \t]+["']?(\.{1,3})/?["' \t]""")
_INCLUDED_FILE = re.compile(r"""include[ \t]*["<](?:[^">\n]*/)?([^">/\n]+)""")
_EXPORT_OF_EVERYTHING = re.compile(r"import \*\s*(?:#|$)|export \* from", re.MULTILINE)
_WORD = re.compile(r"[\w-]+")

# A file with one of these stems is imported by the name of its folder.
_PACKAGE_INDEX_STEMS = ("__init__", "index", "mod", "lib", "init")
# In these languages, the files of one folder see each other without an import.
_FOLDER_SCOPED_SUFFIXES = (".go", ".java", ".kt", ".cs", ".swift")
_RUST_ROOT_FILES = ("lib.rs", "main.rs", "mod.rs")
# These files are included by their whole names, and pass on all that they include themselves.
_C_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")
# This is among the words of a file that exports all of another module. No real word is like it.
_EXPORTS_EVERYTHING = "*"


def module_name(file_name: str) -> str:
    """Return the word by which other files import this one."""
    path = PurePosixPath(file_name)
    stem = path.name.partition(".")[0]
    is_named_by_folder = stem in _PACKAGE_INDEX_STEMS or path.suffix == ".go"
    if is_named_by_folder and path.parent.name:
        return path.parent.name
    return stem


def is_import(line: str) -> bool:
    return bool(_find_imports(line))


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
        unsaved_words = {name: _imported_words(name, text) for name, text in unsaved.items()}
        with self._lock:
            self._update()
            direct = self._follow_imports(edits, unsaved_words, through_any_file=False)
            indirect = self._follow_imports(edits, unsaved_words, through_any_file=True) - direct
        users = self._mentioning_changed_names(
            edits, direct=direct, indirect=indirect, unsaved=unsaved
        )
        names = sorted(direct - edits.keys()) + sorted(users)
        if len(names) <= limit:
            return names
        return self._likeliest_first(names, edits)

    def _follow_imports(
        self,
        start: Collection[str],
        unsaved_words: Mapping[str, set[str]],
        *,
        through_any_file: bool,
    ) -> set[str]:
        found = set(start)
        pending = list(start)
        followed_keys: set[str] = set()
        while pending:
            keys = set(_words_that_import(pending.pop())) - followed_keys
            followed_keys |= keys
            importers = {name for key in keys for name in self._files_by_word.get(key, ())}
            importers |= {name for name, words in unsaved_words.items() if words & keys}
            for name in importers - found:
                if through_any_file or self._passes_on_its_imports(name):
                    pending.append(name)
            found |= importers
        return found

    def _passes_on_its_imports(self, name: str) -> bool:
        is_package_index = os.path.basename(name).partition(".")[0] in _PACKAGE_INDEX_STEMS
        exports_everything = _EXPORTS_EVERYTHING in self._words_by_file.get(name, ())
        return is_package_index or exports_everything or name.endswith(_C_SUFFIXES)

    def _mentioning_changed_names(
        self,
        edits: Mapping[str, TextChange],
        *,
        direct: set[str],
        indirect: set[str],
        unsaved: Mapping[str, str],
    ) -> set[str]:
        """Return the `indirect` files that mention a changed name, or one that depends on it."""
        if not indirect:
            return set()
        names = {name for edit in edits.values() for name in changed_names(edit)}
        if not names:
            return set()
        texts = {file: self._read_start(file, _SEARCHED_BYTES) for file in direct | indirect}
        texts |= {file: text for file, text in unsaved.items() if file in texts}
        texts |= {file: edit.after or "" for file, edit in edits.items()}

        users: set[str] = set()
        known_names = set(names)
        for steps_left in range(_MAX_DEPENDENCY_STEPS, -1, -1):
            mention = re.compile(rf"\b(?:{'|'.join(names)})\b")
            mentioning = {
                file: text
                for file, text in texts.items()
                # Most files fail the plain search, which is much faster than the pattern.
                if any(name in text for name in names) and mention.search(text)
            }
            users |= indirect & mentioning.keys()
            if not steps_left or users == indirect:
                break
            names = set()
            for file, text in mentioning.items():
                names |= dependent_names(file, text, mention) - known_names
            if not names:
                break
            known_names |= names
        return users

    def load(self) -> None:
        """Bring the map up to date, so that the first check need not wait for that."""
        with self._lock:
            self._update()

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
        return list(_imported_words(name, self._read_start(name)))

    def _set_words(self, name: str, new_words: Collection[str]) -> None:
        for word in self._words_by_file.pop(name, ()):
            self._files_by_word[word].discard(name)
        words = tuple(map(sys.intern, new_words))
        if words:
            self._words_by_file[name] = words
        for word in words:
            self._files_by_word[word].add(name)

    def _read_start(self, name: str, size: int = _READ_BYTES) -> str:
        with suppress(OSError), open(f"{self._root}/{name}", "rb", buffering=0) as file:
            return file.read(size).decode("utf-8-sig", "replace")
        return ""

    def _likeliest_first(self, names: list[str], edits: Mapping[str, TextChange]) -> list[str]:
        """Sort files by the words that they share with the edits. A rare word counts for more."""
        touched = {word for edit in edits.values() for word in _touched_words(edit)}
        shared_words = {
            name: touched.intersection(re.findall(r"\w+", self._read_start(name))) for name in names
        }
        file_counts = Counter(word for words in shared_words.values() for word in words)

        def score(name: str) -> float:
            return sum(1 / file_counts[word] for word in shared_words[name])

        return sorted(names, key=score, reverse=True)


def _find_imports(text: str) -> list[str]:
    imports: list[str] = _IMPORT_STATEMENT.findall(f"\n{text}")
    for pattern in _QUOTED_IMPORTS:
        imports += pattern.findall(text)
    if "::" in text:
        imports += [name[::-1] for name in _REVERSED_SCOPE.findall(text[::-1])]
    return imports


def _folder_key(file_name: str) -> str:
    """Return a word for the file's folder. Its slash keeps it apart from every real word."""
    return f"{os.path.dirname(file_name)}/"


def _words_that_import(file_name: str) -> Iterator[str]:
    """Yield the words by which another file may import this one."""
    if file_name.endswith(_C_SUFFIXES):
        yield os.path.basename(file_name)
        return
    yield module_name(file_name)
    if file_name.endswith(_FOLDER_SCOPED_SUFFIXES):
        yield _folder_key(file_name)
    if os.path.basename(file_name) in _RUST_ROOT_FILES:
        yield from ("crate", "super")


def _imported_words(file_name: str, text: str) -> set[str]:
    """Return the words in a file's imports, and the folders that it imports without naming."""
    if file_name.endswith(_C_SUFFIXES):
        return set(_INCLUDED_FILE.findall(text))
    words = set(_WORD.findall("\n".join(_find_imports(text))))
    may_export_everything = "import *" in text or "export *" in text
    if may_export_everything and _EXPORT_OF_EVERYTHING.search(text):
        words.add(_EXPORTS_EVERYTHING)
    folders = file_name.split("/")[:-1]
    for dots in _IMPORT_FROM_DOTS.findall(text):
        # One dot stands for the file's own folder, and two for the folder above it.
        if len(dots) <= len(folders):
            words.add(folders[-len(dots)])
    if file_name.endswith(_FOLDER_SCOPED_SUFFIXES):
        words.add(_folder_key(file_name))
    return words


def _touched_words(edit: TextChange) -> Iterator[str]:
    """Yield the words of the old lines that changed, and of the headings of their blocks."""
    for headings in changed_headings(edit):
        yield from re.findall(r"\w+", " ".join(headings))
