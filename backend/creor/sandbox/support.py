"""Finds out which sandbox works on the user's system, by running an empty command in it."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from creor.config.home import Home
from creor.protocol.base import CreorError, describe_error
from creor.sandbox.bubblewrap import Bubblewrap, Programs
from creor.sandbox.cache_layers import Overlay
from creor.sandbox.confinement import Confinement, Sandbox
from creor.sandbox.programs import find_program
from creor.sandbox.scratch import Scratch
from creor.sandbox.seatbelt import Seatbelt
from creor.sandbox.spawning import Launch

_PACKAGE_OF_PROGRAM = {"bwrap": "bubblewrap", "nsenter": "util-linux", "bash": "bash"}
_PROBE_SECONDS = 10
_NAMESPACE_ADVICE = (
    "It needs user namespaces. On Ubuntu 24.04 and later, give /usr/bin/bwrap an AppArmor profile "
    "that allows `userns`. In Docker, run with `--security-opt seccomp=unconfined --security-opt "
    "apparmor=unconfined --security-opt systempaths=unconfined`."
)


@dataclass(frozen=True)
class SandboxSupport:
    """Describes the sandbox that works on this system, or why there is none."""

    name: str = ""
    problem: str | None = None  # This says why no sandbox works, and how to get one.
    programs: Programs | None = None  # This is set only for bubblewrap.
    no_preview: str | None = None  # This says why there are no overlays, which previews need.

    @property
    def works(self) -> bool:
        return self.problem is None

    @property
    def has_overlays(self) -> bool:
        return self.works and self.no_preview is None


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


def _try_bubblewrap(root: Path, scratch: Scratch) -> SandboxSupport:
    paths = {name: find_program(name, root) for name in _PACKAGE_OF_PROGRAM}
    missing = " ".join(_PACKAGE_OF_PROGRAM[name] for name, path in paths.items() if not path)
    if missing:
        return SandboxSupport(
            problem=f"Install {missing}, for example with `sudo apt install {missing}`."
        )
    programs = Programs(**{name: str(path) for name, path in paths.items()})
    try:
        sandbox, no_preview = _start_bubblewrap(programs, scratch)
        _run_empty_command(sandbox, programs.bash)
    except (CreorError, OSError, subprocess.SubprocessError) as error:
        return SandboxSupport(
            problem=f"bubblewrap fails: {describe_error(error)} {_NAMESPACE_ADVICE}"
        )
    return SandboxSupport("bubblewrap", programs=programs, no_preview=no_preview)


def _start_bubblewrap(programs: Programs, scratch: Scratch) -> tuple[Bubblewrap, str | None]:
    """Start a sandbox with an overlay. If that fails, start one without, and also return why."""
    temporary = scratch.temporary
    try:
        return Bubblewrap(programs, temporary, [Overlay(temporary, scratch.path / "upper")]), None
    except CreorError as error:
        no_preview = f"It needs bubblewrap 0.11 and Linux 5.11, or later. {error}"
        return Bubblewrap(programs, temporary), no_preview


def _try_seatbelt(scratch: Scratch) -> SandboxSupport:
    try:
        _run_empty_command(Seatbelt(scratch.temporary), "/bin/sh")
    except (CreorError, OSError, subprocess.SubprocessError) as error:
        advice = "It cannot start inside another sandbox."
        return SandboxSupport(problem=f"Seatbelt fails: {describe_error(error)} {advice}")
    return SandboxSupport("Seatbelt", no_preview="macOS has no copy-on-write view of a folder.")


def _run_empty_command(sandbox: Sandbox, shell: str) -> None:
    """Run a command that does nothing, and close the sandbox. Raise an error if it fails."""
    try:
        launch = Launch(
            [shell, "-c", ":"], workdir=Path(os.sep), environment={}, timeout_seconds=_PROBE_SECONDS
        )
        _run_and_check(sandbox.confine(launch, Confinement({})))
    finally:
        sandbox.close()


def _run_and_check(launch: Launch) -> None:
    result = subprocess.run(
        launch.argv, env={}, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
    )
    if result.returncode == 0:
        return
    error_output = result.stderr.decode(errors="replace")
    retry = launch.mend(error_output) if launch.mend else None
    if retry is None:
        raise CreorError(error_output.strip())
    _run_and_check(retry)
