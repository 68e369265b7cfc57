"""The base class of the tools that MCP servers and plugins define."""

from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, model_validator

from creor.protocol.arguments import parse_arguments
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.protocol.messages import ToolSpec
from creor.tools.base import ActingTool, Params
from creor.util.outlines import as_outline, on_one_line
from creor.workspace.files.workspace import Workspace

_NON_TEXT_TYPES = ("array", "object", "number", "integer", "boolean")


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
        self._schema = _well_formed(schema)
        # The rules judge this effect, which is the same for every call.
        self.use = UseTool(name.removeprefix("mcp__"))

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self._schema)

    def effects(self, params: OpenParams, workspace: Workspace) -> list[Effect]:
        given = params.model_extra or {}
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
        return {name: self._coerce(name, value) for name, value in given.items()}

    def _coerce(self, name: str, value: Any) -> Any:
        """Parse a value that the model sent as text although the schema asks for another type."""
        if not isinstance(value, str) or not value:
            return value
        parameter = self._schema["properties"].get(name)
        if isinstance(parameter, dict) and parameter.get("type") in _NON_TEXT_TYPES:
            with suppress(ValueError):
                return parse_arguments(value)
        return value


def _well_formed(schema: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of the schema that describes an object, whatever the original got wrong."""
    result = dict(schema)
    result.pop("$schema", None)
    result["type"] = "object"
    if not isinstance(result.get("properties"), dict):
        result["properties"] = {}
    required = result.pop("required", None)
    if required and isinstance(required, list):
        result["required"] = [str(name) for name in required]
    return result
