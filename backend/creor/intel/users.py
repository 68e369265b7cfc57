"""Guesses, from their imports, which files use a changed one. Servers check only what is open."""

import os
import re
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from creor.intel.problems import TextChange
from creor.workspace.files.lines import changed_spans, split_lines
from creor.workspace.index.inventory import Follower, Inventory

_READ_BYTES = 2**16
# Patterns that each begin with a literal, which the engine skips to. A single one would crawl.
_STATEMENT = re.compile(
    r"""\n[ \t]*+(?:from|import|(?:pub\S* )?(?:use|mod)|using|\#[ \t]*include|require\w*)\b
        (?:\\\r?\n|[^\n({]){0,2000}+(?:[({](?:\#.*|//.*|[^)}]){0,8000}+)?""",
    re.VERBOSE,
)
_CALLS = [
    re.compile(rf"""{word}(?<!\w{word})[ (]{{0,2}}["'][^"'\n]{{1,500}}""")
    for word in ("from", "require", "import")
]
_REVERSED_SCOPE = re.compile(r"::(\w{1,100}+)\b")
_OWN_FOLDER = re.compile(r"""from[ \t]+["']?(\.{1,3})/?["' \t]""")
_WORD = re.compile(r"[\w-]+")
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod", "lib", "init")
_SHARES_ITS_FOLDER = (".go", ".java", ".kt", ".cs", ".swift")
_CRATE = ("crate", "super")


def module_name(name: str) -> str:
    """The word by which other files import this one."""
    path = PurePosixPath(name)
    stem = path.name.partition(".")[0]
    is_folder = stem in _STANDS_FOR_ITS_FOLDER or path.suffix == ".go"
    return (path.parent.name or stem) if is_folder else stem


def is_import(line: str) -> bool:
    return bool(_imports(line))


def _imports(text: str) -> list[str]:
    found = _STATEMENT.findall(f"\n{text}") + [
        each for call in _CALLS for each in call.findall(text)
    ]
    return found + [name[::-1] for name in _REVERSED_SCOPE.findall(text[::-1] * ("::" in text))]


class Users:
    """For the files of one language. Its methods block."""

    def __init__(self, root: Path, inventory: Inventory, suffixes: Collection[str]) -> None:
        self._root, self._inventory, self._suffixes = root, inventory, tuple(suffixes)
        self._lock = threading.Lock()
        self._follower: Follower | None = None
        self._words: dict[str, tuple[str, ...]] = {}
        self._importers: defaultdict[str, set[str]] = defaultdict(set)

    def of(
        self, edits: Mapping[str, TextChange], unsaved: Mapping[str, str], limit: int
    ) -> list[str]:
        """Direct users, and those through a package's index. Past `limit`, the likeliest first."""
        with self._lock:
            self._catch_up()
            typed = {name: self._imported(name, text) for name, text in unsaved.items()}
            found, sources = set(edits), list(edits)
            while sources:
                keys = set(self._keys(sources.pop()))
                users = {name for key in keys for name in self._importers.get(key, ())}
                users |= {name for name, words in typed.items() if words & keys}
                sources += [n for n in users - found if Path(n).stem in _STANDS_FOR_ITS_FOLDER]
                found |= users
        names = sorted(found - edits.keys())
        return names if len(names) <= limit else self._ranked(names, edits)

    def _keys(self, name: str) -> Iterator[str]:
        yield module_name(name)
        if name.endswith(_SHARES_ITS_FOLDER):
            yield f"{os.path.dirname(name)}/"
        if os.path.basename(name) in ("lib.rs", "main.rs", "mod.rs"):
            yield from _CRATE

    def _imported(self, name: str, text: str) -> set[str]:
        words, above = set(_WORD.findall("\n".join(_imports(text)))), name.split("/")[-2::-1]
        words.update(*(above[len(dots) - 1 : len(dots)] for dots in _OWN_FOLDER.findall(text)))
        return words | {f"{os.path.dirname(name)}/"} if name.endswith(_SHARES_ITS_FOLDER) else words

    def _catch_up(self) -> None:
        if self._follower is None:
            self._follower = self._inventory.follow()
            names: Collection[str] = self._inventory.files()
        else:
            names = self._inventory.changes(self._follower)
        for name in names:
            if name.lower().endswith(self._suffixes):
                for word in self._words.pop(name, ()):
                    self._importers[word].discard(name)
                if words := self._imported(name, self._start_of(name)):
                    self._words[name] = tuple(map(sys.intern, words))
                    for word in self._words[name]:
                        self._importers[word].add(name)

    def _start_of(self, name: str) -> str:
        with suppress(OSError), open(os.path.join(self._root, name), "rb", buffering=0) as file:
            return file.read(_READ_BYTES).decode("utf-8-sig", "replace")
        return ""

    def _ranked(self, names: list[str], edits: Mapping[str, TextChange]) -> list[str]:
        """By how many of the rarer words at the changes they hold."""
        touched = {word for edit in edits.values() for word in _touched_words(edit)}
        held = {n: touched.intersection(re.findall(r"\w+", self._start_of(n))) for n in names}
        counts = Counter(word for words in held.values() for word in words)
        return sorted(names, key=lambda name: -sum(1 / counts[word] for word in held[name]))


def _touched_words(edit: TextChange) -> Iterator[str]:
    """Those of the old lines that changed, and of the headings of the blocks around them."""
    old = split_lines(edit.before or "")
    changed = {
        index
        for span in changed_spans(old, split_lines(edit.after or ""))
        for index in range(span.old_start - (span.old_start == span.old_end), span.old_end)
    }
    around: list[tuple[int, str]] = []
    for index, line in enumerate(old):
        if line.strip() and line.lstrip()[0] not in ")]{":
            depth = len(line) - len(line.lstrip())
            around = [*(each for each in around if each[0] < depth), (depth, line)]
        if index in changed:
            yield from re.findall(r"\w+", " ".join(text for _, text in around))
