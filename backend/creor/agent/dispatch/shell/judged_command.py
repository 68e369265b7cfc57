"""A command together with the rules' opinion of it and what the user has allowed it."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from creor.agent.state.permissions import Permissions, SandboxExceptions
from creor.gate.commands import CommandRuling
from creor.gate.verdicts import Gate
from creor.tools.base import Command


@dataclass(frozen=True)
class JudgedCommand:
    tool: str
    command: Command
    analysis: CommandRuling
    allowed_once: SandboxExceptions = field(default_factory=SandboxExceptions)
    as_preview: bool = False
    plugin_folder: Path | None = None  # The command may read this, though it is in Creor's state.

    def sandbox_exceptions(self, permissions: Permissions) -> SandboxExceptions:
        """Return what the sandbox lets through. A rule that came later beats what was allowed."""
        gate = permissions.gate
        allowed = self.allowed_once | permissions.sandbox_exceptions

        network = allowed.network or gate.has_network or self.analysis.network
        if gate.config.network == "deny" or self.analysis.only_reads:
            network = False
        redirections = {path for path in self.analysis.writes_to if not gate.is_scratch(path)}
        paths = frozenset(
            path for path in allowed.paths | redirections if gate.may_make_writable(path)
        )
        unconfined = allowed.unconfined if gate.may_leave_sandbox else frozenset()
        return SandboxExceptions(network=network, paths=paths, unconfined=unconfined)

    def is_confined(self, permissions: Permissions) -> bool:
        if not permissions.gate.is_sandboxed:
            return False
        return self.command.text not in self.sandbox_exceptions(permissions).unconfined


async def judge_command(gate: Gate, tool: str, command: Command) -> JudgedCommand:
    analysis = await asyncio.to_thread(gate.judge_command, tool, command.effect)
    return JudgedCommand(tool, command, analysis)
