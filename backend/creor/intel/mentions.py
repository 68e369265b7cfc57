"""Finds, among the files that import a changed one, those that mention what has changed.

Each function takes a reader rather than the texts, which can be those of the whole project.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Set

from creor.intel.impact import dependent_names

TextReader = Callable[[str], str]  # This returns the text of the file with a given name.

_MAX_DEPENDENCY_STEPS = 2  # A changed type is followed through this many other definitions.
# For more words than this, it is quicker to split a text into words than to search for each.
_MAX_WORDS_TO_SEARCH = 40
_WORD = re.compile(r"\w+")


def mentions_in(files: Collection[str], words: Set[str], read: TextReader) -> dict[str, set[str]]:
    """Map each file that has any of `words`, as whole words, to those that it has."""
    if not words:
        return {}
    find_words = _word_finder(words)
    found = {file: find_words(read(file)) for file in files}
    return {file: its_words for file, its_words in found.items() if its_words}


def files_that_depend_on(
    names: Set[str], *, candidates: Set[str], through: Set[str], read: TextReader
) -> set[str]:
    """Return the candidates that mention one of `names`, or a name that takes its type from one.

    Such a name may be defined in a candidate, or in one of the files in `through`.
    """
    if not candidates:
        return set()
    dependents: set[str] = set()
    known_names = set(names)
    for steps_left in range(_MAX_DEPENDENCY_STEPS, -1, -1):
        mentioned = mentions_in(candidates | through, names, read)
        dependents.update(candidates & mentioned.keys())
        if not steps_left or dependents == candidates:
            break
        names = set()
        for file, its_names in mentioned.items():
            names |= dependent_names(file, read(file), its_names) - known_names
        known_names |= names
    return dependents


def likeliest_first(files: list[str], touched_words: Set[str], read: TextReader) -> list[str]:
    """Sort files by the words that they share with an edit. A rare word counts for more."""
    shared_words = mentions_in(files, touched_words, read)
    file_counts = Counter(word for words in shared_words.values() for word in words)

    def score(file: str) -> float:
        return sum(1 / file_counts[word] for word in sorted(shared_words.get(file, ())))

    return sorted(files, key=score, reverse=True)


def _word_finder(words: Set[str]) -> Callable[[str], set[str]]:
    if len(words) > _MAX_WORDS_TO_SEARCH:
        return lambda text: set(_WORD.findall(text)).intersection(words)
    # In each pattern the literal comes first, because the regex engine can skip to it.
    patterns = {word: re.compile(rf"{word}(?<!\w{word})\b") for word in words}

    def find_words(text: str) -> set[str]:
        # Most texts fail the plain search, which is quicker still.
        present = [word for word in words if word in text]
        return {word for word in present if patterns[word].search(text)}

    return find_words
