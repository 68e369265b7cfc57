"""Git worktrees under `.creor/worktrees`. No hook or filter of the repository's runs for them."""

import os
from pathlib import Path

from creor.config.places import WORKTREES
from creor.protocol.base import CreorError
from creor.sandbox.git import Git
from creor.util.links import real
from creor.util.text import plural
from creor.workspace.files.own_files import keep_out_of_git
from creor.workspace.files.tree import TOOL_FOLDERS

_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


class Worktrees:
    def __init__(self, root: Path) -> None:
        self._root, self._git = root, Git(root, root)

    def folder(self, name: str) -> Path:
        return self._root / WORKTREES / name

    async def create(self, name: str, base: str) -> Path:
        """The workspace's place in it. One that was kept is entered again."""
        inner = await _said(self._git, "rev-parse", "--show-prefix")
        keep_out_of_git(self._root, WORKTREES)
        if not os.path.lexists(folder := self.folder(name)):
            commit = await _said(
                self._git, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}"
            )
            if await self._is_registered(folder):  # someone has deleted its folder
                await self._git.ask(*_NO_HOOKS, "worktree", "remove", str(folder))
            is_known = await _said(self._git, "branch", "--list", branch := f"creor/{name}")
            source = [str(folder), branch] if is_known else ["-b", branch, str(folder), commit]
            await self._git.ask(*_NO_HOOKS, "worktree", "add", *source)
        if real(folder) != folder or not await self._is_registered(folder):
            raise CreorError(f"{folder} is not a worktree of this repository.")
        if not (place := folder / inner).is_dir() or real(place) != place:
            raise CreorError(f"{base} has no folder {inner}.")
        return place

    async def unmerged_work(self, name: str) -> list[str]:
        """What its removal would lose."""
        inside = Git(self._root, self.folder(name))
        listing = await inside.ask(
            "status", "--porcelain", "--ignored=matching", "-uall", "--no-renames", "-z"
        )
        entries = listing.decode(errors="replace").split("\0")[:-1]
        files = [e[3:] for e in entries if not (e[0] in "!?" and _can_be_made_again(e[3:]))]
        branch = f"creor/{name}"
        tips = ["HEAD", *[branch] * bool(await _said(inside, "branch", "--list", branch))]
        others = ("--not", f"--exclude={branch}", "--branches", "--remotes", "--tags")
        commits = int(await _said(inside, "rev-list", "--count", *tips, *others))
        return [f"{plural(commits, 'commit')} on no other branch"] * bool(commits) + files

    async def remove(self, name: str) -> None:
        await self._git.ask(*_NO_HOOKS, "worktree", "remove", "--force", str(self.folder(name)))
        if await _said(self._git, "branch", "--list", branch := f"creor/{name}"):
            await self._git.ask(*_NO_HOOKS, "branch", "-D", branch)

    async def _is_registered(self, folder: Path) -> bool:
        listed = await _said(self._git, "worktree", "list", "--porcelain", "-z")
        return f"worktree {folder.as_posix()}" in listed.split("\0")


def _can_be_made_again(name: str) -> bool:
    return "/.creor/todos/" in f"/{name}" or not TOOL_FOLDERS.isdisjoint(name.split("/"))


async def _said(git: Git, *arguments: str) -> str:
    return os.fsdecode(await git.ask(*arguments)).rstrip("\n")
