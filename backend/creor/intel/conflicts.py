"""Finds the conflicts that a merge has left in a text.

A parser sees an error in every marker, and more in the code around it. So a conflict is reported as
one problem, and a parser is shown only its first side.
"""

import re

from creor.intel.problems import quoted
from creor.protocol.checks import Problem

_CONFLICT = re.compile(
    r"""^(?P<opening><{7}(?:[ ][^\n]*)?\r?\n)
        (?P<first_side>(?:(?![<|=]{7}\s)[^\n]*\n)*+)
        (?P<rest>[|=]{7}\s(?:(?![<>]{7}(?:\s|\Z))[^\n]*\n)*+>{7}[^\n]*)""",
    re.MULTILINE | re.VERBOSE,
)


def conflict_in(name: str, text: str | None) -> Problem | None:
    """Return one problem for all the conflicts in a file, or None if it has none."""
    if not text or "<<<<<<<" not in text:
        return None
    conflicts = list(_CONFLICT.finditer(text))
    if not conflicts:
        return None
    message = "A merge conflict is not resolved."
    if len(conflicts) > 1:
        message = f"{len(conflicts)} merge conflicts are not resolved. This is the first."
    return Problem(
        path=name,
        line=text.count("\n", 0, conflicts[0].start()) + 1,
        column=1,
        severity="error",
        message=message,
        source_line=quoted(conflicts[0]["opening"]),
    )


def with_first_sides(text: str | None) -> str | None:
    """Blank out all of each conflict but its first side. Every line keeps its number."""
    if not text or "<<<<<<<" not in text:
        return text

    def first_side(conflict: re.Match[str]) -> str:
        return "\n" + conflict["first_side"] + "\n" * conflict["rest"].count("\n")

    return _CONFLICT.sub(first_side, text)
