"""Splits a file into chunks at its definitions, and splits identifiers into words."""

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
# The three alternatives match a definition that begins with a keyword, a function that is assigned
# to a variable, and the head of a function in the style of C. Each captures the name.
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
# Decorators and comments begin with one of these, and belong to the definition below them.
_PREAMBLE_PREFIXES = ("@", "#", "//", "/*", "*", "--")
# A line that begins with one of these belongs to a definition even though it is not indented.
_DELIMITERS = (")", "]", "{", "}", "end")
_MULTILINE_QUOTE = re.compile("\"{3}|'{3}|`")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_IDENTIFIER = re.compile(r"\w+")


class Chunk(NamedTuple):
    """A piece of a file that a search can return. Its lines count from 1."""

    first_line: int
    last_line: int
    name: str
    text: str


def words(text: str) -> list[str]:
    """Split text into words. `retryWithBackoff` and `retry_with_backoff` give the same three."""
    parts: list[str] = []
    for identifier in _IDENTIFIER.findall(text):
        if identifier.isascii():
            parts += _WORD.findall(identifier)
        else:
            parts += _split_non_ascii(identifier)
    return [part.lower() for part in parts if part]


def _split_non_ascii(identifier: str) -> list[str]:
    """Split an identifier that has letters whose case a regular expression cannot tell."""
    characters = []
    for previous, character in pairwise(f"_{identifier}"):
        if previous.islower() and character.isupper():
            characters.append("_")
        characters.append(character)
    return "".join(characters).split("_")


def chunks(file_name: str, text: str) -> Iterator[Chunk]:
    """Yield a chunk for each definition or Markdown section, and several for a long one."""
    lines = split_lines(text)
    is_markdown = file_name.lower().endswith((".md", ".mdx"))
    names_by_start = {0: ""}
    names_by_start.update(_definition_starts(lines, is_markdown=is_markdown))
    for start, end in pairwise([*names_by_start, len(lines)]):
        for first in range(start, end, MAX_LINES):
            piece = "".join(lines[first : min(first + MAX_LINES, end)]).rstrip()
            if piece:
                yield Chunk(
                    first_line=first + 1,
                    last_line=first + 1 + piece.count("\n"),
                    name=names_by_start[start],
                    text=piece,
                )


def definition_lines(text: str, name: str) -> tuple[int, int] | None:
    """Return the first and last line of a symbol, counted from 1, as its indentation shows them.

    If no definition has that name, take the first line of code that mentions it.
    """
    lines = split_lines(text)
    start = _find_definition(lines, name)
    head = _find_mention(lines, name.rpartition(".")[2], start or 0)
    if head is None:
        return None
    if start is None:
        start = head
    return start + 1, _end_of_block(lines, head) + 1


def qualified_name_at(text: str, line: int, name: str) -> str | None:
    """Return a name such as `Class.method` by which `definition_lines` finds this very definition.

    The line counts from 1. Return None if the file has no such name.
    """
    lines = split_lines(text)
    definitions = _definition_starts(lines, is_markdown=False)
    begun = [definition for definition in definitions if definition[0] < line]
    if not begun:
        return None
    start, qualified_name = begun[-1]
    is_that_definition = qualified_name.rpartition(".")[2] == name.rpartition(".")[2]
    if is_that_definition and _find_definition(lines, qualified_name) == start:
        return qualified_name
    return None


def _find_definition(lines: list[str], name: str) -> int | None:
    """Return where a definition starts. An exact name wins over one that is nested in another."""
    first_nested = None
    for start, qualified_name in _definition_starts(lines, is_markdown=False):
        if qualified_name == name:
            return start
        if first_nested is None and qualified_name.endswith(f".{name}"):
            first_nested = start
    return first_nested


def _find_mention(lines: list[str], identifier: str, start: int) -> int | None:
    """Return the first line from `start` on that has the identifier, outside any preamble."""
    pattern = re.compile(rf"(?<![\w$]){re.escape(identifier)}(?![\w$])")
    for index in range(start, len(lines)):
        if pattern.search(lines[index]) and not _is_preamble(lines[index]):
            return index
    return None


def _end_of_block(lines: list[str], head: int) -> int:
    """Return the index of the last line of the block that begins at `head`."""
    head_indent = _indent(lines[head])
    last = head
    is_in_string = False
    for index in range(head + 1, len(lines)):
        code = lines[index].strip()
        starts_in_string = is_in_string
        if len(_MULTILINE_QUOTE.findall(code)) % 2 == 1:
            is_in_string = not is_in_string
        if starts_in_string:
            last = index
            continue
        if not code or code.startswith(("#", "//")):
            continue
        indent = _indent(lines[index])
        if indent <= head_indent and not code.startswith(_DELIMITERS):
            break
        if indent >= head_indent:
            last = index
    return last


def _definition_starts(lines: list[str], *, is_markdown: bool) -> Iterator[tuple[int, str]]:
    """Yield the index at which each definition begins, with a name such as `Class.method`."""
    pattern = _HEADING if is_markdown else _DEFINITION
    enclosing: list[tuple[int, str]] = []  # Each item is an indentation and a name.
    earliest_start = 0
    for index, line in enumerate(lines):
        match = pattern.match(line[:200])
        if not match:
            continue
        indent = _indent(line)
        while enclosing and enclosing[-1][0] >= indent:
            enclosing.pop()
        enclosing.append((indent, match[match.lastindex or 0].strip()))
        start = index
        if not is_markdown:
            while start > earliest_start and _is_preamble(lines[start - 1]):
                start -= 1
        earliest_start = index + 1
        yield start, ".".join(name for _, name in enclosing)


def _is_preamble(line: str) -> bool:
    return line.lstrip().startswith(_PREAMBLE_PREFIXES)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
