"""What a tool is. It declares its effects and does its work; dispatch does all the asking."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator

from creor.intel.service import Intel
from creor.protocol.arguments import parse_arguments
from creor.protocol.effects import Effect, PathEffect, RunCommand, UseTool
from creor.protocol.messages import ToolSpec
from creor.protocol.tool_names import fold
from creor.sessions.artifacts import Artifacts
from creor.tools.result import Result
from creor.tools.services import Services
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.seen_files import SeenFiles

_OTHER_SPELLINGS = {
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
_REMARKS = ("description", "explanation")


class Params(BaseModel):
    """Takes arguments as models really send them. An unknown one may matter, so it is an error."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _usual_spellings(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        names = {fold(other): name for name in fields for other in _OTHER_SPELLINGS.get(name, ())}
        names |= {fold(name): name for name in fields}
        values: dict[str, Any] = {}
        for key, value in given.items():
            name = names.get(fold(key)) or str(key)
            if value is None or (name in _REMARKS and name not in fields):
                continue
            if name in values:
                raise ValueError(f"{name} is given twice")
            if name in fields:
                value = _as_meant(value, fields[name].annotation)
            values[name] = value
        return values


def _as_meant(value: Any, annotation: Any) -> Any:
    """A list or an object may come as its JSON, and a list of one as its member."""
    kinds = {get_origin(each) or each for each in (annotation, *get_args(annotation))}
    is_list = get_origin(annotation) is list
    kinds = kinds - {str} if is_list else kinds
    if isinstance(value, str) and kinds & {list, dict} and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            parsed = parse_arguments(value)
            # Where text would do too, `[ "$x" ]` is a command, and `["ls"]` a list.
            value = parsed if str not in kinds or value.startswith(('["', "['")) else value
    return [value] if is_list and not isinstance(value, list) else value


@dataclass(frozen=True)
class Context:
    """What a tool may use during one turn."""

    workspace: Workspace
    seen: SeenFiles
    may_read: Callable[[Path, Path], bool]  # a path, found below one that the gate has passed
    intel: Intel
    artifacts: Artifacts
    room: Callable[[], int]  # the most characters of a result, with the present model
    services: Services
    call_id: str = ""  # an acting tool's
    withheld: dict[Path, int] = field(default_factory=dict)  # by folder: files that it may not read


P = TypeVar("P", bound=Params)


class Tool(ABC, Generic[P]):
    name: str
    title: str
    description: str
    limits = ""  # for the reference
    may_repeat = False  # the same call, as when polling
    params: type[P]

    @abstractmethod
    def effects(self, params: P, workspace: Workspace) -> list[Effect]: ...

    def target(self, params: P, effects: list[Effect], workspace: Workspace) -> str:
        names = (workspace.display(e.path) for e in effects if isinstance(e, PathEffect))
        return ", ".join(dict.fromkeys(names))

    def variant(self, arguments_json: str) -> "Tool[P]":
        """For a tool whose operations take different paths through dispatch."""
        return self

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, _schema_of(self.params))


class ReadingTool(Tool[P]):
    """Changes nothing, so it may run beside others."""

    @abstractmethod
    async def run(self, params: P, context: Context) -> Result: ...


class ActingTool(Tool[P]):
    """Works on the session, or on something outside the workspace."""

    is_timed = True  # False: it waits for the user or for other work, which have their own limits
    side_by_side = False  # with its neighbours of the same tool

    def effects(self, params: P, workspace: Workspace) -> list[Effect]:
        return [UseTool()]

    def target(self, params: P, effects: list[Effect], workspace: Workspace) -> str:
        return self.label(params)

    def label(self, params: P) -> str:
        return ""

    @abstractmethod
    async def run(self, params: P, context: Context) -> Result: ...


class EditingTool(Tool[P]):
    changes_as: ClassVar[str | None] = None  # the tool whose rules judge its changes, if another

    async def prepare(self, params: P, pending_edits: PendingEdits, context: Context) -> list[str]:
        """Gives remarks for the model, should the edit land."""
        await asyncio.to_thread(self.propose, params, pending_edits, context)
        return []

    def propose(self, params: P, pending_edits: PendingEdits, context: Context) -> None:
        """Makes the edit in the draft. A tool that must await overrides `prepare` instead."""
        raise NotImplementedError

    def is_dry_run(self, params: P) -> bool:
        return False


@dataclass(frozen=True)
class Command:
    text: str
    workdir: Path
    description: str
    timeout_seconds: float | None
    wants_network: bool = False
    in_background: bool = False


class CommandTool(Tool[P]):
    @abstractmethod
    def command(self, params: P, workspace: Workspace) -> Command: ...

    @abstractmethod
    def argv(self, text: str, workspace: Workspace) -> list[str]: ...

    def variables(self, *, is_confined: bool) -> dict[str, str]:
        return {}

    def effects(self, params: P, workspace: Workspace) -> list[Effect]:
        command = self.command(params, workspace)
        return [RunCommand(command.text, command.workdir)]

    def target(self, params: P, effects: list[Effect], workspace: Workspace) -> str:
        return self.command(params, workspace).text


@cache
def _schema_of(params: type[Params]) -> dict[str, Any]:
    schema = params.model_json_schema()
    return _lean(schema, schema.pop("$defs", {}))


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Small, flat schemas cost fewer tokens, and every provider takes them."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if choices := schema.get("anyOf"):
        schema = choices[0] | schema
    lean: dict[str, Any] = {
        key: schema[key] for key in ("type", "description", "enum", "required") if key in schema
    }
    if schema.get("default"):
        lean["default"] = schema["default"]
    if "items" in schema:
        lean["items"] = _lean(schema["items"], definitions)
    if (properties := schema.get("properties")) is not None:
        lean["properties"] = {name: _lean(each, definitions) for name, each in properties.items()}
        lean.pop("description", None)
    return lean
