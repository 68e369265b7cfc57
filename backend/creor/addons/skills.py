"""Skills in the Agent Skills format: a file NAME/SKILL.md, with supporting files beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from creor.addons.documents import (
    InstructionReader,
    checked_name,
    entries,
    split_front_matter,
    text_field,
)
from creor.config.home import Home
from creor.protocol.base import CreorError
from creor.util.links import real_path

_MAX_LISTED_FILES = 50
_MAX_DESCRIPTION_CHARS = 1024


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path
    is_users: bool  # It came from the user's own folders, and not from the project.

    def instructions(self) -> str:
        """Return the skill's text for the model, and name its supporting files. This blocks."""
        text = f"The skill {self.name}:\n{self.body}"
        files = (path for path in self.folder.rglob("*") if path.is_file())
        names = sorted(
            path.relative_to(self.folder).as_posix() for path in islice(files, _MAX_LISTED_FILES)
        )
        supporting = ", ".join(name for name in names if name.lower() != "skill.md")
        if supporting:
            text += (
                f"\n\n[Its folder is {self.folder}. "
                f"Call `skill` with `file` to read one of these: {supporting}]"
            )
        return text

    def file(self, name: str, reader: InstructionReader) -> str:
        """Return the text of a supporting file, which must really lie in the skill's folder."""
        not_in_folder = CreorError("That is not in the skill's folder.")
        if "\0" in name:
            raise not_in_folder
        path = real_path(self.folder / name)
        if not path.is_relative_to(real_path(self.folder)):
            raise not_in_folder
        return reader.text(path, is_users=self.is_users)


def skill_files(root: Path, home: Home) -> Iterator[tuple[Path, bool]]:
    """Yield each SKILL.md, and whether it is the user's own.

    A later skill replaces an earlier one with the same name.
    """
    user_folders = [Path.home() / ".agents/skills", home.config / "skills"]
    project_folders = [root / ".agents/skills", root / ".creor/skills"]
    for parent in user_folders + project_folders:
        for folder in entries(parent):
            if files := entries(folder, "skill.md"):
                yield files[0], parent in user_folders


def load_skill(file: Path, is_users: bool, reader: InstructionReader) -> Skill:
    fields, body = split_front_matter(reader.text(file, is_users=is_users))
    declared_name = "-".join(text_field(fields, "name").split())
    name = checked_name(declared_name or file.parent.name)
    description = text_field(fields, "description")
    if not description:
        raise CreorError("It needs a `description`, between two `---` lines at its start.")
    return Skill(
        name=name,
        description=description[:_MAX_DESCRIPTION_CHARS],
        body=body,
        folder=file.parent,
        is_users=is_users,
    )
