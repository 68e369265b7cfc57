"""Sums up a draft for its review: the changed files, the evidence, and what is left out."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange, same_content
from creor.protocol.drafts import DraftCommand, DraftFile, DraftSummary
from creor.workspace.changes.review import FileReview
from creor.workspace.drafts.files import DraftFiles, WrittenNames
from creor.workspace.drafts.git_work import GitWork
from creor.workspace.drafts.rebasing import has_conflict_markers
from creor.workspace.drafts.store import RecordedCommand
from creor.workspace.drafts.trees import DraftTree
from creor.workspace.files import disk
from creor.workspace.files.paths import display
from creor.workspace.journal.coverage import Gap, is_cache_name

_LISTED_FILES = 200
_NAMES_IN_A_NOTE = 10
_NOTES = {
    Gap.BUILD_FOLDER: (
        "Installed packages or build output changed in {}. Applying leaves that out, "
        "so run your install or build afterwards."
    ),
    Gap.TOO_LARGE: f"Applying leaves out what is over {disk.MAX_EDIT_BYTES >> 20} MiB: {{}}.",
    Gap.LARGE_FOLDER: "Applying leaves out the changes in {}, which is very large and ignored.",
    Gap.UNREADABLE: "Applying leaves out what cannot be read: {}.",
    Gap.REPOSITORY: "Applying leaves out a repository that the draft has made or deleted: {}.",
}


def summarize(
    files: DraftFiles,
    written: WrittenNames,
    changes: ChangeSet,
    *,
    commands: list[RecordedCommand],
    git_work: GitWork,
    is_protected: Callable[[Path], bool],
) -> DraftSummary:
    root = files.tree.root
    listed = []
    for change in changes:
        if change.is_reviewable:
            diff = FileReview(change).diff(root)
            paths = [path for path in (change.path, change.moved_from) if path]
            listed.append(
                DraftFile(
                    path=diff.path,
                    added=diff.added,
                    removed=diff.removed,
                    is_protected=any(map(is_protected, paths)),
                    is_ignored=written.selection.is_ignored(display(change.path, root)),
                )
            )
    listed.sort(key=lambda file: (not file.is_protected, not file.is_ignored))
    left_out = _left_out(files, written)
    notes = [_NOTES[gap].format(_join(names)) for gap, names in left_out.items()]
    if _has_changed_git_settings(files.tree):
        notes.append("Applying leaves out the draft's changes to .git/config, such as a remote.")
    if marked := [display(each.path, root) for each in changes if has_conflict_markers(each.after)]:
        notes.append(f"Conflict markers are still in {_join(marked)}.")
    leaves_out_work = any(gap is not Gap.BUILD_FOLDER for gap in left_out)
    digests = digests_of(files, written)
    return DraftSummary(
        files=listed[:_LISTED_FILES],
        file_count=len(listed),
        added=sum(file.added for file in listed),
        removed=sum(file.removed for file in listed),
        commands=[_describe_command(command, files, digests) for command in commands],
        commits=git_work.commits,
        notes=notes + git_work.notes,
        holds_other_work=leaves_out_work or git_work.needs_keeping,
    )


def digests_of(files: DraftFiles, written: WrittenNames) -> dict[str, str]:
    """Return a digest of each written file. Ignored ones are left out, since tests write those."""
    digests = {}
    for name in written.offered:
        with suppress(CreorError, OSError):
            if not written.selection.is_ignored(name):
                digests[name] = _digest(disk.read_raw(files.tree.root / name))
    return digests


def with_moves(changes: ChangeSet, tree: DraftTree) -> ChangeSet:
    """Return the changes with each deleted file that reappears unchanged as one move.

    A move cannot be merged with a file that the user has at its target, but a new file can.
    """
    deleted: defaultdict[bytes, list[FileChange]] = defaultdict(list)
    for change in changes:
        if change.after is None and change.before and change.before.kind == "file":
            deleted[change.before.data].append(change)
    result = {change.path: change for change in changes}
    for change in changes:
        after = change.after
        if change.before or not after or after.kind != "file" or not after.data:
            continue
        users_path = tree.real_root / change.path.relative_to(tree.root)
        if deleted[after.data] and not os.path.lexists(users_path):
            source = deleted[after.data].pop(0)
            del result[source.path]
            result[change.path] = FileChange(change.path, source.before, after, source.path)
    return list(result.values())


def _describe_command(
    recorded: RecordedCommand, files: DraftFiles, digests: dict[str, str]
) -> DraftCommand:
    def has_changed(name: str) -> bool:
        then = recorded.digests.get(name)
        if then is None:  # The draft had not written it yet.
            then = _digest(files.bases.get(name))
        return then != digests.get(name, "")

    is_stale = any(map(has_changed, digests.keys() | recorded.digests.keys()))
    return DraftCommand(
        command=recorded.command,
        exit_code=recorded.exit_code,
        is_stale=is_stale,
        may_hide_failure=recorded.may_hide_failure,
    )


def _digest(content: Content | None) -> str:
    if content is None or content.kind == "folder":
        return ""
    return hashlib.sha256(content.data).hexdigest()[:16]


def _left_out(files: DraftFiles, written: WrittenNames) -> dict[Gap, list[str]]:
    """Return the skipped names in which the draft has really changed something."""
    tree = files.tree

    def is_no_cache(folder: str) -> bool:
        return not is_cache_name(folder.rpartition("/")[2])

    left_out: defaultdict[Gap, list[str]] = defaultdict(list)
    for name, gap in sorted(written.skipped.items()):
        is_new_or_gone = os.path.lexists(tree.root / name) != os.path.lexists(tree.real_root / name)
        if gap is Gap.DISPOSABLE or (gap is Gap.REPOSITORY and not is_new_or_gone):
            continue
        is_folder = gap in (Gap.BUILD_FOLDER, Gap.LARGE_FOLDER)
        if not is_folder or tree.has_changed_inside(name, is_no_cache):
            left_out[gap].append(name)
    return left_out


def _has_changed_git_settings(tree: DraftTree) -> bool:
    if ".git/config" not in tree.written(lambda folder: folder == ".git"):
        return False
    with suppress(CreorError, OSError):
        users = disk.read_raw(tree.real_root / ".git/config")
        return bool(users) and not same_content(users, disk.read_raw(tree.root / ".git/config"))
    return False


def _join(names: list[str]) -> str:
    if len(names) > _NAMES_IN_A_NOTE:
        names = [*names[:_NAMES_IN_A_NOTE], f"and {len(names) - _NAMES_IN_A_NOTE:,} more"]
    return ", ".join(names)
