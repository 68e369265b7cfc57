"""Rewrites a tool's JSON Schema in the small part of that language which all providers take.

A provider refuses a whole request over one schema that it dislikes. The rewritten schema may allow
more than the original, because the server or the plugin validates the arguments itself.
"""

import json
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_BOUNDS = ("minimum", "maximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
# Some provider refuses each of these, so the model reads them in the description instead.
_DESCRIBED_KEYWORDS = ("format", "pattern", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_ANY_ITEM = {"anyOf": [{"type": name} for name in ("string", "number", "boolean", "object")]}
_MAX_DEPTH = 16
_MAX_REFERENCES = 200  # References that use each other could otherwise multiply without limit.


def portable_schema(schema: Schema) -> Schema:
    """Return a schema for one object, with no references and no union at its top."""
    fitted = _SchemaFitter(schema).fit(schema | {"type": "object"}, followed=(), depth=0)
    flattened = _without_union(fitted)
    result = {"type": "object", "properties": flattened.get("properties", {})}
    for keyword in ("required", "description", "additionalProperties"):
        if keyword in flattened:
            result[keyword] = flattened[keyword]
    return _with_required_properties(result)


def types_of(schema: Schema) -> set[str]:
    """Return the types that a portable schema allows."""
    if "type" in schema:
        return {schema["type"]}
    if "anyOf" in schema:
        return {name for option in schema["anyOf"] for name in types_of(option)}
    return set(_TYPES)


class _SchemaFitter:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._references_left = _MAX_REFERENCES

    def fit(self, schema: Any, followed: tuple[str, ...], depth: int) -> Schema:
        """Rewrite one part. `followed` holds the references that have led to it."""
        if not isinstance(schema, dict) or depth > _MAX_DEPTH:
            return {}
        if isinstance(schema.get("$ref"), str):
            return self._fit_reference(schema, followed, depth)

        def fit_part(part: Any) -> Schema:
            return self.fit(part, followed, depth + 1)

        types = [name for name in _as_list(schema.get("type")) if name in _TYPES]
        if len(types) > 1:
            shared = {key: value for key, value in schema.items() if key != "description"}
            options = [
                {"type": name} if name == "null" else fit_part(shared | {"type": name})
                for name in types
            ]
            return {"anyOf": options} | _plain_keywords({"description": schema.get("description")})

        result = _plain_keywords(schema)
        if types:
            result["type"] = types[0]
        elif "properties" in schema:
            result["type"] = "object"
        if result.get("type") == "array":
            items = _as_list(schema.get("prefixItems")) + _as_list(schema.get("items"))
            result["items"] = _any_of([part for part in map(fit_part, items) if part]) or _ANY_ITEM
        if isinstance(schema.get("properties"), dict) and result["type"] == "object":
            result["properties"] = {
                name: fit_part(part) for name, part in schema["properties"].items()
            }
        additional = schema.get("additionalProperties")
        if isinstance(additional, dict):
            result["additionalProperties"] = fit_part(additional) or True
        elif isinstance(additional, bool) and "patternProperties" not in schema:
            result["additionalProperties"] = additional
        if alternatives := _as_list(schema.get("anyOf") or schema.get("oneOf")):
            result["anyOf"] = [fit_part(part) for part in alternatives]
        for part in _as_list(schema.get("allOf")):
            result = _merged(result, fit_part(part))
        is_object = result.get("type") == "object"
        if "properties" in result or (is_object and "required" in result):
            result = _with_required_properties(_without_union(result))
        return result

    def _fit_reference(self, schema: Schema, followed: tuple[str, ...], depth: int) -> Schema:
        reference = schema["$ref"]
        target = self._look_up(reference)
        if reference in followed or self._references_left == 0:
            target = {"type": target.get("type")}
        else:
            self._references_left -= 1
        beside = {key: value for key, value in schema.items() if key != "$ref"}
        fitted_target = self.fit(target, (*followed, reference), depth + 1)
        return _merged(self.fit(beside, followed, depth), fitted_target)

    def _look_up(self, reference: str) -> Schema:
        """Return the part that a reference names. One that leads nowhere allows anything."""
        document, *steps = unquote(reference).split("/")
        target: Any = self._root if document == "#" else None
        for step in steps:
            if isinstance(target, list):
                target = {str(index): item for index, item in enumerate(target)}
            if not isinstance(target, dict):
                return {}
            target = target.get(step.replace("~1", "/").replace("~0", "~"))
        return target if isinstance(target, dict) else {}


def _plain_keywords(schema: Schema) -> Schema:
    """Return the keywords that hold no schemas, without those whose value is malformed."""
    result: Schema = {}
    if isinstance(schema.get("description"), str):
        result["description"] = schema["description"]
    for keyword in _BOUNDS:
        if type(schema.get(keyword)) in (int, float):
            result[keyword] = schema[keyword]
    for keyword in _COUNTS:
        if type(schema.get(keyword)) is int and schema[keyword] >= 0:
            result[keyword] = schema[keyword]
    if schema.get("default") is not None:
        result["default"] = schema["default"]
    if required := [name for name in _as_list(schema.get("required")) if isinstance(name, str)]:
        result["required"] = list(dict.fromkeys(required))

    notes = [f"{key}: {schema[key]}" for key in _DESCRIBED_KEYWORDS if key in schema]
    choices = [schema["const"]] if "const" in schema else _as_list(schema.get("enum"))
    if choices and all(choice and isinstance(choice, str) for choice in choices):
        result["type"] = "string"
        result["enum"] = choices
    elif choices:
        notes.append(f"one of {json.dumps(choices, ensure_ascii=False)}")
    if notes:
        return _with_note(result, f"({'; '.join(notes)})")
    return result


def _merged(first: Schema, second: Schema) -> Schema:
    """Combine two schemas that must both hold. Where they differ, the first wins."""
    result = second | first
    if "properties" in first and "properties" in second:
        # An empty schema only stands in for a required name, so it gives way to a definition.
        defined = {name: part for name, part in first["properties"].items() if part}
        result["properties"] = first["properties"] | second["properties"] | defined
    if "required" in first and "required" in second:
        result["required"] = list(dict.fromkeys(first["required"] + second["required"]))
    return result


def _without_union(schema: Schema) -> Schema:
    """Turn a choice between objects into one object with all their properties."""
    if "anyOf" not in schema:
        return schema
    options = [_without_union(option) for option in schema["anyOf"]]
    definitions: dict[str, list[Schema]] = {}
    for option in options:
        for name, part in option.get("properties", {}).items():
            definitions.setdefault(name, []).append(part)
    union: Schema = {"properties": {name: _any_of(parts) for name, parts in definitions.items()}}
    needs = [option.get("required", []) for option in options]
    if common := [name for name in needs[0] if all(name in names for names in needs)]:
        union["required"] = common
    result = _merged({key: value for key, value in schema.items() if key != "anyOf"}, union)
    further_needs = [[name for name in names if name not in common] for names in needs]
    if all(further_needs):
        choices = dict.fromkeys(" and ".join(names) for names in further_needs)
        result = _with_note(result, f"Give {', or '.join(choices)}.")
    return _with_required_properties(result)


def _with_required_properties(schema: Schema) -> Schema:
    """Declare each required name as a property, which some providers insist on."""
    properties = schema.get("properties", {})
    missing: Schema = {name: {} for name in schema.get("required", []) if name not in properties}
    return schema | {"properties": properties | missing}


def _with_note(schema: Schema, note: str) -> Schema:
    return schema | {"description": f"{schema.get('description', '')} {note}".strip()}


def _any_of(options: list[Schema]) -> Schema:
    distinct = list({json.dumps(option): option for option in options if option}.values())
    if len(distinct) > 1:
        return {"anyOf": distinct}
    return distinct[0] if distinct else {}


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
