"""Skills, which are instructions that are loaded by name.

A skill in the Agent Skills format is a file NAME/SKILL.md, with supporting files beside it. A
command file, NAME.md, is a skill that has no folder of its own.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from creor.addons.definition_files import DefinitionFile
from creor.addons.documents import MAX_ADDON_CHARS, InstructionReader
from creor.addons.front_matter import (
    checked_name,
    flag_field,
    name_field,
    split_front_matter,
    text_field,
)
from creor.addons.skill_arguments import fill_in_arguments
from creor.protocol.base import CreorError
from creor.util.links import real_path
from creor.workspace.files.tree import TOOL_FOLDERS

_MAX_LISTED_FILES = 50
_MAX_DESCRIPTION_CHARS = 4_000
_FIRST_LINE_CHARS = 200
_FOLDER_PLACEHOLDERS = ("${CLAUDE_SKILL_DIR}", "{baseDir}")
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`|^```!", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    path: Path
    is_users: bool  # It came from the user's own folders, and not from the project.
    is_command_file: bool
    is_for_the_model: bool  # The model may load it by itself.
    is_for_the_user: bool  # It is listed among the slash commands.
    has_numbered_arguments: bool  # Otherwise `$1` is left alone, since it may be a shell's.

    def instructions(self, arguments: str | None = None) -> str:
        """Return the text for the model. `arguments` is None if the model itself loads it."""
        body = self.body
        for placeholder in _FOLDER_PLACEHOLDERS:
            body = body.replace(placeholder, str(self._folder))
        notes = []
        if arguments is not None:
            body = fill_in_arguments(body, arguments, has_numbered=self.has_numbered_arguments)
        elif "$ARGUMENTS" in body:
            notes.append("[$ARGUMENTS stands for what the user has asked for.]")
        if _INLINE_COMMAND.search(self.body):
            notes.append("[The commands marked with ! have not run. Run them for their output.]")
        return "\n\n".join([f"The skill {self.name}:\n{body}", *notes])

    def instructions_with_files(self, arguments: str | None = None) -> str:
        """Return the text for the model, and name the supporting files. This blocks."""
        text = self.instructions(arguments)
        names = ", ".join(islice(self._supporting_files(), _MAX_LISTED_FILES))
        if not names:
            return text
        return (
            f"{text}\n\n[Its folder is {self._folder}. Run its scripts by their full paths. "
            f"Call `skill` with `file` to read one of these: {names}]"
        )

    def file(self, name: str, reader: InstructionReader) -> str:
        """Return the text of a supporting file, which must really lie in the skill's folder."""
        not_in_folder = CreorError("That is not in the skill's folder.")
        if "\0" in name or self.is_command_file:
            raise not_in_folder
        path = real_path(self._folder / name)
        if not path.is_relative_to(self._folder):
            raise not_in_folder
        return reader.text(path, is_users=self.is_users, max_chars=MAX_ADDON_CHARS)

    @property
    def _folder(self) -> Path:
        """Return the real folder, because the sandbox may hide a link to it."""
        return real_path(self.path.parent)

    def _supporting_files(self) -> Iterator[str]:
        if self.is_command_file:
            return
        folder = self._folder
        for parent, subfolders, file_names in os.walk(folder):
            subfolders[:] = sorted(set(subfolders) - TOOL_FOLDERS - {".git"})
            for file_name in sorted(file_names):
                name = Path(parent, file_name).relative_to(folder).as_posix()
                if name.lower() != "skill.md":
                    yield name


def load_skill(file: DefinitionFile, reader: InstructionReader) -> Skill:
    return _load(file, reader, is_command_file=False)


def load_command(file: DefinitionFile, reader: InstructionReader) -> Skill:
    """Read a command file, which is named after its path: `git/commit.md` is `git:commit`."""
    return _load(file, reader, is_command_file=True)


def _load(file: DefinitionFile, reader: InstructionReader, *, is_command_file: bool) -> Skill:
    fields, body = split_front_matter(file.read(reader))
    if is_command_file:
        parts = file.path.relative_to(file.collection).with_suffix("").parts
        name = checked_name(":".join(parts))
    else:
        name = name_field(fields, default=file.path.parent.name)
    summary = text_field(fields, "description") or _first_line(body)
    if not summary:
        raise CreorError("It is empty. Write its instructions, or remove it.")
    description = f"{summary} {text_field(fields, 'whentouse')}".strip()
    return Skill(
        name=name,
        description=description[:_MAX_DESCRIPTION_CHARS],
        body=body,
        path=file.path,
        is_users=file.is_users,
        is_command_file=is_command_file,
        is_for_the_model=not flag_field(fields, "disablemodelinvocation", default=False),
        is_for_the_user=flag_field(fields, "userinvocable", default=True),
        has_numbered_arguments=is_command_file or "argumenthint" in fields,
    )


def _first_line(body: str) -> str:
    return body.lstrip("#- \n").partition("\n")[0][:_FIRST_LINE_CHARS]
