"""Follows the imports in a file of instructions: `@docs/style.md` brings that file along."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from creor.addons.documents import InstructionReader
from creor.protocol.base import CreorError, describe_error
from creor.util.links import real_path

MAX_DEPTH = 5
MAX_IMPORTS = 50
MAX_TOTAL_CHARS = 120_000
# An import is `@path` or `@"quoted path"`. In the first form, a backslash keeps a space.
_IMPORT = re.compile(r'(?<![^\s(\[*])@(?:"([^"\n\0]{1,500})"|((?:\\ |[^\s"\0]){1,500}))')
_CODE_OR_COMMENT = re.compile(
    r"^[ \t]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}).*?(?:^[ \t]*(?P=fence)|\Z)"
    r"|``[^\n]+?``|`[^`\n]+`|<!--.*?(?:-->|\Z)",
    re.DOTALL | re.MULTILINE,
)


def read_with_imports(
    path: Path, reader: InstructionReader, *, is_users: bool
) -> tuple[str, list[str]]:
    """Return a file's text followed by its imports, and a warning for each one left out."""
    text = reader.text(path, is_users=is_users)
    collector = _ImportCollector(reader, first=real_path(path))
    collector.follow(real_path(path), text, is_users=is_users, depth=1)
    return "\n\n".join([text, *collector.sections]), collector.problems


class _ImportCollector:
    """Collects all that one file imports, directly or not, and each file only once."""

    def __init__(self, reader: InstructionReader, *, first: Path) -> None:
        self.sections: list[str] = []
        self.problems: list[str] = []
        self._reader = reader
        self._seen = {first}

    def follow(self, importer: Path, text: str, *, is_users: bool, depth: int) -> None:
        display = self._reader.workspace.display
        for path in _imported_paths(text, importer.parent):
            if path in self._seen or len(self._seen) > MAX_IMPORTS + 1:
                continue
            self._seen.add(path)
            # A project can change its own files, so they never share the rights of the user's.
            stays_users = is_users and not path.is_relative_to(self._reader.top)
            try:
                imported = self._read(path, is_users=stays_users, depth=depth)
            except (CreorError, OSError) as error:
                self.problems.append(
                    f"The model does not get {display(path)}, which {display(importer)} imports. "
                    f"{describe_error(error)}"
                )
                continue
            self.sections.append(f"Imported from {display(path)}:\n{imported}")
            self.follow(path, imported, is_users=stays_users, depth=depth + 1)

    def _read(self, path: Path, *, is_users: bool, depth: int) -> str:
        if len(self._seen) > MAX_IMPORTS + 1:
            raise CreorError(f"Only the first {MAX_IMPORTS} imports are followed.")
        if depth > MAX_DEPTH:
            raise CreorError(f"Imports are followed only {MAX_DEPTH} levels deep.")
        if not os.path.exists(path):
            raise CreorError("It does not exist.")
        text = self._reader.text(path, is_users=is_users and self._user_may_import(path))
        if len(text) + sum(map(len, self.sections)) > MAX_TOTAL_CHARS:
            raise CreorError(f"The imports would be over {MAX_TOTAL_CHARS:,} characters together.")
        return text

    def _user_may_import(self, path: Path) -> bool:
        """The user's own file may reach outside the workspace, but no secret or denied file."""
        gate = self._reader.gate
        is_beside_own_settings = path.is_relative_to(gate.places.home.config)
        if is_beside_own_settings and path.suffix.lower() == ".md":
            return True
        return gate.paths.may_read_but_for_location(path)


def _imported_paths(text: str, folder: Path) -> Iterator[Path]:
    """Yield each file that the text imports, and each missing one that was clearly meant.

    Other words that start with `@`, such as `@types/node` or a person's name, are ordinary text.
    """
    for quoted, bare in _IMPORT.findall(_CODE_OR_COMMENT.sub(" ", text)):
        word = quoted or bare.replace("\\ ", " ")
        without_punctuation = word.partition("#")[0].rstrip(".,;:!?)]*")
        written = folder / os.path.expanduser(word)
        trimmed = folder / os.path.expanduser(without_punctuation)
        if os.path.isfile(written):
            yield real_path(written)
        elif os.path.isfile(trimmed) or without_punctuation.lower().endswith(".md"):
            yield real_path(trimmed)
