"""What may be written at one place of a creor.json, and what it means. It reads the schema."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from creor.config.checking import MAX_DEPTH
from creor.config.outline import JsonLocation, Where, outline
from creor.config.rules import subject_named
from creor.config.schema import ConfigFile, setting_named
from creor.protocol.settings import MEANINGS

Schema = dict[str, Any]
_WORDS = MEANINGS["sandbox"] | {
    "allow": "Runs unasked. In a project's file, only once the folder is trusted",
    "ask": "Asks first. With nobody to ask, it is refused",
    "deny": "Never runs: no grant, policy or flag lifts it",
}


@cache
def _schema() -> Schema:
    return ConfigFile.model_json_schema()


def _forms(schema: Schema) -> Iterator[Schema]:
    yield schema
    if "$ref" in schema:
        yield from _forms(_schema()["$defs"][schema["$ref"].rpartition("/")[2]])
    for choice in schema.get("anyOf", ()):
        yield from _forms(choice)


def _same(key: str, name: str) -> bool:
    is_same_tool = (subject_named(key) or key) == subject_named(name)
    return is_same_tool or setting_named(key) == setting_named(name)


def _at(where: Where) -> list[Schema]:
    forms = list(_forms(_schema()))
    for step in where:
        if isinstance(step, int):
            inner = [form.get("items") for form in forms]
        else:
            named = ((n, each) for form in forms for n, each in form.get("properties", {}).items())
            inner = [each for name, each in named if _same(step, name)]
            inner = inner or [form.get("additionalProperties") for form in forms]
        forms = [form for each in inner if isinstance(each, dict) for form in _forms(each)]
    return forms


def spot_at(text: str, offset: int) -> JsonLocation | None:
    spots = (spot for spot in outline(text, MAX_DEPTH) if text[spot.start] not in "{[")
    return next((spot for spot in spots if spot.start <= offset <= spot.end), None)


def meaning(text: str, spot: JsonLocation) -> str:
    forms = _at(spot.where)
    if spot.is_key:
        return str(forms[0].get("description", "")) if forms else ""
    word = text[spot.start : spot.end].strip("\"'").lower()
    return _WORDS.get(word, "") if any(word in form.get("enum", ()) for form in forms) else ""


def completions(text: str, offset: int) -> tuple[JsonLocation, dict[str, str]]:
    """The stretch to replace, and each word with its meaning."""
    spot = spot_at(text, offset)
    if spot is None:
        last = [JsonLocation((), False, 0, 0), *outline(text[:offset] + '""', MAX_DEPTH)][-1]
        if last.start != offset:  # in a comment
            return last, {}
        spot = JsonLocation(last.where, last.is_key, offset, offset)
    elif text[spot.start] in "\"'" and text[spot.end - 1] != text[spot.start]:
        spot = JsonLocation(spot.where, spot.is_key, spot.start, offset)  # the string is still open
    if not spot.is_key:
        words = [word for form in _at(spot.where) for word in form.get("enum", ())]
        return spot, {word: _WORDS.get(word, "") for word in words}
    parent = spot.where[:-1]
    others = [s for s in outline(text, MAX_DEPTH) if s.is_key and s.start != spot.start]
    given = [str(other.where[-1]) for other in others if other.where[:-1] == parent]
    return spot, {
        name: each.get("description", "")
        for form in _at(parent)
        for name, each in form.get("properties", {}).items()
        if not any(_same(key, name) for key in given)
    }
