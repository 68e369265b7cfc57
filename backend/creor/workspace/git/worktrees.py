"""Git worktrees under `.creor/worktrees`. No hook or filter of the repository's runs for them."""

import os
from pathlib import Path

from creor.config.places import WORKTREES
from creor.protocol.base import CreorError
from creor.sandbox.git import Git
from creor.util.links import real_path
from creor.util.text import plural
from creor.workspace.files.own_files import keep_out_of_git
from creor.workspace.files.tree import TOOL_FOLDERS

_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Worktrees:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._git = Git(root, root)

    def folder(self, name: str) -> Path:
        return self._root / WORKTREES / name

    async def create(self, name: str, base: str) -> Path:
        """Make the worktree, or reuse one that was kept. Return the workspace's place in it."""
        subfolder = await _output(self._git, "rev-parse", "--show-prefix")
        keep_out_of_git(self._root, WORKTREES)
        folder = self.folder(name)
        if not os.path.lexists(folder):
            await self._add(folder, _branch_of(name), base)
        if real_path(folder) != folder or not await self._is_registered(folder):
            raise CreorError(f"{folder} is not a worktree of this repository.")
        place = folder / subfolder
        if not place.is_dir() or real_path(place) != place:
            raise CreorError(f"{base} has no folder {subfolder}.")
        return place

    async def unmerged_work(self, name: str) -> list[str]:
        """Return what removing the worktree would lose: commits on no other branch, and files."""
        inside = Git(self._root, self.folder(name))
        listing = await inside.ask(
            "status", "--porcelain", "--ignored=matching", "-uall", "--no-renames", "-z"
        )
        entries = listing.decode(errors="replace").split("\0")[:-1]
        files = [entry[3:] for entry in entries if not _can_be_made_again(entry)]
        branch = _branch_of(name)
        tips = ["HEAD"]
        if await _has_branch(inside, branch):
            tips.append(branch)
        others = ("--not", f"--exclude={branch}", "--branches", "--remotes", "--tags")
        commits = int(await _output(inside, "rev-list", "--count", *tips, *others))
        if commits:
            return [f"{plural(commits, 'commit')} on no other branch", *files]
        return files

    async def remove(self, name: str) -> None:
        await self._git.ask(*_NO_HOOKS, "worktree", "remove", "--force", str(self.folder(name)))
        if await _has_branch(self._git, _branch_of(name)):
            await self._git.ask(*_NO_HOOKS, "branch", "-D", _branch_of(name))

    async def _add(self, folder: Path, branch: str, base: str) -> None:
        commit = await _output(
            self._git, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}"
        )
        if await self._is_registered(folder):  # Someone has deleted its folder.
            await self._git.ask(*_NO_HOOKS, "worktree", "remove", str(folder))
        if await _has_branch(self._git, branch):
            await self._git.ask(*_NO_HOOKS, "worktree", "add", str(folder), branch)
        else:
            await self._git.ask(*_NO_HOOKS, "worktree", "add", "-b", branch, str(folder), commit)

    async def _is_registered(self, folder: Path) -> bool:
        listed = await _output(self._git, "worktree", "list", "--porcelain", "-z")
        return f"worktree {folder.as_posix()}" in listed.split("\0")


def _branch_of(name: str) -> str:
    return f"creor/{name}"


async def _has_branch(git: Git, branch: str) -> bool:
    return bool(await _output(git, "branch", "--list", branch))


def _can_be_made_again(status_entry: str) -> bool:
    """Tell whether a line of `git status` is about an untracked cache, dependency or todo list."""
    if status_entry[0] not in "!?":
        return False
    name = status_entry[3:]
    return "/.creor/todos/" in f"/{name}" or not TOOL_FOLDERS.isdisjoint(name.split("/"))


async def _output(git: Git, *arguments: str) -> str:
    return os.fsdecode(await git.ask(*arguments)).rstrip("\n")
