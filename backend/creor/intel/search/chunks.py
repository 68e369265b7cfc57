"""Cuts a file at its definitions, and its identifiers into words."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from creor.workspace.files.lines import split_lines

MAX_LINES = 80
_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract"
    r"|async|override|unsafe|extern|inline|virtual|declare|sealed|data|open|suspend|local) +){0,5}"
)
_NOT_A_NAME = r"(?!(?:if|else|for|while|switch|catch|return|with|match|using|new|await)\b)"
_DEFINITION = re.compile(
    rf"""[ \t]{{0,8}}{_MODIFIERS.replace(" ", "[ ]")}
    (?: (?:def|defp|class|function\*?|func|fun|fn|struct|enum|trait|interface|type|module|impl)
        [ ](?:\([^)]*\)[ ])?(\w+)
      | (?:const|let|var)[ ](\w+)[^=]*=[ ](?:async[ ])?(?:function|\([^)]*\)[^=]*=>|\w+[ ]=>)
      | {_NOT_A_NAME}(?:[\w:<>\[\],*&]+[ ]){{0,4}}[*&]?([\w:]+)\([^;=]*\)[^;=()]*\{{\s*$
    )""",
    re.VERBOSE,
)
_HEADING = re.compile(r"#{1,4} +(.+)")
_LEADS_IN = ("@", "#", "//", "/*", "*", "--")  # decorators and comments
_LONG_QUOTE = re.compile("\"{3}|'{3}|`")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_IDENTIFIER = re.compile(r"\w+")


class Chunk(NamedTuple):
    first_line: int  # from 1
    last_line: int
    name: str
    text: str


def words(text: str) -> list[str]:
    """`retryWithBackoff` and `retry_with_backoff` give the same three."""
    return [
        word.lower()
        for identifier in _IDENTIFIER.findall(text)
        for word in (_WORD.findall(identifier) if identifier.isascii() else _split(identifier))
        if word
    ]


def _split(identifier: str) -> list[str]:
    """For letters whose case a pattern cannot tell."""
    pairs = pairwise(f"_{identifier}")
    return "".join("_" * (a.islower() and b.isupper()) + b for a, b in pairs).split("_")


def chunks(name: str, text: str) -> Iterator[Chunk]:
    lines = split_lines(text)
    starts = {0: "", **dict(_starts(lines, is_prose=name.lower().endswith((".md", ".mdx"))))}
    for start, end in pairwise([*starts, len(lines)]):
        for first in range(start, end, MAX_LINES):
            piece = "".join(lines[first : min(first + MAX_LINES, end)]).rstrip()
            if piece:
                yield Chunk(first + 1, first + piece.count("\n") + 1, starts[start], piece)


def definition_lines(text: str, name: str) -> tuple[int, int] | None:
    """The first and last line of a symbol, by its indentation. They count from 1."""
    lines = split_lines(text)
    word = re.compile(rf"(?<![\w$]){re.escape(name.rpartition('.')[2])}(?![\w$])")
    found = [
        (n, full) for n, full in _starts(lines, is_prose=False) if f".{full}".endswith(f".{name}")
    ]
    first = min(found, key=lambda each: each[1] != name)[0] if found else 0
    named = (n for n in range(first, len(lines)) if word.search(lines[n]))
    if (
        head := next((n for n in named if not lines[n].lstrip().startswith(_LEADS_IN)), None)
    ) is None:
        return None
    depth, last = _indent(lines[head]), head
    in_string = False
    for number in range(head + 1, len(lines)):
        line, was_in_string = lines[number].strip(), in_string
        in_string ^= len(_LONG_QUOTE.findall(line)) % 2 == 1
        if was_in_string:
            last = number
        elif line and not line.startswith(("#", "//")):
            if _indent(lines[number]) <= depth and not line.startswith((*")]{}", "end")):
                break
            last = number if _indent(lines[number]) >= depth else last
    return (first if found else head) + 1, last + 1


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _starts(lines: list[str], *, is_prose: bool) -> Iterator[tuple[int, str]]:
    """Where each definition begins, and its name after those of the ones around it."""
    around: list[tuple[int, str]] = []
    floor = 0
    for index, line in enumerate(lines):
        if not (found := (_HEADING if is_prose else _DEFINITION).match(line[:200])):
            continue
        depth = _indent(line)
        around = [
            *(each for each in around if each[0] < depth),
            (depth, found[found.lastindex or 0]),
        ]
        start = index
        while not is_prose and start > floor and lines[start - 1].lstrip().startswith(_LEADS_IN):
            start -= 1
        floor = index + 1
        yield start, ".".join(name.strip() for _, name in around)
