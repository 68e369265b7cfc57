"""Finds the work that a draft holds in git and not in its files, so that none goes unnoticed."""

from dataclasses import dataclass, field
from pathlib import Path

from creor.protocol.base import CreorError
from creor.util.git_folders import git_folders
from creor.workspace.drafts.commits import DraftRepository
from creor.workspace.drafts.files import DraftFiles, WrittenNames
from creor.workspace.files.paths import display
from creor.workspace.journal.coverage import Gap
from creor.workspace.undo.reporting import listing


@dataclass
class GitWork:
    commits: list[str] = field(default_factory=list)  # These can be made a branch.
    notes: list[str] = field(default_factory=list)  # These sentences name what is left out.
    needs_keeping: bool = False  # Some of what is left out would be lost with the draft.

    def keep_for(self, note: str) -> None:
        self.notes.append(note)
        self.needs_keeping = True


def find_git_work(
    files: DraftFiles, written: WrittenNames, repository: DraftRepository | None
) -> GitWork:
    """Look at the workspace's repository, and at those inside it. This blocks."""
    work = GitWork()
    try:
        if repository and git_folders(files.tree.root):  # The draft may have deleted it.
            work.commits = repository.new_commits()
            if repository.has_new_stash():
                work.keep_for("Applying leaves out the changes that the draft has in `git stash`.")
        if names := _inner_repositories_with_work(files, written):
            work.keep_for(f"Applying leaves out the commits or the stash in {listing(names)}.")
    except CreorError as error:
        work.keep_for(f"The draft may hold commits, but they could not be listed. {error}")
    if repository and (tags := repository.new_tags()):
        work.notes.append(f"Applying leaves out the draft's tags: {listing(tags)}.")
    return work


def _inner_repositories_with_work(files: DraftFiles, written: WrittenNames) -> list[str]:
    tree = files.tree
    names = []
    for top in sorted(_inner_tops(files, written)):
        name = display(top, tree.root)
        real = git_folders(tree.real_root / name)
        own = git_folders(top)
        # A repository that the draft has made or deleted is named for that already.
        if real and real.top == tree.real_root / name and own and own.top == top:
            repository = DraftRepository(tree.root, real, folder=top)
            if repository.new_commits() or repository.has_new_stash():
                names.append(name)
    return names


def _inner_tops(files: DraftFiles, written: WrittenNames) -> set[Path]:
    """Return the submodules and other inner repositories in which the draft may have written."""
    root = files.tree.root
    git_names = [name for name, gap in written.skipped.items() if gap is Gap.REPOSITORY]
    folders = {(root / name).parent for name in (*written.offered, *git_names)}
    repositories = filter(None, map(files.repositories.around, folders))
    return {each.top for each in repositories if root in each.top.parents}
