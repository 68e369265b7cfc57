"""The mistakes that validators find in a creor.json, each with the key or value that it is in."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from creor.config.outline import KeyPath


@dataclass(frozen=True)
class Fault:
    key_path: KeyPath
    message: str
    on_key: bool = False  # The mistake is in the key, rather than in its value.


class FaultsError(ValueError):
    """Reports several faults from one validator. Their paths start at the value that it checks."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = faults


def unknown(word: object, kind: str, known: Iterable[str]) -> str:
    """Return the message for an unknown word. It suggests the closest known word, or lists all."""
    names = list(known)
    problem = f'Unknown {kind} "{str(word)[:60]}".'
    closest = get_close_matches(str(word).lower(), names, n=1, cutoff=0.6)
    if closest:
        return f'{problem} Did you mean "{closest[0]}"?'
    return f"{problem} Use one of {', '.join(names)}."


def repeated_key(key: str | int) -> str:
    """Return the message for a key that occurs twice in one object."""
    return f"`{key}` is given twice. Keep only one of the entries."
