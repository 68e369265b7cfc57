"""One session's sandbox, started at its first command."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from creor.agent.sandboxing.policy import PolicyBuilder, SandboxPolicy
from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.sandbox import machine
from creor.sandbox.bubblewrap import Bubblewrap
from creor.sandbox.confinement import Sandbox
from creor.sandbox.scratch import Scratch
from creor.sandbox.seatbelt import Seatbelt
from creor.sandbox.support import Support


class SessionSandbox:
    """Its methods block."""

    def __init__(self, root: Path, home: Home) -> None:
        self.caches: list[Path] = []
        self.lock = threading.Lock()  # for commands that start side by side
        self._root, self._home = root, home
        self._fencer: PolicyBuilder | None = None
        self._scratch: Scratch | None = None
        self._sandbox: Sandbox | None = None

    def policy_builder(self, gate: Gate) -> PolicyBuilder:
        if self._fencer is None or self._fencer.gate is not gate:
            self._fencer = PolicyBuilder(gate)
        return self._fencer

    def sandbox(self, support: Support) -> Sandbox:
        if self._sandbox is None:
            self._scratch = scratch = self._scratch or Scratch(self._home, self._root)
            self.caches = [
                cache
                for cache in machine.package_caches()
                if not cache.is_relative_to(self._root)
                if not (self._root.is_relative_to(cache) or scratch.path.is_relative_to(cache))
            ]
            self._sandbox = self._start(support, scratch)
        return self._sandbox

    def view(self, support: Support, scratch: Scratch) -> Bubblewrap:
        """A sandbox of its own, where nothing that is written reaches the real files."""
        self.sandbox(support)
        assert support.programs and self._scratch
        temporary = self._scratch.temporary
        try:
            layered = [self._root, temporary, *self.caches]
            return Bubblewrap(support.programs, scratch.path, temporary, layered)
        except CreorError as error:
            raise CreorError(f"No preview is possible in this folder. {error}") from error

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
        if self._scratch:
            self._scratch.remove()
        self._sandbox = self._scratch = None

    def _start(self, support: Support, scratch: Scratch) -> Sandbox:
        if support.programs is None:
            return Seatbelt(scratch.temporary)
        if support.has_overlays:
            # Programs outside the sandbox run what caches hold, so writes there do not last.
            with suppress(CreorError):
                return Bubblewrap(support.programs, scratch.path, scratch.temporary, self.caches)
        return Bubblewrap(support.programs, scratch.path, scratch.temporary, [])


def make_placeholders(sandbox_policy: SandboxPolicy) -> list[Path]:
    """A file that is opened alone has to exist, to be mounted."""
    made = []
    for path in sandbox_policy.opened:
        if sandbox_policy.confinement.paths.get(path) == "writable" and not os.path.lexists(path):
            with suppress(OSError):
                path.touch(exist_ok=False)
                os.utime(path, (0, 0))
                made.append(path)
    return made


def remove_unused(placeholders: list[Path]) -> None:
    for path in placeholders:
        with suppress(OSError):
            if not path.stat().st_mtime and not path.stat().st_size:
                path.unlink()
