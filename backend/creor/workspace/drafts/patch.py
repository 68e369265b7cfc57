"""Has git write a change set as a patch that `git apply` takes, binary files and modes included."""

import os
import tempfile
from pathlib import Path

from creor.protocol.changes import ChangeSet, Content
from creor.sandbox.git import read_from_git
from creor.workspace.files.paths import display
from creor.workspace.landing.writing import without_moves


def as_git_patch(changes: ChangeSet, root: Path) -> bytes:
    """Commit both sides to a repository that is then thrown away, and compare them. This blocks."""
    plain = without_moves(changes)
    stream = _commit("before", {display(change.path, root): change.before for change in plain})
    stream += _commit("after", {display(change.path, root): change.after for change in plain})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        read_from_git(root, folder, "init", "--quiet", "--template=")
        read_from_git(root, folder, "fast-import", "--quiet", stdin=stream)
        return read_from_git(root, folder, "diff-tree", "-p", "-M", "--binary", "before", "after")


def _commit(branch: str, files: dict[str, Content | None]) -> bytes:
    parts = [f"commit refs/heads/{branch}\ncommitter Creor <> 0 +0000\ndata 0\n".encode()]
    for name, content in files.items():
        if content and content.kind != "folder":
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
            header = f'M {_git_mode(content)} inline "{quoted}"\ndata {len(content.data)}\n'
            parts += [header.encode(), content.data, b"\n"]
    return b"".join(parts)


def _git_mode(content: Content) -> str:
    if content.kind == "link":
        return "120000"
    return "100755" if (content.mode or 0) & 0o100 else "100644"
