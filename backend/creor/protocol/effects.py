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
class RunCommand:
    command: str
    workdir: Path


Effect = ReadPath | ChangePath | RunCommand
