"""Takes out of a command's steps what only followed git's HEAD, as in a pull or a switch.

Undo never moves HEAD. If it put those files back, git would show the pull reversed, as if the
user had made that change.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, same_content
from creor.workspace.changes.merging import MergeConflict, merge
from creor.workspace.journal.repositories import BlobChange, HeadPosition, Move, Repository
from creor.workspace.journal.saved_versions import save_versions
from creor.workspace.journal.store import Journal, Step

_SHA1_DIGITS = 40


@dataclass(frozen=True)
class _Checkout:
    """Moves of HEAD in a row that may have taken the files along."""

    changes: dict[Path, BlobChange]
    is_reset: bool  # A soft or mixed reset moves HEAD and leaves the files behind.


def without_followed_changes(
    journal: Journal,
    repository: Repository,
    steps: list[Step],
    *,
    moves: list[Move],
    earlier: list[Move],
) -> list[Step]:
    """Return the steps as if HEAD had moved first. One that only followed HEAD is left out.

    `earlier` holds the moves during the turn's earlier commands.
    """
    committed: dict[Path, str | None] = {}
    list(_checkouts(repository, earlier, committed))
    checkouts = list(_checkouts(repository, moves, committed))
    remaining = []
    followed = []
    for step in steps:
        relevant = [checkout for checkout in checkouts if step.path in checkout.changes]
        if not relevant or step.is_about_a_folder:
            remaining.append(step)
            continue
        change = journal.change_of(step)
        before = change.before
        for checkout in relevant:
            before = _carried_along(repository, checkout, step.path, before, change.after)
        if not _is_blob(change.before, relevant[0].changes[step.path].old):
            save_versions(journal, [(step.path, step.before)], "before git moved HEAD")
        if same_content(before, change.after):
            followed.append(step.path)
        else:
            remaining.append(step._replace(before=journal.put(before)))
    return _without_their_folders(remaining, followed)


def followed_since(
    repository: Repository, position: HeadPosition, current: dict[Path, Content | None]
) -> set[Path]:
    """Return the files whose `current` content git has put there since HEAD stood at `position`.

    A file that the user committed meanwhile is not among them: its change is still the agent's.
    """
    moves = repository.moves(position, repository.position())
    latest_blobs: dict[Path, str | None] = {}
    for checkout in _checkouts(repository, moves, None):
        latest_blobs |= {path: change.new for path, change in checkout.changes.items()}
    followed = {
        path
        for path, content in current.items()
        if path in latest_blobs and _is_blob(content, latest_blobs[path])
    }
    for move in moves:
        if followed and move.kind == "commit":
            followed -= repository.changed_blobs(move.old, move.new).keys()
    return followed


def still_staged(repository: Repository, undone: ChangeSet) -> list[Path]:
    """Return the undone files whose replaced version git's index holds, as after `git add`."""
    staged = repository.staged_blobs()
    return [
        change.path
        for change in undone
        if change.path in staged and _is_blob(change.before, staged[change.path].new)
    ]


def _checkouts(
    repository: Repository, moves: list[Move], committed: dict[Path, str | None] | None
) -> Iterator[_Checkout]:
    """`committed` collects, for each file, its blob from before the turn's own commits.

    Such a commit may hold the user's uncommitted work. A checkout that then leaves the commit
    behind has removed that work, and has not merely changed one clean version for another.
    """
    for is_commit, group in groupby(moves, key=lambda move: move.kind == "commit"):
        run = list(group)
        if run[0].old == run[-1].new or (is_commit and committed is None):
            continue
        changes = repository.changed_blobs(run[0].old, run[-1].new)
        for path, blobs in changes.items():
            if committed is not None and is_commit:
                committed.setdefault(path, blobs.old)
            elif committed and path in committed:
                changes[path] = BlobChange(committed.pop(path), blobs.new)
        if not is_commit:
            yield _Checkout(changes, all(move.kind == "reset" for move in run))


def _carried_along(
    repository: Repository,
    checkout: _Checkout,
    path: Path,
    before: Content | None,
    after: Content | None,
) -> Content | None:
    """Return `before` with the checkout's change in it, or as it is if the two conflict."""
    blobs = checkout.changes[path]
    if _is_blob(before, blobs.old) and _is_blob(after, blobs.new):
        return after
    try:
        old = _working_copy(repository, blobs.old, like=before or after)
        new = _working_copy(repository, blobs.new, like=after or before)
        if checkout.is_reset and not same_content(merge(old, after, new), after):
            return before
        return merge(old, before, new)
    except (MergeConflict, CreorError):
        return before


def _working_copy(
    repository: Repository, blob_id: str | None, like: Content | None
) -> Content | None:
    """Return a blob as a checkout would write it, judging by another version of the file."""
    if blob_id is None:
        return None
    if like and _is_blob(like, blob_id):
        return like
    data = repository.read_blob(blob_id)
    if like is None or like.kind == "folder":
        return Content(data)
    if b"\r\n" in like.data and b"\r\n" not in data and b"\0" not in data:
        data = data.replace(b"\n", b"\r\n")
    return replace(like, data=data, text=None)


def _is_blob(content: Content | None, blob_id: str | None) -> bool:
    if content is not None and content.kind == "folder":
        content = None
    if content is None or blob_id is None:
        return content is None and blob_id is None
    algorithm = "sha1" if len(blob_id) == _SHA1_DIGITS else "sha256"
    return any(
        hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest() == blob_id
        for data in _stored_forms(content.data)
    )


def _stored_forms(data: bytes) -> Iterator[bytes]:
    """Yield what git may store for a file: its bytes, those with LF, or a Git LFS pointer."""
    yield data
    yield data.replace(b"\r\n", b"\n")
    yield b"version https://git-lfs.github.com/spec/v1\noid sha256:%b\nsize %d\n" % (
        hashlib.sha256(data).hexdigest().encode(),
        len(data),
    )


def _without_their_folders(steps: list[Step], followed: list[Path]) -> list[Step]:
    """A folder that came or went with followed files has followed HEAD too."""
    of_followed = {folder for path in followed for folder in path.parents}
    still_needed = {
        folder for step in steps if not step.is_about_a_folder for folder in step.path.parents
    }
    dropped = of_followed - still_needed
    return [step for step in steps if not (step.is_about_a_folder and step.path in dropped)]
