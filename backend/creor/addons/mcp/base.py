"""The types that the MCP modules share. This module must not import the SDK."""

from collections.abc import Awaitable, Callable, Collection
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


class ListedPrompt(NamedTuple):
    """A prompt as its server lists it."""

    name: str
    description: str
    arguments: list[str]
    required: list[str]

    @property
    def usage(self) -> str:
        return " ".join(name if name in self.required else f"[{name}]" for name in self.arguments)


class ServerOffer(NamedTuple):
    """All that a server offers, and a sentence for the user about each part that is unusable."""

    tools: list[ListedTool]
    prompts: list[ListedPrompt]
    instructions: str
    warnings: list[str]


class FormRequest(NamedTuple):
    """A server's request that the user fill in a form. The schema describes one flat object."""

    message: str
    schema: dict[str, Any]


class FormAnswer(NamedTuple):
    action: Literal["accept", "decline", "cancel"]
    values: dict[str, Any] | None = None


FormFiller = Callable[[FormRequest], Awaitable[FormAnswer]]


@dataclass
class McpResult:
    """The result of a tool call, or the contents of a resource."""

    text: str
    images: list[Image] = field(default_factory=list)
    is_error: bool = False
