"""What is wrong in a creor.json, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from creor.config.outline import Where


@dataclass(frozen=True)
class Fault:
    where: Where
    message: str
    on_key: bool = False


class Faults(ValueError):
    """Raised in a validator, with places counted from the value that it checks."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = faults


def unknown(word: object, kind: str, known: Iterable[str]) -> str:
    names = list(known)
    near = get_close_matches(str(word).lower(), names, n=1, cutoff=0.6)
    advice = f"did you mean `{near[0]}`?" if near else f"use one of {', '.join(names)}."
    return f"`{str(word)[:60]}` is no {kind}: {advice}"
