"""The types that the MCP modules share. This module must not import the SDK."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from creor.config.home import Home
from creor.config.schema import McpServerSettings
from creor.protocol.images import Image

McpServerState = Literal["starting", "connected", "needs sign-in", "failed"]


class McpServerSpec(Protocol):
    """What is needed to connect or sign in to a server."""

    name: str
    settings: McpServerSettings
    root: Path
    home: Home
    hidden_variables: Collection[str]  # These hold providers' keys, which no server may be given.


class ListedTool(NamedTuple):
    """A tool as its server lists it."""

    name: str
    description: str
    schema: dict[str, Any]
    only_reads: bool = False  # The server marks it so, with `readOnlyHint`.


@dataclass
class McpResult:
    """The result of a tool call, or the contents of a resource."""

    text: str
    images: list[Image] = field(default_factory=list)
    is_error: bool = False
