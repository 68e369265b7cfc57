"""The base model and the errors that users are meant to read."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from creor.util.text import without_surrogates


class CreorError(Exception):
    """An expected failure. Its text is shown as it is, so it names the cause and the next step."""


class ConfigError(CreorError):
    """The usage or the configuration is wrong. The command line then exits with status 2."""


class PromptError(ConfigError):
    """The message cannot be sent as it is, so the user should get it back to change it."""


class Model(BaseModel):
    """A value that crosses a process boundary or is stored."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, json_schema_serialization_defaults_required=True
    )

    @model_validator(mode="before")
    @classmethod
    def _clean(cls, data: Any, info: ValidationInfo) -> Any:
        if info.mode == "json":
            return data  # The JSON parser has already refused any lone surrogate.
        return without_surrogates(data)


def describe_invalid(error: ValidationError) -> str:
    faults = [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()[:5]
    ]
    return "; ".join(f"{place}: {cause}" if place else cause for place, cause in faults)


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, CreorError):
        return str(error)
    return f"{type(error).__name__}: {error}"
