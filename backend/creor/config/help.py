"""Provides hover text and completions for creor.json, from its JSON Schema."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from creor.config.checking import MAX_DEPTH
from creor.config.outline import JsonLocation, KeyPath, outline
from creor.config.rules import subject_named
from creor.config.schema import ConfigFile, normalise_key
from creor.protocol.settings import MEANINGS

Schema = dict[str, Any]
_VALUE_MEANINGS = MEANINGS["sandbox"] | {
    "allow": "This runs without asking. A project's file can allow only once it is trusted.",
    "ask": "This asks for approval first. If there is nobody to ask, it is refused.",
    "deny": "This never runs. No grant, policy or flag overrides it.",
}


def location_at(text: str, offset: int) -> JsonLocation | None:
    """Return the key or the plain value that touches an offset, if there is one."""
    for location in outline(text, MAX_DEPTH):
        is_bracket = text[location.start] in "{["
        if not is_bracket and location.start <= offset <= location.end:
            return location
    return None


def meaning(text: str, location: JsonLocation) -> str:
    """Return the hover text for a key or a value, which is empty if there is none."""
    schemas = _schemas_at(location.key_path)
    if not schemas:
        return ""
    if location.is_key:
        return str(schemas[0].get("description", ""))
    value = text[location.start : location.end].strip("\"'").lower()
    if any(value in schema.get("enum", ()) for schema in schemas):
        return _VALUE_MEANINGS.get(value, "")
    return ""


def completions(text: str, offset: int) -> tuple[JsonLocation, dict[str, str]]:
    """Return the range to replace, and each word that may go there with its meaning."""
    location = location_at(text, offset)
    if location is None:
        # Find out what a string would be if it were typed here.
        typed = list(outline(text[:offset] + '""', MAX_DEPTH))
        last = typed[-1] if typed else JsonLocation((), is_key=False, start=0, end=0)
        is_in_comment = last.start != offset
        if is_in_comment:
            return last, {}
        location = replace(last, end=offset)
    elif _is_unclosed_string(text[location.start : location.end]):
        location = replace(location, end=offset)

    if location.is_key:
        return location, _key_completions(text, location)
    values = [
        value for schema in _schemas_at(location.key_path) for value in schema.get("enum", ())
    ]
    return location, {value: _VALUE_MEANINGS.get(value, "") for value in values}


def _is_unclosed_string(token: str) -> bool:
    return token[0] in "\"'" and token[-1] != token[0]


def _key_completions(text: str, location: JsonLocation) -> dict[str, str]:
    """Return the keys that the enclosing object allows and does not have yet."""
    parent = location.key_path[:-1]
    existing_keys = []
    for other in outline(text, MAX_DEPTH):
        is_another_key = other.is_key and other.start != location.start
        if is_another_key and other.key_path[:-1] == parent:
            existing_keys.append(str(other.key_path[-1]))

    descriptions = {}
    for schema in _schemas_at(parent):
        for name, property_schema in schema.get("properties", {}).items():
            if not any(_is_spelling_of(key, name) for key in existing_keys):
                descriptions[name] = property_schema.get("description", "")
    return descriptions


@cache
def _root_schema() -> Schema:
    return ConfigFile.model_json_schema()


def _schemas_at(key_path: KeyPath) -> list[Schema]:
    """Return every schema that could describe the value at a path."""
    schemas = list(_alternatives(_root_schema()))
    for step in key_path:
        children = [child for child in _child_schemas(schemas, step) if isinstance(child, dict)]
        schemas = [schema for child in children for schema in _alternatives(child)]
    return schemas


def _child_schemas(schemas: list[Schema], step: str | int) -> list[Any]:
    """Return what the schemas say about one key or index. Some entries may not be schemas."""
    if isinstance(step, int):
        return [schema.get("items") for schema in schemas]
    named = []
    for schema in schemas:
        for name, property_schema in schema.get("properties", {}).items():
            if _is_spelling_of(step, name):
                named.append(property_schema)
    if named:
        return named
    return [schema.get("additionalProperties") for schema in schemas]


def _alternatives(schema: Schema) -> Iterator[Schema]:
    """Yield a schema, and each one that it leads to through `$ref` or `anyOf`."""
    yield schema
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        yield from _alternatives(_root_schema()["$defs"][name])
    for choice in schema.get("anyOf", ()):
        yield from _alternatives(choice)


def _is_spelling_of(key: str, name: str) -> bool:
    """Return whether a key, as the user wrote it, means the schema's property `name`."""
    is_same_tool = (subject_named(key) or key) == subject_named(name)
    return is_same_tool or normalise_key(key) == normalise_key(name)
