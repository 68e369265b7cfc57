"""A tool whose name and parameters come from outside Creor."""

import json
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, model_validator

from creor.protocol.arguments import parse_arguments
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, UseTool
from creor.protocol.messages import ToolSpec
from creor.tools.base import ActingTool, Params
from creor.workspace.files.workspace import Workspace


class OpenParams(Params):
    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _usual_spellings(cls, given: Any) -> Any:
        return given  # they are another's to read


class OutsideTool(ActingTool[OpenParams]):
    params = OpenParams

    def __init__(self, name: str, title: str, description: str, schema: dict[str, Any]) -> None:
        self.name, self.title, self.description = name, title, description
        properties = schema.get("properties")
        self._properties = properties if isinstance(properties, dict) else {}
        self._schema = {key: value for key, value in schema.items() if key != "$schema"}
        self._schema |= {"type": "object", "properties": self._properties}
        required = self._schema.pop("required", None)
        self._required = list(map(str, required)) if isinstance(required, list) else []
        self._schema |= {"required": self._required} if self._required else {}
        self.use = UseTool(name.removeprefix("mcp__"))

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self._schema)

    def effects(self, params: OpenParams, workspace: Workspace) -> list[Effect]:
        if missing := [key for key in self._required if key not in self.arguments(params)]:
            raise CreorError(f"It needs {', '.join(missing)}. `tool_search` loads its parameters.")
        return [self.use]

    def label(self, params: OpenParams) -> str:
        arguments = self.arguments(params)
        return json.dumps(arguments, ensure_ascii=False) if arguments else ""

    def arguments(self, params: OpenParams) -> dict[str, Any]:
        return {
            key: self._as_meant(key, value) for key, value in (params.model_extra or {}).items()
        }

    def _as_meant(self, key: str, value: Any) -> Any:
        wanted = self._properties.get(key)
        kind = wanted.get("type") if isinstance(wanted, dict) else None
        if (
            isinstance(value, str)
            and value
            and kind in ("array", "object", "number", "integer", "boolean")
        ):
            with suppress(ValueError):
                return parse_arguments(value)
        return value
