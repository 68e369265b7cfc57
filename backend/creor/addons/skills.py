"""Skills in the Agent Skills format: NAME/SKILL.md, with files beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from creor.addons.documents import Reader, checked_name, entries, split_front, text_field
from creor.config.home import Home
from creor.protocol.base import CreorError
from creor.util.links import real

_LISTED_FILES = 50


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path
    is_users: bool

    def instructions(self) -> str:
        """It blocks."""
        paths = islice((path for path in self.folder.rglob("*") if path.is_file()), _LISTED_FILES)
        names = sorted(p.relative_to(self.folder).as_posix() for p in paths)
        others = ", ".join(name for name in names if name.lower() != "skill.md")
        beside = f"\n\n[Its folder is {self.folder}. `skill` with `file` reads: {others}]"
        return f"The skill {self.name}:\n{self.body}" + beside * bool(others)

    def file(self, name: str, reader: Reader) -> str:
        if "\0" in name or not (path := real(self.folder / name)).is_relative_to(real(self.folder)):
            raise CreorError("That is not in the skill's folder.")
        return reader.text(path, is_users=self.is_users)


def skill_files(root: Path, home: Home) -> Iterator[tuple[Path, bool]]:
    """With whether each is the user's own. A later one wins over an earlier with its name."""
    users = [Path.home() / ".agents/skills", home.config / "skills"]
    for folder in (*users, root / ".agents/skills", root / ".creor/skills"):
        for each in entries(folder):
            yield from ((file, folder in users) for file in entries(each, "skill.md")[:1])


def load_skill(file: Path, is_users: bool, reader: Reader) -> Skill:
    fields, body = split_front(reader.text(file, is_users=is_users))
    name = checked_name("-".join(text_field(fields, "name").split()) or file.parent.name)
    if not (description := text_field(fields, "description")):
        raise CreorError("It needs a `description`, between two `---` lines at its start.")
    return Skill(name, description[:1024], body, file.parent, is_users)
