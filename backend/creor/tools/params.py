"""The parameters of a tool: how a call's arguments are read, and the schema that the model sees."""

from functools import cache
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator

from creor.protocol.arguments import parse_arguments
from creor.protocol.tool_names import normalize_name

# Models learn other agents' names for these parameters, so every tool accepts those names too.
_ALIASES = {
    "file_path": ("path", "file", "filename", "notebook_path"),
    "path": ("directory_path", "directory", "folder", "dir", "file_path"),
    "old_string": ("old_str", "old_text"),
    "new_string": ("new_str", "new_text"),
    "replace_all": ("change_all",),
    "content": ("contents", "file_text", "text"),
    "command": ("cmd",),
    "workdir": ("cwd", "working_directory"),
    "timeout_seconds": ("timeout",),
    "case_insensitive": ("-i", "ignore_case"),
    "before": ("-B",),
    "after": ("-A",),
    "context": ("-C",),
    "glob": ("include",),
    "patch": ("patch_text", "diff", "input"),
    "cell": ("cell_id",),
    "source": ("new_source",),
    "operation": ("edit_mode",),
    "column": ("character",),
    "background": ("run_in_background",),
    "agent": ("subagent_type", "agent_type"),
    "tool": ("name",),
    "arguments": ("parameters", "args", "input"),
    "calls": ("tool_calls",),
    "question": ("text", "prompt"),
    "include_domains": ("allowed_domains",),
    "exclude_domains": ("blocked_domains",),
}
# Models add these arguments to explain a call. A tool that has no such parameter ignores them.
_COMMENTARY_ARGUMENTS = ("description", "explanation")
_KEPT_SCHEMA_KEYS = ("type", "description", "enum", "required")


class Params(BaseModel):
    """The base class of a tool's parameters. It accepts arguments as models really send them.

    A name may be an alias or be in another case, and a null counts as a missing argument.
    An unknown argument is an error, because ignoring it could change what the call does.
    """

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_arguments(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        field_names = {
            normalize_name(alias): name for name in fields for alias in _ALIASES.get(name, ())
        }
        field_names |= {normalize_name(name): name for name in fields}
        arguments: dict[str, Any] = {}
        for key, value in given.items():
            name = field_names.get(normalize_name(key), str(key))
            is_commentary = name in _COMMENTARY_ARGUMENTS and name not in fields
            if value is None or is_commentary:
                continue
            if name in arguments:
                raise ValueError(f"{name} is given twice")
            if name in fields:
                value = _coerce(value, fields[name].annotation)
            arguments[name] = value
        return arguments


def _coerce(value: Any, annotation: Any) -> Any:
    """Accept a list or an object that was sent as JSON text, and a lone member for a list."""
    accepted_types = {get_origin(part) or part for part in (annotation, *get_args(annotation))}
    wants_list = get_origin(annotation) is list
    if wants_list:
        accepted_types.discard(str)  # In `list[str]`, that is the type of the members.
    if isinstance(value, str) and accepted_types & {list, dict}:
        value = _parse_if_json(value, accepts_text=str in accepted_types)
    if wants_list and not isinstance(value, list):
        return [value]
    return value


def _parse_if_json(text: str, *, accepts_text: bool) -> Any:
    if not text.lstrip().startswith(("[", "{")):
        return text
    # Where text is valid too, `[ "$x" ]` is a shell command, and only `["ls"]` is a list.
    if accepts_text and not text.startswith(('["', "['")):
        return text
    try:
        return parse_arguments(text)
    except ValueError:
        return text


@cache
def schema_of(params: type[Params]) -> dict[str, Any]:
    """Return the JSON Schema that is sent to the model."""
    schema = params.model_json_schema()
    definitions = schema.pop("$defs", {})
    return _simplify(schema, definitions)


def _simplify(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Make a schema small and flat, so that it costs fewer tokens and every provider takes it."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if schema.get("anyOf"):
        schema = schema["anyOf"][0] | schema
    simple = {key: schema[key] for key in _KEPT_SCHEMA_KEYS if key in schema}
    if schema.get("default"):
        simple["default"] = schema["default"]
    if "items" in schema:
        simple["items"] = _simplify(schema["items"], definitions)
    if "properties" in schema:
        simple["properties"] = {
            name: _simplify(member, definitions) for name, member in schema["properties"].items()
        }
        # An object's description is its class's docstring, which is not written for the model.
        simple.pop("description", None)
    return simple
