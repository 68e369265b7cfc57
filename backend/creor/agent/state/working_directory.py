"""Where a session works: in its workspace, or in a worktree of it."""

import asyncio
from pathlib import Path

from creor.agent.sandboxing.session_sandbox import SessionSandbox
from creor.agent.state.project import Project
from creor.protocol.board import Worktree
from creor.workspace.index.seen_files import SeenFiles


class WorkingDirectory:
    def __init__(self, project: Project, worktree: Worktree | None = None) -> None:
        self.worktree = worktree or Worktree()
        self.project = (
            project.in_worktree(Path(self.worktree.root)) if self.worktree.name else project
        )
        self.session_sandbox = SessionSandbox(self.project.root, project.home)
        self.seen = SeenFiles(self.project.workspace)

    async def close(self) -> None:
        await asyncio.to_thread(self.session_sandbox.close)
        self.seen.close()
        if self.worktree.name:
            await self.project.close_own_services()
