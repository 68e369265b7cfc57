"""Works out, before a command runs, what it needs beyond its sandbox."""

import os
from pathlib import Path

from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.agent.state.permissions import Permissions, SandboxExceptions
from creor.gate.git_commands import folders_that_get_hooks, removals
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.util.git_folders import git_folders
from creor.workspace.files.paths import display


def unmet_needs(judged: JudgedCommand, permissions: Permissions) -> SandboxExceptions:
    """Return what the model has asked for, or the command plainly needs, and it does not have."""
    if not judged.is_confined(permissions):
        return SandboxExceptions()
    if judged.command.wants_no_sandbox:
        return SandboxExceptions(unconfined=frozenset([judged.command.text]))
    gate = permissions.gate
    opened = [*permissions.sandbox_exceptions.paths, *gate.writable_roots]

    def is_writable(path: Path) -> bool:
        if is_protected(gate, path) or not gate.may_make_writable(path):
            return False
        return gate.is_inside(path) or any(map(path.is_relative_to, opened))

    wanted = [*judged.command.writable_paths, *_implied_paths(judged, gate)]
    paths = (path_to_open(gate, path) or path for path in wanted if not is_writable(path))
    return SandboxExceptions(paths=frozenset(paths))


def ruling_on_needs(gate: Gate, needs: SandboxExceptions) -> Ruling | None:
    """No rule or policy opens the sandbox unasked, so this never allows."""
    if needs.unconfined:
        if not gate.may_leave_sandbox or gate.why_locked("edit"):
            reason = (
                "No command may leave the sandbox while changes are locked or creor.json denies "
                "the network. Run it without `unsandboxed`."
            )
            return Ruling("deny", reason)
        reason = "The model asks to run it outside the sandbox."
        return Ruling("ask", reason, remedy="--sandbox danger-full-access with --auto high")
    if not needs.paths:
        return None
    names = ", ".join(sorted(display(path, gate.root) for path in needs.paths))
    if not all(map(gate.may_make_writable, needs.paths)):
        return Ruling("deny", f"The rules or the mode forbid a change to {names}.")
    if not all(path_to_open(gate, path) for path in needs.paths):
        return Ruling("deny", f"The sandbox cannot open {names}. Ask for `unsandboxed` instead.")
    if any(is_protected(gate, path) for path in needs.paths):
        return Ruling("ask", f"It needs to change {names}, which controls what runs.")
    reason = f"It needs to change {names}, outside the workspace."
    return Ruling("ask", reason, remedy="sandbox.filesystem.writable_roots in creor.json")


def is_protected(gate: Gate, path: Path) -> bool:
    return gate.paths.access(path.as_posix())[0] == "protected"


def path_to_open(gate: Gate, path: Path) -> Path | None:
    """Return what must be writable for a path to be made or replaced. That is never all of home."""
    protected = [each for each in (path, *path.parents) if gate.places.is_protected(str(each))]
    if protected:
        return protected[-1]
    if gate.is_inside(path) and path.is_file():
        return path
    folder = next(each for each in (path, *path.parents) if os.path.isdir(each))
    if Path.home().resolve().is_relative_to(folder):
        return path if os.path.isfile(path) else None
    return folder if gate.may_make_writable(folder) else None


def _implied_paths(judged: JudgedCommand, gate: Gate) -> list[Path]:
    script = judged.analysis.script
    repositories = map(git_folders, folders_that_get_hooks(script))
    paths = [repository.shared / "hooks" for repository in repositories if repository]
    # git would forget a worktree even if it could not delete its files.
    for worktree in removals(script).worktrees:
        if (worktree / ".git").is_file() and not gate.is_inside(worktree):
            paths.append(worktree.parent)
    return paths
