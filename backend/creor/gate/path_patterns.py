"""Path patterns, as in .gitignore."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class PathPattern:
    """One with a `/` before its end is anchored; any other matches a name at any depth."""

    regex: re.Pattern[str]
    anchored: bool
    folders_only: bool

    def matches(self, path: str, *, is_folder: bool) -> bool:
        """Whether it names this very entry, rather than a folder above it."""
        subject = path if self.anchored else path.rpartition("/")[2]
        return (is_folder or not self.folders_only) and bool(self.regex.match(subject))


@cache
def path_pattern(text: str, *, ignore_case: bool = False) -> PathPattern:
    from wcmatch import glob

    body = text.rstrip("/")
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | glob.IGNORECASE * ignore_case
    expressions, _ = glob.translate(body.lstrip("/"), flags=flags)
    return PathPattern(re.compile("|".join(expressions) or "(?!)"), "/" in body, text != body)


def any_of(patterns: Iterable[PathPattern]) -> Callable[[str], bool]:
    """A quick test of whether any pattern may name an entry. Most entries match none."""
    sides: dict[bool, list[str]] = {False: ["(?!)"], True: ["(?!)"]}
    for pattern in patterns:
        sides[pattern.anchored].append(pattern.regex.pattern)
    by_name, by_path = (re.compile("|".join(side)).match for side in sides.values())
    return lambda path: bool(by_name(path.rpartition("/")[2]) or by_path(path))
