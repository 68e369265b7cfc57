"""Reads the user's and the project's creor.json, and holds an untrusted project to tightening."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pyjson5
from pydantic import ValidationError

from creor.config.home import Home
from creor.config.schema import ConfigFile, ProviderSettings, Timeouts
from creor.protocol.base import ConfigError
from creor.protocol.decoding import decode


@dataclass(frozen=True)
class Layer:
    path: Path
    settings: ConfigFile


@dataclass(frozen=True)
class Config:
    user: Layer
    project: Layer
    trusted: bool = False

    @property
    def model(self) -> str | None:
        return self.project.settings.model or self.user.settings.model

    @property
    def providers(self) -> dict[str, ProviderSettings]:
        own = self.project.settings.providers if self.trusted else {}
        return self.user.settings.providers | own

    @property
    def timeouts(self) -> Timeouts:
        return self.project.settings.timeouts or self.user.settings.timeouts or Timeouts()

    @property
    def loosening(self) -> list[str]:
        """What the project's file would permit if it were trusted."""
        settings = self.project.settings
        rules = settings.permissions.items()
        return sorted(
            [f"allow {name}" for name, verdict in rules if verdict == "allow"]
            + [f"send code to {p.base_url}" for p in settings.providers.values()]
        )

    @property
    def loosening_digest(self) -> str:
        return hashlib.sha256(json.dumps(self.loosening).encode()).hexdigest()


def load_config(home: Home, root: Path) -> Config:
    return Config(_load_layer(home.config), _load_layer(root))


def _load_layer(folder: Path) -> Layer:
    path = folder / "creor.json"
    if not path.exists():
        return Layer(path, ConfigFile())
    text = decode(path.read_bytes()).text or ""
    try:
        return Layer(path, ConfigFile.model_validate(pyjson5.decode(text)))
    except pyjson5.Json5Exception as error:
        near = re.search(r"near (\d+)", str(error.message))
        line = text.count("\n", 0, int(near[1]) if near else 0) + 1
        raise ConfigError(f"{path}:{line}: {error.message}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        cause, *word = fault.get("ctx", {}).get("error", ValueError(fault["msg"])).args
        line = text.count("\n", 0, max(text.find(str(word[0])), 0) if word else 0) + 1
        raise ConfigError(f"{path}:{line}: {cause}") from error
