"""Where a session works: in its workspace, or in a git worktree of it."""

import asyncio
import copy
from dataclasses import replace
from pathlib import Path

from creor.agent.sandboxing.session_sandbox import SessionSandbox
from creor.agent.state.project import Project
from creor.gate.verdicts import Gate
from creor.intel.service import Intel
from creor.protocol.board import Worktree
from creor.sandbox.network.session_network import SessionNetwork
from creor.sandbox.support import SandboxSupport
from creor.workspace.files.private_tmp import PrivateTmp
from creor.workspace.index.seen_files import SeenFiles


class WorkingDirectory:
    """The project as seen from that folder, its sandbox, and the files that the model has read."""

    def __init__(self, project: Project, worktree: Worktree | None = None) -> None:
        self.worktree = worktree or Worktree()
        if self.worktree.name:
            project = project.in_worktree(Path(self.worktree.root))
        self.project = project
        self.sandbox = SessionSandbox(
            project.root,
            project.home,
            workspace=project.origin,
            keeps_caches=True,
            surveys=project.surveys,
        )
        self.tmp = PrivateTmp(project.root)
        # Tools resolve paths in this, and not in the project's, which knows of no session's /tmp.
        self.workspace = replace(project.workspace, private_tmp=self.tmp)
        self.network = SessionNetwork(lambda: self.sandbox.namespaces)
        self.seen = SeenFiles(project.workspace)
        self._intel: Intel | None = None

    def intel(self, gate: Gate) -> Intel:
        """Return the folder's language servers and code index, under these rules."""
        if self._intel is None or self._intel.gate is not gate:
            self._intel = Intel(self.project.intelligence, gate)
        return self._intel

    def use_private_tmp(self, support: SandboxSupport, gate: Gate) -> None:
        """Give the file tools the /tmp that commands now have. This blocks."""
        has_own_tmp = gate.is_sandboxed and support.programs is not None
        self.tmp.folder = self.sandbox.scratch().temporary if has_own_tmp else None

    def with_nothing_seen(self) -> "WorkingDirectory":
        """Return the same folder for a child agent."""
        other = copy.copy(self)
        other.seen = SeenFiles(self.project.workspace)
        return other

    async def release(self) -> None:
        """Stop the sandbox until the next command. Call this only while nothing runs in it."""
        network = self.network
        self.network = SessionNetwork(lambda: self.sandbox.namespaces)
        self.sandbox.stop()
        await network.close()

    async def close(self) -> None:
        await self.network.close()
        await asyncio.to_thread(self.sandbox.close)
        if self.worktree.name:
            await self.project.close_own_services()
