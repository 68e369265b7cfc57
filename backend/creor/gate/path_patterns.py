"""Path patterns in the syntax of .gitignore, for permission rules and for ignore files."""

# wcmatch translates the wildcards. pathspec (checked at 1.1.1) cannot take its place without
# changing which paths match:
# - It has no option to ignore letter case, which `deny` and `ask` rules need.
# - Its pattern for a folder also matches everything below the folder. The tree walker has to know
#   whether a pattern names the entry itself, because the last rule that does decides.
# - It misreads character classes such as `[[:digit:]]`, and raises errors on `[z-a]` and on a
#   trailing backslash, where a bad line in an ignore file should merely match nothing.
# - It drops a pattern that starts with `#` or has an unclosed `[`, which would disable a `deny`.

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

_MATCHES_NOTHING = "(?!)"


@dataclass(frozen=True)
class PathPattern:
    """A compiled pattern.

    A pattern with a `/` before its end is anchored, which means that it is matched against the
    whole path. Any other pattern matches a name at any depth.
    """

    regex: re.Pattern[str]
    anchored: bool
    folders_only: bool

    def matches(self, path: str, *, is_folder: bool) -> bool:
        """Return whether the pattern names this very entry, rather than a folder above it."""
        if self.folders_only and not is_folder:
            return False
        subject = path if self.anchored else path.rpartition("/")[2]
        return bool(self.regex.match(subject))


@cache
def path_pattern(text: str, *, ignore_case: bool = False) -> PathPattern:
    from wcmatch import glob  # This import is slow, and many runs match no pattern.

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
    if ignore_case:
        flags |= glob.IGNORECASE
    expressions, _ = glob.translate(text.strip("/"), flags=flags)
    return PathPattern(
        regex=re.compile("|".join(expressions) or _MATCHES_NOTHING),
        anchored="/" in text.rstrip("/"),
        folders_only=text.endswith("/"),
    )


def any_of(patterns: Iterable[PathPattern]) -> Callable[[str], bool]:
    """Return a quick test of whether any pattern may name an entry. Most entries match none."""
    name_expressions = [_MATCHES_NOTHING]
    path_expressions = [_MATCHES_NOTHING]
    for pattern in patterns:
        if pattern.anchored:
            path_expressions.append(pattern.regex.pattern)
        else:
            name_expressions.append(pattern.regex.pattern)
    match_name = re.compile("|".join(name_expressions)).match
    match_path = re.compile("|".join(path_expressions)).match

    def may_match(path: str) -> bool:
        return bool(match_name(path.rpartition("/")[2]) or match_path(path))

    return may_match
