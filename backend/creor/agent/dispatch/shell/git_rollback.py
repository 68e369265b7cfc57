"""Takes a command back if the sandbox stopped git halfway through changing the working files.

git writes what it can and reports the rest. That leaves files of two commits side by side, and a
second try fails on them.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from creor.agent.sandboxing.policy import SandboxPolicy
from creor.agent.state.project import Project
from creor.gate.git_commands import git_commands
from creor.gate.shell import Script
from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import FileChange, same_content
from creor.sandbox import blocked
from creor.util.git_folders import GitFolders, git_folders
from creor.workspace.files import disk
from creor.workspace.git.checkpoint import GitCheckpoint
from creor.workspace.journal.recorder import Recording
from creor.workspace.journal.repositories import Repository
from creor.workspace.journal.saved_versions import save_versions
from creor.workspace.landing import writing


@dataclass(frozen=True)
class StoppedGit:
    top: Path
    paths: list[Path]  # git had to change these, and the sandbox did not let it.
    why_not_taken_back: str = ""

    def describe_outcome(self) -> str:
        if self.why_not_taken_back:
            return (
                f"git stopped halfway, and Creor could not take that back. "
                f"{self.why_not_taken_back} Look at `git status` before going on."
            )
        return "Creor took the whole command back, so the files and the branches are as before it."


def repository_to_watch(script: Script, policy: SandboxPolicy, root: Path) -> GitFolders | None:
    """Return the repository whose working files the script has git change, if there is one."""
    for command in git_commands(script):
        folders = git_folders(command.folder or root) if command.writes_files else None
        if folders and policy.confinement.reach(folders.shared) == "writable":
            return folders
    return None


class GitRollback:
    """Make this just before the command starts. Its methods block.

    git also writes its errors to `trace`, where a redirection or a `| tail` cannot lose them.
    """

    def __init__(
        self, project: Project, folders: GitFolders, *, policy: SandboxPolicy, trace: Path
    ) -> None:
        self._project = project
        self._top = folders.top
        self._policy = policy
        self._trace = trace
        self._repository = Repository(project.root, folders.top)
        self._start = self._repository.position()
        self._checkpoint: GitCheckpoint | None = None
        self._why_no_checkpoint = ""
        try:
            self._checkpoint = GitCheckpoint(folders)
        except (CreorError, OSError) as error:
            self._why_no_checkpoint = describe_error(error)

    def roll_back_if_stopped(
        self, recording: Recording | None, *, output: str, quarantined: list[Path]
    ) -> StoppedGit | None:
        paths = self._unwritten_paths(output) + self._undeleted_paths() + self._tracked(quarantined)
        if not paths:
            return None
        paths = list(dict.fromkeys(paths))
        try:
            self._roll_back(recording)
        except (CreorError, OSError) as error:
            return StoppedGit(self._top, paths, why_not_taken_back=describe_error(error))
        return StoppedGit(self._top, paths)

    def _unwritten_paths(self, output: str) -> list[Path]:
        names = blocked.files_that_git_could_not_write("\n".join([output, *self._traced_errors()]))
        paths = [self._top / name for name in names]
        return [path for path in paths if self._is_out_of_reach(path)]

    def _traced_errors(self) -> list[str]:
        errors = []
        with suppress(CreorError, OSError):
            content = disk.read_raw(self._trace)
            self._trace.unlink()
            for line in content.data.split(b"\n") if content else []:
                if line.startswith(b'{"event":"error"'):
                    with suppress(ValueError, KeyError):
                        errors.append(str(json.loads(line.decode(errors="replace"))["msg"]))
        return errors

    def _undeleted_paths(self) -> list[Path]:
        """git only warns when it cannot delete a file, so the commits have to tell."""
        paths = []
        with suppress(CreorError, OSError):
            for move in self._repository.moves(self._start, self._repository.position()):
                if move.kind not in ("switch", "update"):
                    continue
                for path, change in self._repository.changed_blobs(move.old, move.new).items():
                    if change.new is None and self._is_out_of_reach(path) and path.is_file():
                        paths.append(path)
        return [path for path in paths if not self._tracked([path])]

    def _tracked(self, paths: list[Path]) -> list[Path]:
        tracked = []
        for path in paths:
            if path.is_relative_to(self._top):
                name = path.relative_to(self._top).as_posix()
                with_prefix = self._repository.tracked_with_prefix(name)
                if any(each == name or each.startswith(f"{name}/") for each in with_prefix):
                    tracked.append(path)
        return tracked

    def _is_out_of_reach(self, path: Path) -> bool:
        is_working_file = ".." not in path.parts and path.is_relative_to(self._top)
        return is_working_file and self._policy.confinement.reach(path) != "writable"

    def _roll_back(self, recording: Recording | None) -> None:
        project = self._project
        if self._checkpoint is None:
            raise CreorError(self._why_no_checkpoint)
        if recording is None:
            raise CreorError("Undo did not cover the command.")
        is_top_writable = self._policy.confinement.reach(self._top) == "writable"
        if is_top_writable and not self._top.is_relative_to(project.root):
            raise CreorError("Undo does not cover the files above the workspace.")
        project.claims.wait_for_saves()
        so_far = project.recorder.changes_so_far(recording)
        if any(omission.is_loss for omission in so_far.omissions):
            raise CreorError("The command also changed files of which undo has no copy.")

        changes = []
        for change in map(project.journal.change_of, so_far.steps):
            found = disk.read_raw(change.path)
            if same_content(found, change.after):  # Otherwise the user has saved it since.
                changes.append(FileChange(change.path, found, change.before))
        versions = [(step.path, step.after) for step in so_far.steps]
        save_versions(project.journal, versions, "before a stopped git command was taken back")
        writing.write(writing.new_folders(changes) + changes)
        self._checkpoint.restore()
