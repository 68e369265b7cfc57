"""Gives a draft a HEAD and an index of its own, and carries its commits out as a branch."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from creor.protocol.base import CreorError
from creor.sandbox.git import read_from_git
from creor.util.git_folders import GitFolders, git_folders
from creor.util.repository import repository_top
from creor.workspace.git.checkpoint import SavedFile, replace_file
from creor.workspace.journal.repositories import Repository

_LISTED_COMMITS = 50


@dataclass(frozen=True)
class CommitPack:
    """Commits on their way from a draft to the user's repository."""

    tips: dict[str, str]  # This maps the draft's branches to their commits. "" is a detached HEAD.
    data: bytes  # This is a pack file of the objects that the user's repository lacks.


class DraftRepository:
    """The repository as a draft has it, beside the user's own. Its methods block."""

    def __init__(self, root: Path, real: GitFolders, *, folder: Path | None = None) -> None:
        """The repository is the one around the draft's root, or else the one in `folder`."""
        self._root = root
        self._folder = folder or root
        self._real = real

    def follow_user(self, start: tuple[str, str] | None) -> tuple[str, str]:
        """Take over the user's HEAD and index, unless the draft has moved on from `start`.

        Return the branch and the commit that the draft now stems from. Without copies of its own,
        the draft would show the user's next commit with an index that does not match it.
        """
        users = self._users_position()
        if start is not None and (users == start or self._repository().position()[:2] != start):
            return start
        own = self._own_folders()
        pairs = [(self._real.own / name, own.own / name) for name in ("HEAD", "index")]
        for source in self._real.shared.glob("reftable/*"):
            pairs.append((source, own.shared / "reftable" / source.name))
        for source, target in pairs:
            with suppress(FileNotFoundError):
                replace_file(target, SavedFile(source.read_bytes(), source.stat().st_mtime_ns))
        branch, commit = users
        branches = own.shared / "refs/heads"
        if branch and commit and branches.is_dir():
            written_at = branches.stat().st_mtime_ns
            replace_file(branches / branch, SavedFile(f"{commit}\n".encode(), written_at))
        return users

    def new_commits(self) -> list[str]:
        """Return the short id and the subject of each commit that the user's repository lacks."""
        tips, revisions = self._new_tips()
        if not tips:
            return []
        options = ("--stdin", "--oneline", f"--max-count={_LISTED_COMMITS}")
        listed = self._git("rev-list", *options, stdin=revisions)
        return listed.decode(errors="replace").split("\n")[:-1]

    def has_new_stash(self) -> bool:
        return bool(self._missing_for_user(self._repository().references().stash))

    def new_tags(self) -> list[str]:
        listing = ("for-each-ref", "--format=%(refname:strip=2)", "refs/tags")
        with suppress(CreorError):  # git may be missing. Then no command has made a tag.
            if tags := set(self._git(*listing).split()):
                return sorted(map(os.fsdecode, tags - set(self._users_git(*listing).split())))
        return []

    def pack(self) -> CommitPack:
        tips, revisions = self._new_tips()
        if not tips:
            raise CreorError("The draft has no commits that your repository lacks.")
        return CommitPack(tips, self._git("pack-objects", "--revs", "--stdout", stdin=revisions))

    def _new_tips(self) -> tuple[dict[str, str], bytes]:
        """Return the branches that end in a new commit, and the range of those commits for git."""
        repository = self._repository()
        head = repository.position()
        tips = {head.branch: head.commit} if head.commit else {}
        tips |= repository.references().branches
        missing = self._missing_for_user(tips.values())
        if not missing:
            return {}, b""
        known = self._users_git("rev-parse", "--all").decode().split()
        known += [commit for commit in tips.values() if commit not in missing]
        lines = [*missing, *(f"^{commit}" for commit in known)]
        new_tips = {branch: commit for branch, commit in tips.items() if commit in missing}
        return new_tips, "".join(f"{line}\n" for line in lines).encode()

    def _missing_for_user(self, commits: Collection[str]) -> set[str]:
        if not commits:
            return set()
        asked = "".join(f"{commit}\n" for commit in commits).encode()
        answers = self._users_git("cat-file", "--batch-check", stdin=asked).decode().splitlines()
        return {line.split()[0] for line in answers if line.endswith(" missing")}

    def _users_position(self) -> tuple[str, str]:
        try:
            output = self._users_git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        except CreorError:
            return "", ""  # There is no commit yet.
        commit, _, reference = os.fsdecode(output).strip().partition("\n")
        return ("" if reference == "HEAD" else reference.removeprefix("refs/heads/")), commit

    def _own_folders(self) -> GitFolders:
        folders = git_folders(self._folder)
        if folders is None:
            raise CreorError("The draft has no repository any more.")
        return folders

    def _repository(self) -> Repository:
        return Repository(self._root, self._own_folders().top)

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return read_from_git(self._root, self._folder, *arguments, stdin=stdin)

    def _users_git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self._git(f"--git-dir={self._real.own}", *arguments, stdin=stdin)


def make_branches(root: Path, pack: CommitPack, draft_id: str) -> list[str]:
    """Add the commits to the user's repository, on new branches, and return their names.

    A branch keeps its name if that is free. No existing branch, and no file, changes.
    """
    existing = read_from_git(root, root, "for-each-ref", "--format=%(refname)", "refs/heads")
    taken = {line.removeprefix("refs/heads/") for line in os.fsdecode(existing).splitlines()}
    with suppress(CreorError):  # Before its first commit, the user's own branch is not listed.
        current = read_from_git(root, root, "symbolic-ref", "--quiet", "HEAD")
        taken.add(os.fsdecode(current).strip().removeprefix("refs/heads/"))
    top = repository_top(root) or root  # In a subfolder, index-pack misses the existing objects.
    read_from_git(root, top, "index-pack", "--stdin", "--strict", stdin=pack.data)
    names = []
    for branch, commit in pack.tips.items():
        name = branch if branch and _is_free(branch, taken) else _spare_name(draft_id, taken)
        read_from_git(root, root, "update-ref", f"refs/heads/{name}", commit, "")
        taken.add(name)
        names.append(name)
    return names


def _is_free(name: str, taken: set[str]) -> bool:
    """git cannot have both `a` and `a/b` as branches."""
    return not any(
        f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/") for other in taken
    )


def _spare_name(draft_id: str, taken: set[str]) -> str:
    stem = f"creor-{draft_id}" if "creor" in taken else f"creor/{draft_id}"
    name = stem
    number = 1
    while not _is_free(name, taken):
        number += 1
        name = f"{stem}-{number}"
    return name
