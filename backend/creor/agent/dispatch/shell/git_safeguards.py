"""All that makes git work in the sandbox, set up before one run and concluded after it."""

import asyncio
import shutil
from dataclasses import replace
from pathlib import Path

from creor.agent.dispatch.shell.execution import CommandRun
from creor.agent.dispatch.shell.git_rollback import GitRollback, repository_to_watch
from creor.agent.dispatch.shell.git_settings import (
    PrivateGitConfig,
    describe_lost_settings,
    private_git_configs,
)
from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.agent.sandboxing.policy import SandboxPolicy
from creor.gate.git_commands import uses_git
from creor.protocol.base import CreorError, describe_error
from creor.protocol.events import Notice
from creor.sandbox.spawning import Launch
from creor.util.git_folders import git_folders
from creor.util.ids import new_id
from creor.workspace.git.hidden_files import SkippedFiles, ignore_rules
from creor.workspace.journal.recorder import Recording
from creor.workspace.undo.reporting import listing


class GitSafeguards:
    def __init__(self, run: CommandRun, judged: JudgedCommand, policy: SandboxPolicy) -> None:
        self._run = run
        self._judged = judged
        self._policy = policy
        self._project = run.turn.project
        self._sandbox = run.turn.directory.sandbox
        self._configs: list[PrivateGitConfig] = []
        self._rollback: GitRollback | None = None
        self._ignore_file: Path | None = None
        self._warnings: list[str] = []
        project = self._project
        self._skipped = SkippedFiles(project.home.place_of("skipped", project.origin), project.root)

    def prepare(self, launch: Launch) -> Launch:
        """Add to the policy's confinement, and return the launch with git's variables.

        This blocks.
        """
        script = self._judged.analysis.script
        root = self._project.root
        variables: dict[str, str] = {}
        if uses_git(script):
            variables |= self._pass_over_hidden_files(launch.environment)
        if self._sandbox.namespaces:
            scratch = self._sandbox.scratch().path
            self._configs = private_git_configs(script, self._policy, root=root, scratch=scratch)
            for each in self._configs:
                self._policy.confinement.private_copies[each.config] = each.copy
        # A job can outlast the record from which its files would be restored.
        folders = repository_to_watch(script, self._policy, root)
        if folders and not self._judged.command.in_background:
            trace, trace_as_seen = self._sandbox.temporary_file(f".git-trace-{new_id()}")
            self._rollback = GitRollback(self._project, folders, policy=self._policy, trace=trace)
            variables |= {"GIT_TRACE2_EVENT": trace_as_seen, "LANGUAGE": "en"}
        return replace(launch, environment=launch.environment | variables)

    async def finish(self, recording: Recording | None) -> None:
        try:
            if self._rollback:
                async with self._project.recording_lock:
                    await asyncio.to_thread(self._roll_back_if_stopped, self._rollback, recording)
        finally:
            await asyncio.to_thread(self._conclude)
        for warning in self._warnings:
            self._run.turn.transcript.record(Notice(text=warning))
        self._run.effects.notes += self._warnings

    def _pass_over_hidden_files(self, environment: dict[str, str]) -> dict[str, str]:
        project = self._project
        folders = git_folders(project.root)
        if folders is None:
            return {}
        hidden = [
            path
            for path, reach in self._policy.confinement.paths.items()
            if reach == "hidden" and path.is_relative_to(project.root)
        ]
        if not hidden:
            return {}
        self._ignore_file, file_as_seen = self._sandbox.temporary_file(f".git-ignore-{new_id()}")
        try:
            with self._ignore_file.open("xb") as file:
                file.write(ignore_rules(project.root, folders.top, hidden))
            skipped = self._skipped.mark(folders.top, hidden)
        except (CreorError, OSError) as error:
            self._warnings.append(f"git may stop at a hidden file. {describe_error(error)}")
            return {}
        if skipped:
            self._run.effects.notes.append(
                f"git passes over {listing(skipped)}, which the sandbox hides. "
                "Only the user can commit a change to that."
            )
        number = int(environment.get("GIT_CONFIG_COUNT") or 0)
        return {
            "GIT_CONFIG_COUNT": str(number + 1),
            f"GIT_CONFIG_KEY_{number}": "core.excludesFile",
            f"GIT_CONFIG_VALUE_{number}": file_as_seen,
        }

    def _roll_back_if_stopped(self, rollback: GitRollback, recording: Recording | None) -> None:
        run = self._run
        run.stopped_git = rollback.roll_back_if_stopped(
            recording, output=run.printed, quarantined=[each.path for each in run.quarantined]
        )
        if run.was_taken_back and run.quarantined:
            shutil.rmtree(run.quarantined[0].quarantine_folder, ignore_errors=True)
            run.quarantined = []

    def _conclude(self) -> None:
        for config in self._configs:
            if not self._run.was_taken_back:
                self._take_over(config)
        # A process that is still running needs its files, which then go with the session.
        namespaces = self._sandbox.namespaces
        if namespaces and not namespaces.has_processes():
            for config in self._configs:
                config.remove()
            if self._ignore_file:
                self._ignore_file.unlink(missing_ok=True)
        try:
            self._skipped.release()
        except (CreorError, OSError) as error:
            self._warnings.append(
                "Hidden files are still marked skip-worktree in git's index. "
                f"The next command tries again to clear that. {describe_error(error)}"
            )

    def _take_over(self, config: PrivateGitConfig) -> None:
        paths = self._policy.confinement.paths
        writable = [path for path, reach in paths.items() if reach == "writable"]
        try:
            if risky := config.take_over(self._project.root, writable):
                self._run.risky_settings.append(risky)
        except (CreorError, OSError) as error:
            self._warnings.append(describe_lost_settings(error))
