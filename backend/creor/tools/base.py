"""The base classes of tools. Read this file to add one.

A tool declares what a call would do, and then does it. It never asks for permission itself:
`agent/dispatch/` validates the arguments, judges the declared effects, asks the user if the
rules say so, and only then lets the tool work.

To add a tool:

1. Make one file below this package, with a `Params` class and a subclass of one of these:

   - `ReadingTool` only reads, as `files/ls.py` does.
   - `EditingTool` changes files, as `files/edit.py` does.
   - `CommandTool` runs a command, as `shell/bash.py` does.
   - `ActingTool` works on the session or on the outside world, as `planning/sleep.py` does.

2. Add one row for it to `BUILT_IN_TOOLS` in `protocol/tool_traits.py`.
3. Run `npm run generate`, which updates `docs/tools.md` and the schema of `creor.json`.

This is a whole tool:

    class FileSizeParams(Params):
        file_path: str

    class FileSize(ReadingTool[FileSizeParams]):
        name = "file_size"
        title = "Measure"
        description = "Give the size of a file in bytes."
        limits = "One file."
        params = FileSizeParams

        def effects(self, params: FileSizeParams, workspace: Workspace) -> list[Effect]:
            return [ReadPath(workspace.resolve(params.file_path))]

        async def run(self, params: FileSizeParams, context: Context) -> Result:
            path = context.workspace.resolve(params.file_path)
            size = await asyncio.to_thread(os.path.getsize, path)
            return Result(f"The file has {size} bytes.", summary=f"{size} bytes")

Read a file's text with `context.workspace.read(path)`, which includes an editor's unsaved text.

To fail a call, raise `CreorError` with a message that tells the model what happened and what to
do. `run` is on the event loop, so move whatever blocks to a thread with `asyncio.to_thread`.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from creor.intel.service import Intel
from creor.protocol.effects import Effect, PathEffect, RunCommand, UseTool
from creor.protocol.messages import ToolSpec
from creor.sessions.artifacts import Artifacts
from creor.tools.params import Params, schema_of
from creor.tools.result import Result
from creor.tools.services import Services
from creor.util.hosts import HostAndPort
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.seen_files import SeenFiles

__all__ = [
    "ActingTool",
    "Command",
    "CommandTool",
    "Context",
    "EditingTool",
    "Params",
    "ReadingTool",
    "Tool",
]


@dataclass(frozen=True)
class Context:
    """What a tool may use during one turn."""

    # It resolves paths and reads files. An editor's unsaved buffer takes the place of its file.
    workspace: Workspace
    # It remembers which version of each file the model has read.
    seen: SeenFiles
    # `may_read(path, folder)` says whether the rules allow reading a file that the tool found
    # below a folder that it declared. A tool that lists or searches must check every file.
    may_read: Callable[[Path, Path], bool]
    # It gives access to the language servers and the code index.
    intel: Intel
    # It stores results that are too large to show whole.
    artifacts: Artifacts
    # It returns the most characters that a result may have with the current model.
    room: Callable[[], int]
    # It reaches the user, the session, child agents, worktrees and the project's stores.
    services: Services
    # This is the id of the running call. It is set only for an `ActingTool`.
    call_id: str = ""
    # This caches, for each searched folder, how many of its files the rules forbid reading.
    withheld_counts: dict[Path, int] = field(default_factory=dict)


ParamsT = TypeVar("ParamsT", bound=Params)


class Tool(ABC, Generic[ParamsT]):
    """What all tools have in common. Subclass one of the four kinds below, not this class.

    One instance of a built-in tool serves every session, so keep no state of a call in it.
    """

    # The model, the rules and the flags call the tool by this name.
    name: str
    # The user sees this word or two at the start of each call, such as "Read".
    title: str
    # The model reads this. It is sent with every request that offers the tool, so keep it short.
    description: str
    # This appears only in the tool reference, `docs/tools.md`.
    limits = ""
    # Set this if the same call may rightly come again and again, as it does in polling.
    may_repeat = False
    # This class validates a call's arguments, and gives the schema that the model sees.
    params: type[ParamsT]

    @abstractmethod
    def effects(self, params: ParamsT, workspace: Workspace) -> list[Effect]:
        """Declare what the call would read, change, run or reach, without doing any of it.

        The rules judge this list. `protocol/effects.py` has the effects to choose from.
        """

    def target(self, params: ParamsT, effects: list[Effect], workspace: Workspace) -> str:
        """Return the text that the user sees after the title. By default it is the call's paths."""
        paths = [effect.path for effect in effects if isinstance(effect, PathEffect)]
        unique_names = dict.fromkeys(workspace.display(path) for path in paths)
        return ", ".join(unique_names)

    def document(self, params: ParamsT) -> str:
        """Return Markdown that stays readable with the call, however that ends."""
        return ""

    def details(self, params: ParamsT) -> str:
        """Return what a card shows of the call, if its target is only a summary of that."""
        return ""

    def variant(self, arguments_json: str) -> "Tool[ParamsT]":
        """Return the tool that handles a call with these arguments.

        Override this if the operations of one tool are of different kinds. For example, `lsp`
        only reads, but its rename is an `EditingTool`.
        """
        return self

    def spec(self) -> ToolSpec:
        """Describe the tool for a request to the model."""
        return ToolSpec(self.name, self.description, schema_of(self.params))


class ReadingTool(Tool[ParamsT]):
    """A tool that changes nothing, so its calls may run in parallel with other reads."""

    @abstractmethod
    async def run(self, params: ParamsT, context: Context) -> Result:
        """Do the work. This is called only after the call's effects have been allowed."""


class ActingTool(Tool[ParamsT]):
    """A tool that works on the session, or on something outside the workspace."""

    # Clear this to exempt the tool from the time limit on calls. That suits a tool that waits
    # for the user, or for other work that has a limit of its own.
    is_timed = True
    # Set this if consecutive calls of this tool may run in parallel.
    runs_in_parallel = False

    def effects(self, params: ParamsT, workspace: Workspace) -> list[Effect]:
        """By default, the rules judge the call by the tool's name alone."""
        return [UseTool()]

    def target(self, params: ParamsT, effects: list[Effect], workspace: Workspace) -> str:
        return self.label(params)

    def label(self, params: ParamsT) -> str:
        """Return the text that the user sees after the title. Override this, not `target`."""
        return ""

    @abstractmethod
    async def run(self, params: ParamsT, context: Context) -> Result:
        """Do the work. This is called only after the call's effects have been allowed."""


class EditingTool(Tool[ParamsT]):
    """A tool that changes files. It has no `run`, and it never writes to the disk.

    It makes its edits in memory, in a `PendingEdits`. Dispatch turns those into a change set,
    lets the user review it, writes what was accepted, and records it for undo.
    """

    # Set this to another tool's name if the rules of that tool should judge the changes.
    judged_as: ClassVar[str | None] = None

    async def prepare(
        self, params: ParamsT, pending_edits: PendingEdits, context: Context
    ) -> list[str]:
        """Make the edits, and return notes that the model gets if they are written.

        Override this only if the tool must await something. Otherwise, override `propose`.
        """
        await asyncio.to_thread(self.propose, params, pending_edits, context)
        return []

    def propose(self, params: ParamsT, pending_edits: PendingEdits, context: Context) -> None:
        """Make the edits in `pending_edits`. This runs in a worker thread, so it may block."""
        raise NotImplementedError

    def is_dry_run(self, params: ParamsT) -> bool:
        """Return whether the call only shows its changes, and writes nothing."""
        return False


@dataclass(frozen=True)
class Command:
    """A command that a `CommandTool` asks to have run."""

    text: str
    workdir: Path
    description: str  # The model writes this, to tell the user what the command does.
    timeout_seconds: float | None  # None selects the default timeout.
    wants_network: bool = False
    in_background: bool = False
    input: str = ""
    in_terminal: bool = False
    # The model asks for these before the command runs.
    hosts: tuple[HostAndPort, ...] = ()
    writable_paths: tuple[Path, ...] = ()
    wants_no_sandbox: bool = False

    @property
    def effect(self) -> RunCommand:
        return RunCommand(self.text, self.workdir, self.input)


class CommandTool(Tool[ParamsT]):
    """A tool that runs a command. It has no `run`, and it never starts a process.

    It only describes the command. Dispatch judges it, runs it in the sandbox, and records what
    it changed for undo.
    """

    @abstractmethod
    def command(self, params: ParamsT, workspace: Workspace) -> Command:
        """Describe the command that the call asks for."""

    @abstractmethod
    def argv(self, text: str, workspace: Workspace) -> list[str]:
        """Return the program and the arguments that run the command's text."""

    def variables(self, *, is_confined: bool) -> dict[str, str]:
        """Return extra environment variables. `is_confined` is true in the sandbox."""
        return {}

    def effects(self, params: ParamsT, workspace: Workspace) -> list[Effect]:
        return [self.command(params, workspace).effect]

    def target(self, params: ParamsT, effects: list[Effect], workspace: Workspace) -> str:
        return self.command(params, workspace).text
