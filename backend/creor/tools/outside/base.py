"""The base class of the tools that MCP servers and plugins define."""

import hashlib
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import ConfigDict, model_validator

from creor.protocol.arguments import parse_arguments
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.protocol.messages import ToolSpec
from creor.tools.base import ActingTool, Params
from creor.tools.outside.schemas import portable_schema, types_of
from creor.util.outlines import as_outline, on_one_line
from creor.workspace.files.workspace import Workspace

_REFUSED_IN_NAMES = re.compile(r"[^A-Za-z0-9_.-]")
_MAX_NAME_CHARS = 64


class OpenParams(Params):
    """Accepts any arguments. The server or the plugin validates them."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _normalize_arguments(cls, given: Any) -> Any:
        """Replace the validator of `Params`, so that names and nulls are passed on unchanged."""
        return given


class OutsideTool(ActingTool[OpenParams]):
    """A tool whose name and JSON Schema come from outside Creor."""

    params = OpenParams

    def __init__(self, *, name: str, title: str, description: str, schema: dict[str, Any]) -> None:
        self.name = name
        self.title = title
        self.description = description
        self._given_schema = schema
        # The rules judge this effect, which is the same for every call.
        self.use = UseTool(name.removeprefix("mcp__"))

    def spec(self) -> ToolSpec:
        names = self._names_for_model
        schema = dict(self._schema)
        schema["properties"] = {names[name]: part for name, part in schema["properties"].items()}
        if "required" in schema:
            schema["required"] = [names[name] for name in schema["required"]]
        return ToolSpec(self.name, self.description, schema)

    def effects(self, params: OpenParams, workspace: Workspace) -> list[Effect]:
        given = self.arguments(params)
        missing = [name for name in self._schema.get("required", []) if name not in given]
        if missing:
            raise CreorError(f"It needs {', '.join(missing)}. `tool_search` loads its parameters.")
        return [self.use]

    def label(self, params: OpenParams) -> str:
        return on_one_line(self.arguments(params))

    def details(self, params: OpenParams) -> str:
        return "\n".join(as_outline(self.arguments(params)))

    def arguments(self, params: OpenParams) -> dict[str, Any]:
        """Return the arguments to pass on to the server or the plugin."""
        given = params.model_extra or {}
        own_names = {name: own_name for own_name, name in self._names_for_model.items()}
        arguments = {own_names.get(name, name): value for name, value in given.items()}
        return {name: self._coerce(name, value) for name, value in arguments.items()}

    def _coerce(self, name: str, value: Any) -> Any:
        """Parse a value that the model sent as text although the schema asks for another type."""
        if not isinstance(value, str) or not value:
            return value
        if "string" not in types_of(self._schema["properties"].get(name, {})):
            with suppress(ValueError):
                return parse_arguments(value)
        return value

    @cached_property
    def _schema(self) -> dict[str, Any]:
        """Fit the schema only when it is needed, since most of a server's tools go unused."""
        return portable_schema(self._given_schema)

    @cached_property
    def _names_for_model(self) -> dict[str, str]:
        return _names_for_model(self._schema["properties"])


def _names_for_model(properties: dict[str, Any]) -> dict[str, str]:
    """Map each parameter to a name that providers take, and that no other parameter has."""
    names = {}
    for own_name in properties:
        name = _REFUSED_IN_NAMES.sub("_", own_name)[:_MAX_NAME_CHARS]
        if name != own_name or not name:
            digest = hashlib.sha256(own_name.encode(errors="replace")).hexdigest()[:4]
            name = f"{name[: _MAX_NAME_CHARS - len(digest) - 1]}_{digest}"
        names[own_name] = name
    return names
