"""What undo asks of a git repository: which files it tracks, where HEAD is, and how it moved."""

import os
import re
import time
from bisect import bisect_left
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from creor.protocol.base import CreorError
from creor.sandbox.git import read_from_git
from creor.util.repository import repository_top

_MAX_REFLOG_BYTES = 2**20
_YOUNG_NANOSECONDS = 20_000_000
_REFLOG_LINE = re.compile(r"([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t]*\t?(.*)")
_SWITCH_MESSAGE = re.compile(r"checkout: moving from (\S+) to (\S+)")
_UNFINISHED_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}

# A commit takes HEAD to where the files already are. Each other kind may take the files along.
MoveKind = Literal["commit", "switch", "reset", "update", "clone"]


class HeadPosition(NamedTuple):
    """Where HEAD stands."""

    branch: str = ""  # This is empty when HEAD is detached.
    commit: str = ""  # This is empty before the first commit.
    reflog_bytes: int = 0


class Move(NamedTuple):
    """One move of HEAD, between two commits."""

    kind: MoveKind
    old: str
    new: str
    old_name: str = ""  # A switch came from this branch or commit.


class References(NamedTuple):
    """What a repository's branches and its stash point to."""

    branches: dict[str, str]
    stash: list[str]


class BlobChange(NamedTuple):
    """The ids of a file's content in two commits. None means that the commit lacks the file."""

    old: str | None
    new: str | None


class Repository:
    """Its methods block. They run git only when its files show that the answer has changed."""

    def __init__(self, workspace_root: Path, top: Path) -> None:
        self.top = top
        self._workspace_root = workspace_root
        self._position = HeadPosition()
        self._position_stamp: object = None
        self._references = References({}, [])
        self._references_stamp: object = None
        self._tracked: list[str] = []
        self._tracked_stamp: object = None

    def position(self) -> HeadPosition:
        git_folder = self._git_folder()
        shared_folder = git_folder / _first_line(git_folder / "commondir")
        reference = _first_line(git_folder / "HEAD").removeprefix("ref: ")
        reflog = _stamp(git_folder / "logs" / "HEAD")
        stamp = (
            reference,
            reflog,
            _stamp(shared_folder / reference),
            _stamp(shared_folder / "packed-refs"),
            _stamp(git_folder / "reftable" / "tables.list"),
            _stamp(shared_folder / "reftable" / "tables.list"),
        )
        if stamp != self._position_stamp:
            self._position = self._read_position(reflog.size)
            self._position_stamp = stamp
        return self._position

    def references(self) -> References:
        git_folder = self._git_folder()
        shared_folder = git_folder / _first_line(git_folder / "commondir")
        # git replaces a branch's file by a rename, which stamps the folder around it.
        folders = [Path(folder) for folder, _, _ in os.walk(shared_folder / "refs" / "heads")]
        files = ("packed-refs", "logs/refs/stash", "reftable/tables.list")
        stamp = [_stamp(path) for path in (*folders, *(shared_folder / name for name in files))]
        # A second change within the same tick of the clock would leave a young stamp as it is.
        is_young = any(time.time_ns() - each.modified_at < _YOUNG_NANOSECONDS for each in stamp)
        if stamp != self._references_stamp:
            self._references = self._read_references()
            self._references_stamp = None if is_young else stamp
        return self._references

    def moves(self, start: HeadPosition, end: HeadPosition) -> list[Move]:
        """Return the moves that led from one position to the other, by git's reflog."""
        if start == end:
            return []
        moves = self._read_reflog(start.reflog_bytes, end.reflog_bytes)
        if moves and moves[0].old == start.commit and moves[-1].new == end.commit:
            return [move for move in moves if move.old != move.new or move.kind == "switch"]
        # The reflog is turned off, was rewritten, or is kept in a format without this file.
        if start.branch != end.branch and start.commit:
            return [Move("switch", start.commit, end.commit, start.branch or start.commit)]
        if start.commit != end.commit:
            return [Move("update", start.commit, end.commit)]
        return []

    def changed_blobs(self, old_commit: str, new_commit: str) -> dict[Path, BlobChange]:
        """Return the files that differ between two commits. An empty name is the empty tree."""
        trees = [commit or self._empty_tree() for commit in (old_commit, new_commit)]
        return self._read_diff("diff-tree", "-r", *trees)

    def staged_blobs(self) -> dict[Path, BlobChange]:
        """Return the files that differ between HEAD and the index."""
        tree = self.position().commit or self._empty_tree()
        return self._read_diff("diff-index", "--cached", tree)

    def read_blob(self, blob_id: str) -> bytes:
        return self._git("cat-file", "blob", blob_id)

    def unfinished_operation(self) -> str | None:
        """Return the git command, such as "merge", that stopped halfway at a conflict."""
        git_folder = self._git_folder()
        for name, operation in _UNFINISHED_OPERATIONS.items():
            if (git_folder / name).exists():
                return operation
        return None

    def newly_tracked(self) -> list[Path]:
        """Return the files that were added to the index since it was last read."""
        if self._tracked_stamp is None:
            return []
        earlier = self._tracked
        self._read_index()
        if earlier is self._tracked:
            return []
        return [self.top / name for name in set(self._tracked).difference(earlier)]

    def tracked_with_prefix(self, prefix: str) -> list[str]:
        """Return the tracked files whose names, relative to the top, start so."""
        if self._tracked_stamp is None:
            self._read_index()
        start = bisect_left(self._tracked, prefix)
        later = (self._tracked[index] for index in range(start, len(self._tracked)))
        return list(takewhile(lambda name: name.startswith(prefix), later))

    def _read_diff(self, command: str, *arguments: str) -> dict[Path, BlobChange]:
        fields = self._git(command, "-z", "--no-renames", *arguments).split(b"\0")
        changes = {}
        for summary, name in zip(fields[::2], fields[1::2], strict=False):
            old_id, new_id = summary.decode().split()[2:4]
            changes[self.top / os.fsdecode(name)] = BlobChange(
                _unless_zero(old_id) or None, _unless_zero(new_id) or None
            )
        return changes

    def _read_index(self) -> None:
        stamp = _stamp(self._git_folder() / "index")
        if stamp == self._tracked_stamp:
            return
        self._tracked_stamp = stamp
        self._tracked = []
        with suppress(CreorError, OSError):
            self._tracked = sorted(os.fsdecode(self._git("ls-files", "-z")).split("\0")[:-1])

    def _read_references(self) -> References:
        found = References({}, [])
        with suppress(CreorError, OSError):
            shape = "--format=%(objectname) %(refname)"
            listed = self._git("for-each-ref", shape, "refs/heads", "refs/stash")
            for line in os.fsdecode(listed).split("\n")[:-1]:
                commit, _, name = line.partition(" ")
                if name == "refs/stash":
                    found.stash.extend(self._git("rev-list", "-g", name).decode().split())
                else:
                    found.branches[name.removeprefix("refs/heads/")] = commit
        return found

    def _read_position(self, reflog_bytes: int) -> HeadPosition:
        try:
            output = self._git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        except (CreorError, OSError):
            return HeadPosition(reflog_bytes=reflog_bytes)
        commit, _, reference = output.decode(errors="replace").strip().partition("\n")
        branch = "" if reference == "HEAD" else reference.removeprefix("refs/heads/")
        return HeadPosition(branch, commit, reflog_bytes)

    def _read_reflog(self, start: int, end: int) -> list[Move]:
        file = self._git_folder() / "logs" / "HEAD"
        if not 0 < end - start <= _MAX_REFLOG_BYTES or not file.is_file():
            return []
        with file.open("rb") as reflog:
            reflog.seek(start)
            lines = reflog.read(end - start).decode(errors="replace").split("\n")
        matches = [match for line in lines if (match := _REFLOG_LINE.fullmatch(line))]
        return [_move(*match.groups()) for match in matches]

    def _empty_tree(self) -> str:
        return self._git("hash-object", "-t", "tree", "--stdin").decode().strip()

    def _git_folder(self) -> Path:
        """In a worktree or a submodule, `.git` is a file that names the real folder."""
        dot_git = self.top / ".git"
        if dot_git.is_dir():
            return dot_git
        return self.top / _first_line(dot_git).removeprefix("gitdir: ")

    def _git(self, *arguments: str) -> bytes:
        return read_from_git(self._workspace_root, self.top, *arguments)


class Repositories:
    """The repository around a workspace, and those inside it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._by_top: dict[Path, Repository] = {}

    def at(self, top: Path) -> Repository:
        if top not in self._by_top:
            self._by_top[top] = Repository(self._root, top)
        return self._by_top[top]

    def around(self, folder: Path) -> Repository | None:
        top = repository_top(folder)
        return self.at(top) if top else None

    def tracked_inside(self, folder: Path) -> list[Path]:
        repository = self.around(folder.parent)
        if repository is None:
            return []
        prefix = folder.relative_to(repository.top).as_posix() + "/"
        return [repository.top / name for name in repository.tracked_with_prefix(prefix)]

    def is_tracked(self, file: Path) -> bool:
        repository = self.around(file.parent)
        if repository is None:
            return False
        name = file.relative_to(repository.top).as_posix()
        return name in repository.tracked_with_prefix(name)

    def newly_tracked(self) -> list[Path]:
        return [path for each in list(self._by_top.values()) for path in each.newly_tracked()]


class _Stamp(NamedTuple):
    inode: int = 0
    size: int = 0
    modified_at: int = 0


def _stamp(file: Path) -> _Stamp:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return _Stamp()
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns)


def _first_line(file: Path) -> str:
    """A command can put anything in `.git`, so this reads only a little of an ordinary file."""
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return os.fsdecode(opened.readline(4096)).strip().replace("\0", "")
    return ""


def _unless_zero(object_id: str) -> str:
    return object_id if object_id.strip("0") else ""


def _move(old: str, new: str, message: str) -> Move:
    old = _unless_zero(old)
    new = _unless_zero(new)
    if switch := _SWITCH_MESSAGE.match(message):
        return Move("switch", old, new, switch[1])
    if message.startswith("commit"):
        return Move("commit", old, new)
    if message.startswith("reset"):
        return Move("reset", old, new)
    if message.startswith("clone"):
        return Move("clone", old, new)
    return Move("update", old, new)
