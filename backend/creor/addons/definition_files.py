"""Finds the files that define skills, commands and agent types.

Files are found in order of precedence: a later one replaces an earlier one with the same name.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from creor.addons.documents import MAX_ADDON_CHARS, InstructionReader
from creor.config.home import shared_folder_names
from creor.util.links import real_path

_MAX_SUBFOLDER_DEPTH = 4


@dataclass(frozen=True)
class DefinitionFile:
    path: Path
    collection: Path  # This is the folder that was searched, such as `.claude/commands`.
    is_users: bool  # It came from the user's own folders, and not from the project.

    @property
    def is_for_another_agent(self) -> bool:
        return self.collection.parent.name == ".claude"

    def read(self, reader: InstructionReader) -> str:
        return reader.text(self.path, is_users=self.is_users, max_chars=MAX_ADDON_CHARS)


def skill_files(reader: InstructionReader) -> Iterator[DefinitionFile]:
    for collection, is_users in _collections(reader, "skills"):
        for folder in reader.entries(collection):
            if files := reader.entries(folder, "skill.md"):
                yield DefinitionFile(files[0], collection, is_users)


def markdown_files(reader: InstructionReader, kind: str) -> Iterator[DefinitionFile]:
    """Yield the files of "commands" or "agents", which people also sort into subfolders."""
    for collection, is_users in _collections(reader, kind):
        for path in _markdown_below(reader, collection, depth=0, visited=set()):
            yield DefinitionFile(path, collection, is_users)


def _collections(reader: InstructionReader, kind: str) -> Iterator[tuple[Path, bool]]:
    """Yield each folder to search, and whether it is the user's own."""
    user_folders = reader.gate.places.home.addon_folders(kind)
    for folder in user_folders:
        yield folder, True
    root = reader.gate.root
    for parent in reversed([root, *root.parents]):
        if not parent.is_relative_to(reader.top):
            continue
        for name in [*shared_folder_names(kind), ".creor"]:
            folder = parent / name / kind
            if folder not in user_folders:  # The user's home folder may be the repository.
                yield folder, False


def _markdown_below(
    reader: InstructionReader, folder: Path, *, depth: int, visited: set[Path]
) -> Iterator[Path]:
    """Follow links, with which people share these folders, but enter each folder only once."""
    real_folder = real_path(reader.locate(folder))
    if depth > _MAX_SUBFOLDER_DEPTH or real_folder in visited:
        return
    visited.add(real_folder)
    for path in reader.entries(folder):
        if path.name.startswith(".") or path.name == "README.md":
            continue
        if path.suffix.lower() == ".md":
            yield path
        else:
            yield from _markdown_below(reader, path, depth=depth + 1, visited=visited)
