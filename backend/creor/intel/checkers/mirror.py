"""Shows texts that are not on disk to a program that can only read files."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path


class Mirror:
    """A temporary folder that looks like the file system, but for a few replaced files.

    It has a real folder for each parent of those files, and a link for everything else. A sandbox
    therefore hides the same files in it as elsewhere. Its methods block.
    """

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="creor-check-")).resolve()
        self._replaced: dict[Path, bytes | None] = {}

    def path_of(self, real: Path) -> Path:
        return self.folder / "files" / real.relative_to(real.anchor)

    def real_path_of(self, path: Path) -> Path:
        """Return the path that a path in the mirror stands for. Any other stands for itself."""
        if not path.is_relative_to(self.folder / "files"):
            return path
        return Path(self.folder.anchor) / path.relative_to(self.folder / "files")

    def show(self, texts: Mapping[Path, str | None]) -> None:
        """Show these texts, and every other file as it is on disk. None hides a file."""
        # A file that was replaced once stays a copy. A link would bring back its old modification
        # time, and a build tool would then take its outdated result for current.
        contents = {path: _read(path) for path in self._replaced.keys() - texts.keys()}
        for path, text in texts.items():
            contents[path] = None if text is None else text.encode(errors="replace")

        folders = {folder for path in contents for folder in path.parents}
        for folder in sorted(folders):
            self._link_entries(folder, except_for=folders | contents.keys())
        for path, content in contents.items():
            if path in self._replaced and self._replaced[path] == content:
                continue
            self.path_of(path).unlink(missing_ok=True)
            if content is not None:
                self.path_of(path).write_bytes(content)
            self._replaced[path] = content

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _link_entries(self, folder: Path, *, except_for: set[Path]) -> None:
        """Make a real folder in the mirror, with a link to each entry of the original."""
        copy = self.path_of(folder)
        if copy.is_symlink():
            copy.unlink()
        copy.mkdir(exist_ok=True)
        try:
            names = set(os.listdir(folder))
        except OSError:
            names = set()  # The folder may exist only in a proposal.
        for name in names ^ set(os.listdir(copy)):
            if folder / name in except_for:
                continue
            if name in names:
                (copy / name).symlink_to(folder / name)
            else:
                (copy / name).unlink()


def _read(path: Path) -> bytes | None:
    """Read a file, unless it has become a link, which could lead to one that is denied."""
    try:
        return path.read_bytes() if path.resolve() == path else None
    except OSError:
        return None
