"""Finds where each key and value of a JSON text is, even while the text is not valid."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyjson5

# These keys and array indexes lead from the top of a document to one value.
KeyPath = tuple[str | int, ...]

_TOKEN = re.compile(
    r"""
      //[^\n]*                 # a line comment
    | /\*.*?(?:\*/|\Z)         # a block comment, which may be unclosed
    | [{}\[\]:,]               # punctuation
    | "(?:[^"\\\r\n]|\\.)*"?   # a string, which may be unclosed
    | '(?:[^'\\\r\n]|\\.)*'?   # the same in single quotes
    | [^\s{}\[\]:,"'/]+        # a number, a keyword or an unquoted key
    """,
    re.DOTALL | re.VERBOSE,
)


@dataclass(frozen=True)
class JsonLocation:
    """The offsets of a key, a plain value, or the bracket that opens an object or an array."""

    key_path: KeyPath  # A key and its value have the same path, which ends in that key.
    is_key: bool
    start: int
    end: int


def outline(text: str, max_depth: int) -> Iterator[JsonLocation]:
    """Yield each location in order, up to the first one that is nested deeper than `max_depth`."""
    key_path: list[str | int] = []
    expects_key = False
    for match in _TOKEN.finditer(text):
        token = match[0]
        start, end = match.span()
        if token.startswith("/"):
            continue
        if token in ("}", "]"):
            if key_path:
                key_path.pop()
            expects_key = False
        elif token == ":":
            expects_key = False
        elif token == ",":
            if key_path and isinstance(key_path[-1], int):
                key_path[-1] += 1
            else:
                expects_key = bool(key_path)
        elif token in ("{", "["):
            yield JsonLocation(tuple(key_path), is_key=False, start=start, end=end)
            if len(key_path) > max_depth:
                return
            expects_key = token == "{"
            key_path.append("" if expects_key else 0)
        else:
            if expects_key:
                key_path[-1] = _decode_key(token)
            yield JsonLocation(tuple(key_path), is_key=expects_key, start=start, end=end)


def _decode_key(token: str) -> str:
    try:
        return str(pyjson5.decode(token))
    except pyjson5.Json5Exception:
        return token.strip("\"'")
