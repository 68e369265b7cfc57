"""Ranks file names by a few typed letters, as an editor's quick-open does."""

import re
from collections.abc import Collection

_SEPARATORS = "/_-. "
_LETTERS_FOR_A_TYPO = 4


def best_matches(query: str, names: Collection[str]) -> list[str]:
    """Names that hold each word's letters in order or, if none does, those a typo away."""
    words = query.lower().replace("\\", "/").split()
    # Each gap excludes the next letter, so a miss takes one pass.
    patterns = [
        re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, word))).match for word in words
    ]
    found = list(names)
    for matches in patterns:
        found = [name for name in found if matches(name.lower())]
    if found or not words:
        return sorted(found, key=lambda n: (sum(_cost(word, n) for word in words), len(n), n))

    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    stems = {name: name.rpartition("/")[2].partition(".")[0].lower() for name in names}
    stem = "".join(words).rpartition("/")[2].partition(".")[0]
    typos = min(len(stem) // _LETTERS_FOR_A_TYPO, 2)
    near = process.extract(stem, stems, scorer=OSA.distance, score_cutoff=typos, limit=None)
    return [name for _, _, name in near]


def _cost(word: str, name: str) -> int:
    """Lowest for the file's own name, whole; then for few jumps, to the starts of words."""
    lower = name.lower()
    own = lower.rfind("/") + 1
    if word in (lower[own:], lower[own:].partition(".")[0]):
        return 0
    if (at := lower.rfind(word)) >= 0:
        return 1 + (not _starts_word(name, at)) + 2 * (at + len(word) <= own)
    in_own = _jumps(word, name, lower, own)
    return 4 + (in_own if in_own is not None else 4 + (_jumps(word, name, lower, 0) or 0))


def _jumps(word: str, name: str, lower: str, position: int) -> int | None:
    cost = 0
    for letter in word:
        if (at := lower.find(letter, position)) < 0:
            return None
        cost += (at > position) * (1 if _starts_word(name, at) else 2)
        position = at + 1
    return cost


def _starts_word(name: str, at: int) -> bool:
    before, letter = name[max(at - 1, 0) : at], name[at : at + 1]
    return before in _SEPARATORS or (letter.isupper() and before.islower())
