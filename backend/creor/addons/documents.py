"""Reads the Markdown files that instruct the agent: rules, skills, commands and agent types.

An error raised here is shown after the file's name, so its message calls the file "it".
"""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.util.links import real_path
from creor.util.repository import repository_top
from creor.workspace.files.lines import with_lf
from creor.workspace.files.workspace import Workspace

MAX_CHARS = 40_000  # The model has a file of rules in every request.
MAX_ADDON_CHARS = 100_000  # A skill or an agent type is loaded only when it is needed.


@dataclass(frozen=True)
class InstructionReader:
    """Reads instruction files.

    A project's files must pass the rules for reading, because one may be a link to anything.
    """

    workspace: Workspace
    gate: Gate

    @cached_property
    def top(self) -> Path:
        """Return the top of the workspace's repository, or the workspace if it is in none."""
        return repository_top(self.gate.root) or self.gate.root

    def text(self, path: Path, *, is_users: bool = False, max_chars: int = MAX_CHARS) -> str:
        """Return a file's text. The user's own files (`is_users`) need not pass the rules.

        A file in the repository may be read although it is outside the workspace, if no other
        rule stands against that.
        """
        draft = self.gate.places.draft
        path = draft.resolve_as_user(path) if draft else real_path(path)
        if not is_users and not self._may_read(path):
            raise CreorError("The rules do not allow reading it without asking.")
        content = self.workspace.read(self.locate(path))
        if content is None or content.text is None:
            raise CreorError("It is not a text file.")
        if len(content.text) > max_chars:
            raise CreorError(f"It is over {max_chars:,} characters. Shorten or split it.")
        return with_lf(content.text).strip()

    def locate(self, path: Path) -> Path:
        """Return where to read a path. In a draft, only the user's own version instructs."""
        draft = self.gate.places.draft
        return draft.users_version(path) if draft else path

    def entries(self, folder: Path, *names: str) -> list[Path]:
        """List a folder of instruction files, as the function `entries` does."""
        return [folder / path.name for path in entries(self.locate(folder), *names)]

    def _may_read(self, path: Path) -> bool:
        is_around_workspace = path.is_relative_to(self.top) and not self.gate.is_inside(path)
        if is_around_workspace and self.gate.paths.may_read_but_for_location(path):
            return True
        return self.gate.may_read(path)


def entries(folder: Path, *names: str) -> list[Path]:
    """List a folder. With `names`, list only the entries that have one, in any letter case."""
    try:
        listed = os.listdir(folder)
    except OSError:
        return []
    if names:
        listed = [name for name in listed if name.lower() in names]
    return sorted(folder / name for name in listed)
