"""Stores a model in a small, versioned JSON file that several processes may change."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock
from pydantic import ValidationError

from creor.protocol.base import ConfigError, Model


class Versioned(Model):
    # A subclass raises this default when older versions of Creor can no longer read its files.
    format: int = 1


Stored = TypeVar("Stored", bound=Versioned)


class VersionedJsonFile(Generic[Stored]):
    """Loads and updates one file. Its methods block."""

    def __init__(self, file: Path, kind: type[Stored]) -> None:
        self._file = file
        self._kind = kind

    def load(self) -> Stored:
        """Return the stored value, or the model's defaults if there is no file yet."""
        if not self._file.exists():
            return self._kind()
        try:
            data = json.loads(self._file.read_bytes())
            supported_format = self._kind.model_fields["format"].default
            if data["format"] > supported_format:
                raise ConfigError(f"{self._file} was written by a newer Creor. Upgrade Creor.")
            return self._kind.model_validate(data)
        except (ValueError, TypeError, KeyError, ValidationError) as error:
            raise ConfigError(f"{self._file} is damaged. Repair it or delete it.") from error

    def update(self, change: Callable[[Stored], Stored]) -> None:
        """Apply a change under a lock, and replace the file atomically."""
        with FileLock(self._file.with_suffix(".lock")):
            updated = change(self.load())
            temporary = self._file.with_suffix(".new")
            temporary.write_text(updated.model_dump_json(indent=2), encoding="utf-8")
            temporary.replace(self._file)
