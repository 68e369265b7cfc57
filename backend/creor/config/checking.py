"""From the text of a creor.json to its settings, or to its problems and their places."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyjson5
from pydantic import ValidationError

from creor.config.faults import Fault, Faults
from creor.config.outline import JsonLocation, Where, outline
from creor.config.schema import ConfigFile, setting_named

MAX_CHARS = 1_000_000
MAX_DEPTH = 20
_MAX_PROBLEMS = 50


@dataclass(frozen=True)
class ConfigProblem:
    start: int
    end: int
    message: str


@dataclass(frozen=True)
class Parsed:
    data: object
    spots: list[JsonLocation]


def parse(text: str) -> Parsed | list[ConfigProblem]:
    """JSON as people write it, with comments and trailing commas."""
    if len(text) > MAX_CHARS:
        return [ConfigProblem(0, 0, f"the file is over {MAX_CHARS:,} characters.")]
    spots = list(outline(text, MAX_DEPTH))
    if not spots:
        return [ConfigProblem(0, 0, "the file is empty. Write {} for no settings.")]
    if len(spots[-1].where) > MAX_DEPTH:
        return [
            ConfigProblem(spots[-1].start, spots[-1].end, f"this is nested over {MAX_DEPTH} deep.")
        ]
    try:
        data = pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        return [_syntax_problem(str(error.message), text)]
    return list(_repeated_keys(spots))[:_MAX_PROBLEMS] or Parsed(data, spots)


def check(text: str) -> ConfigFile | list[ConfigProblem]:
    if isinstance(parsed := parse(text), list):
        return parsed
    try:
        return ConfigFile.model_validate(parsed.data)
    except ValidationError as error:
        places = {(_folded(spot.where), spot.is_key): spot for spot in parsed.spots}
        places |= {(spot.where, spot.is_key): spot for spot in parsed.spots}
        return [_placed(fault, places) for fault in list(_faults(error))[:_MAX_PROBLEMS]]


def _syntax_problem(message: str, text: str) -> ConfigProblem:
    near = re.search(r" (?:starting )?near (\d+)", message)
    start = min(max(int(near[1]) - 1, 0), len(text)) if near else 0
    cause = message.replace(near[0], "") if near else message
    cause = re.sub(r"U\+([0-9a-f]{4})", lambda code: repr(chr(int(code[1], 16))), cause)
    return ConfigProblem(start, start + 1, "not valid JSON. " + re.sub(r"\bb'", "'", cause))


def _repeated_keys(spots: list[JsonLocation]) -> Iterator[ConfigProblem]:
    """A parser keeps the last, which would drop a `deny` without a word."""
    seen: set[Where] = set()
    for spot in spots:
        if spot.is_key and spot.where in seen:
            yield ConfigProblem(spot.start, spot.end, f"`{spot.where[-1]}` is given twice.")
        elif spot.is_key:
            seen.add(spot.where)


def _faults(error: ValidationError) -> Iterator[Fault]:
    for each in error.errors():
        where, cause = each["loc"], each.get("ctx", {}).get("error")
        if isinstance(cause, Faults):
            yield from (Fault(where + f.where, f.message, f.on_key) for f in cause.faults)
        else:
            name = ".".join(map(str, where))
            yield Fault(where, (f"`{name}`: " if name else "") + str(cause or each["msg"]))


def _folded(where: Where) -> Where:
    return tuple(setting_named(step) if isinstance(step, str) else step for step in where)


def _placed(fault: Fault, places: dict[tuple[Where, bool], JsonLocation]) -> ConfigProblem:
    """At the fault's own place or, for something missing, at what should hold it."""
    prefixes = (fault.where[:length] for length in range(len(fault.where), -1, -1))
    keys = ((form, fault.on_key) for where in prefixes for form in (where, _folded(where)))
    spot = next((places[key] for key in keys if key in places), JsonLocation((), False, 0, 0))
    return ConfigProblem(spot.start, spot.end, fault.message)
