"""Defines what the agent needs from a provider, and the ways in which a request can fail."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from creor.config.schema import WireFormat
from creor.protocol.base import ConfigError, CreorError
from creor.protocol.events import Event
from creor.protocol.messages import ModelRequest, Reply

# A provider calls this to show the user an event while a reply streams in.
ShowEvent = Callable[[Event], None]


class ModelSetupError(CreorError):
    """The user has to choose a model, or correct its key or address."""


class NoModelError(ModelSetupError, ConfigError):
    """The flags, the environment and the configuration lead to no usable model."""


class Unreachable(ModelSetupError):
    """No connection to the server could be opened."""


class RequestRejected(CreorError):
    """The server objects to something in the request."""


class NeedsResponses(RequestRejected):
    """The model takes this request only in the Responses format, and not as Chat Completions."""


class ContextOverflow(CreorError):
    """The request is larger than the model's context window."""


class RequestTooLarge(ContextOverflow):
    """The request has more bytes than the server, or a gateway before it, accepts."""


class TransientError(CreorError):
    """The failure is temporary, so the same request may work in a moment."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Endpoint:
    """Names a model, and holds everything that is needed to reach it."""

    provider: str
    model: str
    base_url: str = ""
    key: str | None = field(default=None, repr=False)
    key_variable: str | None = None  # Error messages tell the user to set this variable.
    format: WireFormat = "chat"
    stall_seconds: float = 300  # A request fails when the server is silent for this long.
    # Each request carries these names and values. They replace Creor's own headers of that name.
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"


class Provider(Protocol):
    """Sends requests to one model."""

    async def reply(self, request: ModelRequest, show: ShowEvent) -> Reply:
        """Return the model's reply, and show its text and reasoning as they arrive."""

    async def close(self) -> None:
        """Close the connections to the server."""
