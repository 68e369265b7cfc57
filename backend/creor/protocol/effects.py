"""What a call would do. The gate judges these, and paths in them are already resolved."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadPath:
    path: Path


@dataclass(frozen=True)
class ChangePath:
    path: Path


@dataclass(frozen=True)
class EnterFolder:
    """The call asks to work in a folder outside the workspace."""

    path: Path


@dataclass(frozen=True)
class RunCommand:
    command: str
    workdir: Path
    input: str = ""  # A shell that reads its standard input would run this too.


@dataclass(frozen=True)
class ReachUrl:
    url: str


@dataclass(frozen=True)
class ReachPrivate:
    """A URL that was allowed has turned out to lead to this machine or its network."""

    url: str
    address: str


@dataclass(frozen=True)
class UseTool:
    """Any other call. `name` is what its patterns match: a skill, an agent, or `server__tool`."""

    name: str = ""
    aliases: tuple[str, ...] = ()  # A `deny` or an `ask` rule matches these names too.
    only_reads: bool = False  # Its MCP server says that the tool changes nothing.


PathEffect = ReadPath | ChangePath | EnterFolder
Effect = PathEffect | RunCommand | ReachUrl | ReachPrivate | UseTool
