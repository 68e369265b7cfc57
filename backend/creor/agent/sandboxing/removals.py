"""Lets a command delete a worktree or a nested repository, in spite of its protected files.

A guarded path is a mount, which cannot be deleted. So these guards are lifted for that command, and
whatever it leaves of the paths is compared with a copy afterwards.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from creor.gate.git_commands import Removals
from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.util.git_folders import git_folders, path_named_in
from creor.workspace.files import disk
from creor.workspace.index.survey import Guard

TreeCopy = dict[Path, Content]


def guards_to_lift(
    removals: Removals, guards: dict[Path, Guard], root: Path
) -> dict[Path, TreeCopy]:
    """Return each protected path that may be deleted, with a copy of all that it holds."""
    if removals == Removals():
        return {}
    repository = git_folders(root)
    own_paths = [root, repository.shared, repository.own] if repository else [root]

    def is_of_the_workspace(folder: Path) -> bool:
        return any(path.is_relative_to(folder) for path in own_paths)

    worktree_folders = []
    if repository:
        for worktree, record in _doomed_worktrees(removals, repository.shared):
            if not is_of_the_workspace(worktree):
                worktree_folders += [worktree, record]
    folders = [folder for folder in removals.folders if not is_of_the_workspace(folder)]

    lifted = {}
    for path, guard in guards.items():
        if guard.access != "protected" or guard.link is not None:
            continue
        in_worktree = any(map(path.is_relative_to, worktree_folders))
        if in_worktree or any(_is_of_a_repository_in(path, folder) for folder in folders):
            with suppress(CreorError, OSError):  # A path that cannot be copied keeps its guard.
                lifted[path] = copy_of(path)
    return lifted


def copy_of(top: Path) -> TreeCopy:
    paths = [top]
    if top.is_dir() and not top.is_symlink():
        paths += sorted(top.rglob("*"))
    return {path: content for path in paths if (content := disk.read_raw(path))}


def _doomed_worktrees(removals: Removals, git_folder: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each worktree that goes, with the folder in which git records it."""
    names = {path.name for path in removals.worktrees}  # git also takes a worktree's name alone.
    for record in git_folder.glob("worktrees/*"):
        dot_git = path_named_in(record / "gitdir")
        if dot_git is None:
            continue
        worktree = dot_git.parent
        is_gone = not dot_git.exists()
        is_deleted = any(map(worktree.is_relative_to, removals.folders))
        # A command can write `gitdir`, but not the worktree's `.git`, which has to point back.
        is_genuine = path_named_in(dot_git) == record
        if is_genuine and (worktree.name in names or is_deleted):
            yield worktree, record
        elif is_gone and (removals.prunes_worktrees or worktree.name in names):
            yield record, record


def _is_of_a_repository_in(path: Path, folder: Path) -> bool:
    return path.is_relative_to(folder) and ".git" in path.relative_to(folder.parent).parts
