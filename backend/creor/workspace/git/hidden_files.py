"""Lets git work beside files that the sandbox hides.

A hidden file appears as a device, at which `git diff`, `git add -A` and `git stash` would stop.
An empty file in its place would be worse, because git would commit that. So git is told to pass
over these files: a tracked one is marked skip-worktree while commands run, and git ignores others.
"""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from creor.protocol.base import CreorError
from creor.sandbox.git import read_from_git, update_index


class SkippedFiles:
    """Marks files in git's index for one command. Its methods block.

    The marks stay until the last command that needs them has ended, in any process. They are
    listed in `folder`, so that the next command removes them if Creor was killed.
    """

    def __init__(self, folder: Path, root: Path) -> None:
        self._folder = folder
        self._root = root
        self._record = folder / "marked.json"  # This maps a repository's top to its marked files.
        self._in_use: int | None = None

    def mark(self, top: Path, hidden: list[Path]) -> list[str]:
        """Return the names of the files that were marked."""
        if sys.platform == "win32":
            return []  # Windows has no sandbox, so no file is hidden.
        import fcntl

        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            self._in_use = os.open(self._folder, os.O_RDONLY)
            fcntl.flock(self._in_use, fcntl.LOCK_SH)
            names = self._tracked(top, hidden, is_marked=False)
            if not names:
                return []
            marked = self._marked()
            marked[str(top)] = sorted({*marked.get(str(top), []), *names})
            self._record.write_text(json.dumps(marked))
            self._update_index(top, "--skip-worktree", names)
            return names

    def release(self) -> None:
        """Remove the marks, unless another command still needs them."""
        if self._in_use is not None:
            os.close(self._in_use)
            self._in_use = None
        if not self._record.exists():
            return
        with FileLock(self._folder / "lock"):
            if self._is_used_by_another_command():
                return
            for top, names in self._marked().items():
                if Path(top, ".git").exists():
                    paths = [Path(top, name) for name in names]
                    still_marked = self._tracked(Path(top), paths, is_marked=True)
                    self._update_index(Path(top), "--no-skip-worktree", still_marked)
            self._record.unlink(missing_ok=True)

    def _is_used_by_another_command(self) -> bool:
        if sys.platform == "win32":
            return False
        import fcntl

        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
        finally:
            os.close(descriptor)
        return False

    def _marked(self) -> dict[str, list[str]]:
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._record.read_text()))
        return {}

    def _tracked(self, top: Path, paths: list[Path], *, is_marked: bool) -> list[str]:
        """Return the tracked files at or below the paths. The user's own marks are theirs."""
        pathspecs = [f":(literal){path.relative_to(top)}" for path in paths]
        listing = read_from_git(self._root, top, "ls-files", "-z", "-t", "--", *pathspecs)
        tag = "S " if is_marked else "H "
        entries = os.fsdecode(listing).split("\0")
        return [entry.removeprefix(tag) for entry in entries if entry.startswith(tag)]

    def _update_index(self, top: Path, option: str, names: list[str]) -> None:
        if names:
            update_index(self._root, top, option, names)


def ignore_rules(root: Path, top: Path, hidden: list[Path]) -> bytes:
    """Return the user's global ignore rules, followed by a rule for each hidden path."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    file = Path(config_home, "git/ignore")
    with suppress(CreorError):  # This fails if the setting is missing.
        named = read_from_git(root, top, "config", "--global", "--path", "core.excludesFile")
        file = Path(os.fsdecode(named).strip())
    lines = [file.read_bytes()] if file.is_file() else []
    for path in hidden:
        name = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.relative_to(top).as_posix())
        lines.append(os.fsencode(f"/{name}"))
    return b"\n".join([*lines, b""])
