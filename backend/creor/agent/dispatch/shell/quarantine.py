"""Moves the protected paths that a command has made out of the workspace.

The sandbox guards a path with a mount, and so cannot guard one that does not exist yet.
"""

import asyncio
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from creor.agent.sandboxing.policy import PolicyBuilder, SandboxPolicy
from creor.agent.sandboxing.removals import copy_of
from creor.agent.state.project import Project
from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, FileChange, same_content
from creor.sandbox.git import Git
from creor.util.git_folders import git_folders
from creor.util.ids import new_id
from creor.workspace.files import disk
from creor.workspace.index.survey import Guard

# `git init`, `clone` and `submodule` write these settings. None of them names a program.
_HARMLESS_GIT_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode"
    r"|symlinks|worktree|autocrlf)|user\.(name|email)|extensions\.(objectformat|refstorage)"
    r"|remote\..+\.(url|fetch|tagopt)|branch\..+\.(remote|merge)|submodule\..*(url|active)"
    r"|init\.defaultbranch|commit\.gpgsign"
)
_MAX_GIT_FILE_BYTES = 2**16


@dataclass(frozen=True)
class QuarantinedPath:
    path: Path
    quarantine_folder: Path  # This is in Creor's state, and holds all the paths of one run.
    kept_at: Path
    is_denied: bool  # If this is false, the path is only protected, and the user may accept it.


async def quarantine_new_paths(
    project: Project,
    *,
    policy_builder: PolicyBuilder,
    policy: SandboxPolicy,
    is_users_work: Callable[[Path], bool],
) -> list[QuarantinedPath]:
    """Move away each path that needs a guard now and had no such guard under `policy`."""
    guards_now = await asyncio.to_thread(policy_builder.guards, policy.watched_folders)
    folder = project.home.state / "held" / new_id()
    quarantined: list[QuarantinedPath] = []
    for path, guard in sorted(guards_now.items()):
        if guard.access not in ("protected", "read-only"):
            continue
        if guard == policy.guards.get(path) and not _was_changed_while_lifted(path, policy):
            continue
        if any(path.is_relative_to(each.path) for each in quarantined):
            continue
        if _holds_only(path, is_users_work):
            continue
        is_denied = guard.access == "read-only"
        if not is_denied and await _may_stay(project, policy, path):
            continue
        kept_at = folder / project.workspace.display(path).lstrip("/")
        quarantined.append(
            QuarantinedPath(path, quarantine_folder=folder, kept_at=kept_at, is_denied=is_denied)
        )
    await asyncio.to_thread(_move_and_restore_links, quarantined, policy)
    return quarantined


def changes_that_restore(quarantined: list[QuarantinedPath]) -> ChangeSet:
    """Return the changes that would put back all the paths that are not denied. This blocks."""
    changes = []
    for each in quarantined:
        if each.is_denied:
            continue
        kept_paths = [each.kept_at]
        if _is_real_folder(each.kept_at):
            kept_paths += sorted(each.kept_at.rglob("*"))
        for kept in kept_paths:
            path = each.path / kept.relative_to(each.kept_at)
            changes.append(FileChange(path, None, disk.decoded(disk.read_raw(kept))))
    return changes


def _move_and_restore_links(quarantined: list[QuarantinedPath], policy: SandboxPolicy) -> None:
    for each in quarantined:
        each.kept_at.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The command may have made the folder read-only.
        each.path.parent.chmod(each.path.parent.stat().st_mode | 0o200)
        shutil.move(each.path, each.kept_at)
        for path, content in policy.lifted.get(each.path, {}).items():
            disk.put(path, content)
    for path, guard in policy.guards.items():
        if _is_lost_link(path, guard) and not policy.is_opened(path):
            with suppress(OSError):
                path.symlink_to(guard.link or "")


def _was_changed_while_lifted(path: Path, policy: SandboxPolicy) -> bool:
    if path not in policy.lifted:
        return False
    try:
        return not copy_of(path).items() <= policy.lifted[path].items()
    except (CreorError, OSError):
        return True


def _is_lost_link(path: Path, guard: Guard) -> bool:
    return guard.link is not None and not os.path.lexists(path)


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _holds_only(path: Path, test: Callable[[Path], bool]) -> bool:
    """Tell whether the path passes the test, or is a folder in which everything does."""
    if test(path):
        return True
    return _is_real_folder(path) and all(_holds_only(child, test) for child in path.iterdir())


async def _may_stay(project: Project, policy: SandboxPolicy, path: Path) -> bool:
    if _holds_only(path, policy.is_opened):
        return True
    if path in policy.lifted:
        return False
    if await asyncio.to_thread(_is_copy_in_a_worktree, project.root, path):
        return True
    return await _is_harmless_git_path(project, path)


def _is_copy_in_a_worktree(root: Path, path: Path) -> bool:
    """Tell whether a new worktree has got only what the workspace holds at the same place."""
    worktree = git_folders(path.parent)
    repository = git_folders(root)
    if not (worktree and repository) or path.name == ".git":
        return False
    if worktree.shared != repository.shared or worktree.top == repository.top:
        return False
    with suppress(CreorError, OSError):
        for each, content in copy_of(path).items():
            original = disk.read_raw(repository.top / each.relative_to(worktree.top))
            if content.kind == "link" or not same_content(content, original):
                return False
        return True
    return False


async def _is_harmless_git_path(project: Project, path: Path) -> bool:
    """Tell whether this is what git itself makes for a new repository, and can run nothing."""
    usual_path = Path(project.places().with_usual_git_folder(path.as_posix()))
    if path.is_symlink() or ".git" not in usual_path.parts:
        return False
    if path.is_dir():
        return all(name.endswith(".sample") for name in os.listdir(path))
    with suppress(OSError, CreorError):
        if not path.is_file() or path.stat().st_size > _MAX_GIT_FILE_BYTES:
            return False
        text = path.read_text(errors="replace").strip()
        if path.name == "commondir":
            return text == "../.." and path.parent.parent.name == "worktrees"
        if path.name == ".git":
            target = (path.parent / text.removeprefix("gitdir:").strip()).resolve()
            usual_target = project.places().with_usual_git_folder(target.as_posix())
            return bool(re.search(r"/\.git/(worktrees|modules)/", usual_target))
        settings = await Git(project.root, Path(path.anchor)).settings_in(path)
        return all(map(_HARMLESS_GIT_SETTING.fullmatch, settings))
    return False
