"""Where each key and value of a JSON text stands, also while the text is broken."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyjson5

Where = tuple[str | int, ...]
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|[{}\[\]:,]"""
    r"""|"(?:[^"\\\r\n]|\\.)*"?|'(?:[^'\\\r\n]|\\.)*'?|[^\s{}\[\]:,"'/]+""",
    re.DOTALL,
)


@dataclass(frozen=True)
class JsonLocation:
    """A key's `where` ends in that key, as does its value's."""

    where: Where
    is_key: bool
    start: int
    end: int


def _name(token: str) -> str:
    try:
        return str(pyjson5.decode(token))
    except pyjson5.Json5Exception:
        return token.strip("\"'")


def outline(text: str, deepest: int) -> Iterator[JsonLocation]:
    """It ends at the first value that is nested deeper than `deepest`."""
    where: list[str | int] = []
    expects_key = False
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token.startswith("/"):
            continue
        if token in "}]":
            del where[-1:]
            expects_key = False
        elif token == ":":
            expects_key = False
        elif token == ",":
            if where and isinstance(where[-1], int):
                where[-1] += 1
            else:
                expects_key = bool(where)
        elif token in "{[":
            yield JsonLocation(tuple(where), False, *found.span())
            if len(where) > deepest:
                return
            expects_key = token == "{"
            where.append("" if expects_key else 0)
        else:
            if expects_key:
                where[-1] = _name(token)
            yield JsonLocation(tuple(where), expects_key, *found.span())
