"""One session's sandbox, started at its first command."""

import os
import threading
from contextlib import closing, suppress
from pathlib import Path

from creor.agent.sandboxing.policy import PolicyBuilder, SandboxPolicy
from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.sandbox import machine
from creor.sandbox.bubblewrap import Bubblewrap, Programs
from creor.sandbox.cache_layers import Overlay, cache_overlays, take_slot
from creor.sandbox.confinement import Sandbox
from creor.sandbox.namespaces import Namespaces
from creor.sandbox.private_view import PrivateView, why_not_coverable
from creor.sandbox.scratch import Scratch
from creor.sandbox.seatbelt import Seatbelt
from creor.sandbox.support import SandboxSupport
from creor.workspace.index.survey import SharedSurveys


class SessionSandbox:
    """Starts the sandbox when it is first needed. Call its methods from a worker thread."""

    def __init__(
        self,
        root: Path,
        home: Home,
        *,
        workspace: Path,
        keeps_caches: bool,
        surveys: SharedSurveys | None = None,
    ) -> None:
        """`root` may be a worktree of `workspace`, whose cache layers it then shares."""
        self.caches: list[Path] = []  # These are the caches of package managers.
        self.lock = threading.RLock()  # Commands that start in parallel take this.
        self._root = root
        self._home = home
        self._surveys = surveys
        self._workspace = workspace
        self._keeps_caches = keeps_caches
        self._policy_builder: PolicyBuilder | None = None
        self._scratch: Scratch | None = None
        self._sandbox: Sandbox | None = None

    def policy_builder(self, gate: Gate) -> PolicyBuilder:
        if self._policy_builder is None or self._policy_builder.gate is not gate:
            self._policy_builder = PolicyBuilder(gate, self._surveys)
        return self._policy_builder

    def started(self, support: SandboxSupport) -> Sandbox:
        """Return the sandbox, and start it if this is its first use."""
        if self._sandbox is None:
            self.caches = self._separate_caches(self.scratch())
            self._sandbox = self._start(support, self.scratch())
        return self._sandbox

    def scratch(self) -> Scratch:
        with self.lock:
            if self._scratch is None:
                self._scratch = Scratch(self._home, self._root)
            return self._scratch

    @property
    def namespaces(self) -> Namespaces | None:
        """Return the namespaces of a sandbox that has started, if it is one for Linux."""
        return self._sandbox.namespaces if isinstance(self._sandbox, Bubblewrap) else None

    def temporary_file(self, name: str) -> tuple[Path, str]:
        """Return the path of a temporary file, first as Creor sees it and then as commands do."""
        path = self.scratch().temporary / name
        return path, f"/tmp/{name}" if self.namespaces else str(path)

    def preview_sandbox(
        self, support: SandboxSupport, scratch: Scratch
    ) -> tuple[Bubblewrap, list[Overlay]]:
        """Return a new sandbox inside a private view, and that view's overlays.

        It is the same kind of view as a draft's. The first overlay is the workspace's.
        """
        self.started(support)
        assert support.programs and self._scratch
        temporary = self._scratch.temporary
        overlays = [
            Overlay(self._root, upper=scratch.path / "workspace"),
            Overlay(temporary, upper=scratch.path / "temporary"),
        ]
        for cache in self._cache_overlays(writes_to=scratch.path):
            if why_not_coverable(cache.folder, scratch.path) is None:
                overlays.append(cache)
        try:
            # The sandbox keeps the view's mounts for as long as it lasts.
            with closing(PrivateView(scratch.path, overlays, {})) as view:
                return Bubblewrap(support.programs, temporary, prefix=view.command_prefix), overlays
        except CreorError as error:
            raise CreorError(f"No preview is possible in this folder. {error}") from error

    def stop(self) -> None:
        """End the sandbox's processes, and keep its /tmp for the next start. This is quick."""
        if self._sandbox:
            self._sandbox.close()
        self._sandbox = None
        self._policy_builder = None

    def close(self) -> None:
        self.stop()
        if self._scratch:
            self._scratch.remove()
        self._scratch = None

    def _separate_caches(self, scratch: Scratch) -> list[Path]:
        """Return the caches that neither overlap the workspace nor hold the scratch folder."""
        caches = []
        for cache in machine.package_caches():
            overlaps = cache.is_relative_to(self._root) or self._root.is_relative_to(cache)
            if not overlaps and not scratch.path.is_relative_to(cache):
                caches.append(cache)
        return caches

    def _start(self, support: SandboxSupport, scratch: Scratch) -> Sandbox:
        if support.programs is None:
            return Seatbelt(scratch.temporary)
        if support.has_cache_layers:
            with suppress(CreorError, OSError):
                return self._start_with_cache_layers(support.programs, scratch)
            with suppress(CreorError):
                overlays = [
                    Overlay(cache, upper=scratch.path / f"cache-{number}")
                    for number, cache in enumerate(self.caches)
                ]
                return Bubblewrap(support.programs, scratch.temporary, overlays)
        return Bubblewrap(support.programs, scratch.temporary)

    def _start_with_cache_layers(self, programs: Programs, scratch: Scratch) -> Bubblewrap:
        slot = take_slot(self._cache_store()) if self._keeps_caches else None
        if slot is None:
            return Bubblewrap(programs, scratch.temporary, self._cache_overlays(scratch.path))
        try:
            overlays = self._cache_overlays(slot.path)
            return Bubblewrap(programs, scratch.temporary, overlays, held_open=[slot.lock])
        finally:
            os.close(slot.lock)

    def _cache_overlays(self, writes_to: Path) -> list[Overlay]:
        return cache_overlays(self.caches, store=self._cache_store(), writes_to=writes_to)

    def _cache_store(self) -> Path:
        return self._home.folder_for("caches", self._workspace)


def make_placeholders(policy: SandboxPolicy) -> list[Path]:
    """Create each opened file that is missing, because only a file that exists can be mounted."""
    placeholders = []
    for path in policy.opened:
        if policy.confinement.paths.get(path) == "writable" and not os.path.lexists(path):
            with suppress(OSError):
                path.touch(exist_ok=False)
                os.utime(path, (0, 0))  # A write will change this time.
                placeholders.append(path)
    return placeholders


def remove_unused_placeholders(placeholders: list[Path]) -> None:
    for path in placeholders:
        with suppress(OSError):
            status = path.stat()
            if status.st_mtime == 0 and status.st_size == 0:
                path.unlink()
