"""Ranks file names by a few typed letters, as an editor's quick-open does."""

import re
from collections.abc import Collection

_SEPARATORS = "/_-. "
_LETTERS_FOR_A_TYPO = 4


def best_matches(query: str, names: Collection[str]) -> list[str]:
    """Return the names that hold each word's letters in order, or else those a typo away."""
    words = query.lower().replace("\\", "/").split()
    found = list(names)
    for word in words:
        # Each gap excludes the next letter, so a miss takes one pass.
        pattern = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, word)))
        found = [name for name in found if pattern.match(name.lower())]
    if words and not found:
        return _a_typo_away(words, names)

    def rank(name: str) -> tuple[int, int, str]:
        return sum(_cost(word, name) for word in words), len(name), name

    return sorted(found, key=rank)


def _a_typo_away(words: list[str], names: Collection[str]) -> list[str]:
    # This import is costly, and most queries do not need it.
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    stems = {name: name.rpartition("/")[2].partition(".")[0].lower() for name in names}
    stem = "".join(words).rpartition("/")[2].partition(".")[0]
    typos = min(len(stem) // _LETTERS_FOR_A_TYPO, 2)
    near = process.extract(stem, stems, scorer=OSA.distance, score_cutoff=typos, limit=None)
    return [name for _, _, name in near]


def _cost(word: str, name: str) -> int:
    """The file's whole name costs least, then an unbroken part, then letters with few jumps."""
    lower = name.lower()
    if not word.endswith("/"):
        lower = lower.removesuffix("/")  # A folder's name ranks as a file's does.
    file_start = lower.rfind("/") + 1
    file_name = lower[file_start:]
    if word in (file_name, file_name.partition(".")[0]):
        return 0
    position = lower.rfind(word)
    if position >= 0:
        cost = 1 if _starts_word(name, position) else 2
        is_in_folder = position + len(word) <= file_start
        return cost + 2 if is_in_folder else cost
    jumps_in_file_name = _jumps(word, name, lower, file_start)
    if jumps_in_file_name is not None:
        return 4 + jumps_in_file_name
    return 8 + (_jumps(word, name, lower, 0) or 0)


def _jumps(word: str, name: str, lower: str, position: int) -> int | None:
    """Return what it costs to find the word's letters in order, or None if they are not there."""
    cost = 0
    for letter in word:
        found_at = lower.find(letter, position)
        if found_at < 0:
            return None
        if found_at > position:
            cost += 1 if _starts_word(name, found_at) else 2
        position = found_at + 1
    return cost


def _starts_word(name: str, at: int) -> bool:
    before = name[max(at - 1, 0) : at]
    letter = name[at : at + 1]
    return before in _SEPARATORS or (letter.isupper() and before.islower())
