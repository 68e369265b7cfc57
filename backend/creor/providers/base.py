"""What the loop needs from a model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from creor.protocol.base import CreorError
from creor.protocol.messages import ModelRequest, Reply


class ModelSetupError(CreorError):
    """The user has to choose a model, or mend its key or address."""


class PassingError(CreorError):
    """The same request may work in a moment."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    base_url: str
    key: str | None = field(repr=False)
    key_variable: str | None

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"


class Provider(Protocol):
    endpoint: Endpoint

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply: ...

    async def close(self) -> None: ...
