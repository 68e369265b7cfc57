"""Lets a command change git's settings in a private copy, and then takes over what is safe.

A real `.git/config` is never writable in the sandbox, not even briefly: the editor's own git would
run whatever program it named.
"""

import asyncio
import os
import shlex
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from creor.agent.dispatch.authorize import Card, CardAnswer, PermissionRequest, authorize
from creor.agent.sandboxing.policy import SandboxPolicy
from creor.agent.state.turn import Turn
from creor.gate.git_commands import git_commands
from creor.gate.ruling import Ruling
from creor.gate.shell import Script
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval
from creor.protocol.base import CreorError, describe_error
from creor.protocol.effects import ChangePath
from creor.protocol.events import Notice
from creor.sandbox.confinement import PRIVATE_COPIES_FOLDER
from creor.tools.result import Result
from creor.util.git_folders import GitFolders, git_folders
from creor.workspace.files import disk
from creor.workspace.git import settings
from creor.workspace.git.settings import SettingChange


@dataclass(frozen=True)
class RiskySettings:
    """Changes that could make git run a program, and that have not been made."""

    config: Path
    changes: list[SettingChange]

    def describe(self) -> str:
        keys = ", ".join(change.key for change in self.changes)
        commands = "; ".join(map(_command_for, self.changes))
        return (
            f"The sandbox did not keep the git setting {keys}, since such a setting could make git "
            f"run a program. The user can make it with: {commands}"
        )


class PrivateGitConfig:
    """One command's copy of one repository's settings. Its methods block."""

    def __init__(self, folders: GitFolders, scratch: Path) -> None:
        self.config = folders.shared / "config"
        self._top = folders.top
        self._original = self.config.read_bytes()
        (folders.shared / PRIVATE_COPIES_FOLDER).mkdir(exist_ok=True)
        self.copy = Path(tempfile.mkdtemp(prefix="git-", dir=scratch), "copy", "config")
        self.copy.parent.mkdir()
        self.copy.write_bytes(self._original)

    def take_over(self, root: Path, writable: list[Path]) -> RiskySettings | None:
        """Make the harmless changes in the real file, and return the others."""
        content = disk.read_raw(self.copy)
        if content is None or content.kind != "file" or content.data == self._original:
            return None
        after = settings.parse_settings(content.data, root)
        before = settings.parse_settings(self._original, root)
        changes = settings.changed_settings(before, after)
        harmless = [
            change
            for change in changes
            if settings.is_harmless(
                change, before=before, after=after, top=self._top, writable=writable
            )
        ]
        if harmless:
            settings.apply_settings(self.config, harmless, root)
        risky = [change for change in changes if change not in harmless]
        return RiskySettings(self.config, risky) if risky else None

    def remove(self) -> None:
        shutil.rmtree(self.copy.parent.parent, ignore_errors=True)


def private_git_configs(
    script: Script, policy: SandboxPolicy, *, root: Path, scratch: Path
) -> list[PrivateGitConfig]:
    """Copy the settings of the workspace's repository, and of each that the script runs git in."""
    places = {root, *(command.folder for command in git_commands(script) if command.folder)}
    repositories = {found.shared: found for place in places if (found := git_folders(place))}
    copies = []
    for shared, folders in repositories.items():
        config = shared / "config"
        guard = policy.guards.get(config)
        is_protected_file = guard and guard.access == "protected" and guard.link is None
        is_only_guarded_file = (
            policy.confinement.reach(config) == "read-only"
            and policy.confinement.reach(shared) == "writable"
        )
        if is_protected_file and is_only_guarded_file and os.path.isfile(config):
            with suppress(OSError):  # The file then stays read-only, and a write to it is reported.
                copies.append(PrivateGitConfig(folders, scratch))
    return copies


async def ask_about_settings(turn: Turn, risky: RiskySettings, command: str) -> str:
    """Make the changes if the user agrees, and return a note for the model."""
    refusal = await authorize(_SettingsRequest(risky, command), turn.permissions, turn.user)
    if refusal:
        note = refusal.text
    else:
        try:
            root = turn.project.root
            await asyncio.to_thread(settings.apply_settings, risky.config, risky.changes, root)
            return "The user allowed the command's changes to git's settings."
        except (CreorError, OSError) as error:
            note = describe_lost_settings(error)
    turn.transcript.record(Notice(text=turn.redact(note)))
    return note


def describe_lost_settings(error: Exception) -> str:
    return f"The command's changes to git's settings were not kept. {describe_error(error)}"


@dataclass(frozen=True)
class _SettingsRequest(PermissionRequest):
    risky: RiskySettings
    command: str

    async def judge(self, gate: Gate) -> Ruling:
        ruling = gate.judge("edit", [ChangePath(self.risky.config)])
        if ruling.verdict == "deny":
            return ruling
        return Ruling("ask", "Such a setting could make git run a program outside the sandbox.")

    async def card(self, ruling: Ruling) -> Card:
        approval = Approval(
            kind="blocked",
            title="Keep this change to git's settings?",
            reason=f"{ruling.reason} The command does not run again.",
            detail="\n".join(map(str, self.risky.changes)),
            command=self.command,
        )
        return Card(approval)

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        if answer.decision.allowed:
            return None
        keys = ", ".join(change.key for change in self.risky.changes)
        text = f"The user declined the change to the git setting {keys}, so it was not kept."
        if answer.decision.feedback:
            text += f" They said: {answer.decision.feedback}"
        return Result(text, "blocked", "denied")

    def refusal(self, ruling: Ruling) -> Result:
        return Result(self.risky.describe(), "blocked", "denied")


def _command_for(change: SettingChange) -> str:
    if not change.values:
        return shlex.join(["git", "config", "--unset-all", change.key])
    return shlex.join(["git", "config", change.key, change.values[-1]])
