"""Lets the snapshot refer to git's copy of a clean tracked file, in place of storing its own.

The objects are hard-linked into the journal's folder. That takes no space, and the links outlive a
`git gc` and a deleted `.git`. A file's content is read from there only when a command changes it.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from creor.protocol.base import CreorError
from creor.sandbox.git import files_differing_from_index, read_from_git
from creor.util.git_folders import git_folders
from creor.util.ids import new_id

# A version holds this and the id of a git object, where it would otherwise hold a SHA-256.
MARK = ":git-"
_SHA1_DIGITS = 40
# A filter or another encoding could turn a file into other bytes of the same length.
_UNCONVERTED_FILES = ":(attr:!filter !working-tree-encoding)"


def is_borrowed(version: str | None) -> bool:
    return version is not None and MARK in version


def object_id(version: str) -> str:
    return version.rpartition(MARK)[2]


def clean_files(root: Path) -> dict[str, str]:
    """Return the object id of each regular file that git finds unchanged since it was staged."""
    listed = read_from_git(root, root, "ls-files", "-z", "--stage", "-v", "--", _UNCONVERTED_FILES)
    ids = {}
    for entry in os.fsdecode(listed).split("\0")[:-1]:
        summary, _, name = entry.partition("\t")
        tag, mode, identifier, stage = summary.split()
        # Any other tag says that git does not look at the file.
        is_watched = tag == "H" and stage == "0"
        if is_watched and mode.startswith("100") and len(identifier) == _SHA1_DIGITS:
            ids[name] = identifier
    for name in files_differing_from_index(root):
        ids.pop(name, None)
    return ids


class GitCopies:
    """The linked objects of one journal. Its methods block."""

    def __init__(self, journal_folder: Path) -> None:
        self._folder = journal_folder / "git"

    @contextmanager
    def linking(self, root: Path, find_wanted: Callable[[], set[str]]) -> Iterator[dict[str, int]]:
        """Link a repository's objects, and yield the size of each wanted one that is now held.

        `find_wanted` must return every id that the journal refers to. Earlier links that are no
        longer needed go after the block, which must therefore store its references itself.
        """
        self._folder.mkdir(exist_ok=True)
        with FileLock(self._folder / "lock"):
            wanted = find_wanted()
            earlier = self._stores()
            store = self._folder / f"store-{new_id()}"
            try:
                _link_objects(root, store, wanted)
                sizes = _sizes_in(store, wanted)
            except BaseException:
                shutil.rmtree(store, ignore_errors=True)
                raise
            yield sizes
            for other in earlier:
                if not _sizes_in(other, [each for each in wanted if each not in sizes]):
                    shutil.rmtree(other, ignore_errors=True)

    def has_outlived_a_pack(self) -> bool:
        """After a `git gc`, the links alone keep the old objects on the disk."""
        for store in self._stores():
            files = [*store.glob("objects/pack/*.pack"), *store.glob("objects/00/*")]
            if any(file.stat().st_nlink == 1 for file in files) and not (store / "kept").exists():
                return True
        return False

    def keep_what_is_left(self) -> None:
        """Note that the present links are needed, so that they are not looked at again."""
        for store in self._stores():
            if any(file.stat().st_nlink == 1 for file in store.glob("objects/*/*")):
                (store / "kept").touch()

    def read(self, ids: Collection[str]) -> dict[str, bytes]:
        """Return the content of each object that can be read."""
        contents: dict[str, bytes] = {}
        for _ in range(2):  # Another process may replace the links meanwhile.
            for store in self._stores():
                if missing := [each for each in ids if each not in contents]:
                    with suppress(CreorError, OSError):
                        contents |= _read_objects(store, missing)
        return contents

    def _stores(self) -> list[Path]:
        return list(self._folder.glob("store-*"))


def _link_objects(root: Path, store: Path, wanted: set[str]) -> None:
    """Make `store` a bare repository with the packs, and with the wanted objects that are loose."""
    repository = git_folders(root)
    if repository is None:
        raise CreorError("There is no repository.")
    source = repository.shared / "objects"
    for name in ("refs", "objects/pack"):
        (store / name).mkdir(parents=True)
    (store / "HEAD").write_text("ref: refs/heads/none\n")
    for pack in source.glob("pack/*.pack"):
        for file in (pack, pack.with_suffix(".idx")):
            os.link(file, store / "objects/pack" / file.name)
    for folder in source.glob("[0-9a-f][0-9a-f]"):
        names = [name for name in os.listdir(folder) if folder.name + name in wanted]
        target = store / "objects" / folder.name
        target.mkdir()
        for name in names:
            os.link(f"{folder}/{name}", f"{target}/{name}")


def _ask_store(store: Path, option: str, ids: Collection[str]) -> bytes:
    asked = "".join(f"{each}\n" for each in ids).encode()
    return read_from_git(store, store, f"--git-dir={store}", "cat-file", option, stdin=asked)


def _sizes_in(store: Path, ids: Collection[str]) -> dict[str, int]:
    sizes = {}
    for line in _ask_store(store, "--batch-check", ids).decode().splitlines():
        identifier, kind, *rest = line.split()
        if kind == "blob":
            sizes[identifier] = int(rest[0])
    return sizes


def _read_objects(store: Path, ids: Collection[str]) -> dict[str, bytes]:
    output = _ask_store(store, "--batch", ids)
    contents = {}
    position = 0
    while position < len(output):
        end_of_header = output.index(b"\n", position)
        identifier, kind, *rest = output[position:end_of_header].decode().split()
        position = end_of_header + 1
        if kind != "missing":
            contents[identifier] = output[position : position + int(rest[0])]
            position += int(rest[0]) + 1
    return contents
