"""Finds out which sandbox works on the user's system, by running a command in it."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from creor.config.home import Home
from creor.protocol.base import CreorError, describe_error
from creor.sandbox import advice
from creor.sandbox.bubblewrap import Bubblewrap, Programs
from creor.sandbox.cache_layers import Overlay
from creor.sandbox.private_view import PrivateView
from creor.sandbox.probe import probe
from creor.sandbox.programs import find_program
from creor.sandbox.scratch import Scratch
from creor.sandbox.seatbelt import Seatbelt

_PACKAGE_OF_PROGRAM = {"bwrap": "bubblewrap", "nsenter": "util-linux", "bash": "bash"}


@dataclass(frozen=True)
class SandboxSupport:
    """Describes the sandbox that works on this system, or why there is none."""

    name: str = ""
    problem: str | None = None  # This says, in Markdown, why none works and how to get one.
    programs: Programs | None = None  # This is set only for bubblewrap.
    # bubblewrap can lay overlays over the package caches. That takes its version 0.11.
    has_cache_layers: bool = False

    @property
    def works(self) -> bool:
        return self.problem is None


def find_support(root: Path, home: Home) -> SandboxSupport:
    """Try the platform's sandbox. This blocks, so call it from a worker thread."""
    if sys.platform not in ("linux", "darwin"):
        return SandboxSupport(
            problem="Creor has no sandbox for this system. On Windows, work in WSL 2."
        )
    scratch = Scratch(home, root)
    try:
        return _try_bubblewrap(root, scratch) if sys.platform == "linux" else _try_seatbelt(scratch)
    finally:
        scratch.remove()


def why_no_private_view(root: Path, home: Home) -> str | None:
    """Try the view of the workspace that previews and quick drafts need. This blocks."""
    scratch = Scratch(home, root)
    try:
        PrivateView(scratch.path, [Overlay(root, scratch.path / "upper")], {}).close()
    except (CreorError, OSError) as error:
        return describe_error(error)
    finally:
        scratch.remove()
    return None


def _try_bubblewrap(root: Path, scratch: Scratch) -> SandboxSupport:
    paths = {name: find_program(name, root) for name in _PACKAGE_OF_PROGRAM}
    missing = [_PACKAGE_OF_PROGRAM[name] for name, path in paths.items() if not path]
    if missing:
        return SandboxSupport(problem=advice.for_missing_packages(missing))
    programs = Programs(**{name: str(path) for name, path in paths.items()})
    try:
        sandbox, has_cache_layers = _start_bubblewrap(programs, scratch)
        probe(sandbox, programs.bash, scratch)
    except (CreorError, OSError, subprocess.SubprocessError) as error:
        cause = _sentence(error)
        fix = advice.for_failure(programs.bwrap, cause)
        return SandboxSupport(problem=f"bubblewrap fails: {cause} {fix}")
    return SandboxSupport("bubblewrap", programs=programs, has_cache_layers=has_cache_layers)


def _start_bubblewrap(programs: Programs, scratch: Scratch) -> tuple[Bubblewrap, bool]:
    """Start a sandbox with an overlay, or else one without. Also return whether it has one."""
    temporary = scratch.temporary
    try:
        return Bubblewrap(programs, temporary, [Overlay(temporary, scratch.path / "upper")]), True
    except CreorError:
        return Bubblewrap(programs, temporary), False


def _try_seatbelt(scratch: Scratch) -> SandboxSupport:
    try:
        probe(Seatbelt(scratch.temporary), "/bin/sh", scratch)
    except (CreorError, OSError, subprocess.SubprocessError) as error:
        fix = "If Creor runs inside another sandbox, start it outside. Otherwise report this fault."
        return SandboxSupport(problem=f"Seatbelt fails: {_sentence(error)} {fix}")
    return SandboxSupport("Seatbelt")


def _sentence(error: Exception) -> str:
    return describe_error(error).rstrip(".") + "."
