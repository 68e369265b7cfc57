"""Reads the Markdown files that instruct the agent: rules, skills and agent types.

An error raised here is shown after the file's name, so its message calls the file "it".
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.util.links import real_path
from creor.util.text import with_surrogates_paired
from creor.workspace.files.lines import with_lf
from creor.workspace.files.workspace import Workspace

MAX_CHARS = 40_000
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_UNQUOTED_FIELD = re.compile(r"^([\w-]+):[ \t]+([^\s\"'\[{|>].*)$", re.MULTILINE)


@dataclass(frozen=True)
class InstructionReader:
    """Reads instruction files.

    A project's files must pass the rules for reading, because one may be a link to anything.
    """

    workspace: Workspace
    gate: Gate

    def text(self, path: Path, *, is_users: bool = False, top: Path | None = None) -> str:
        """Return a file's text. The user's own files (`is_users`) need not pass the rules.

        A file below `top` may be read although it is outside the workspace, if no other rule
        stands against that.
        """
        path = real_path(path)
        if not is_users and not self._may_read(path, top):
            raise CreorError("The rules do not allow reading it without asking.")
        content = self.workspace.read(path)
        if content is None or content.text is None:
            raise CreorError("It is not a text file.")
        if len(content.text) > MAX_CHARS:
            raise CreorError(f"It is over {MAX_CHARS:,} characters. Shorten or split it.")
        return with_lf(content.text).strip()

    def _may_read(self, path: Path, top: Path | None) -> bool:
        is_below_top = top is not None and path.is_relative_to(top)
        if is_below_top and not path.is_relative_to(self.gate.root):
            _, is_readable_unasked = self.gate.paths.access(path.as_posix())
            if is_readable_unasked:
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


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Split a document into the fields of its YAML front matter, and its body.

    Keys are put in lower case, and every scalar is read as a string.
    """
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, text
    import yaml  # This library is slow to import, and many sessions never need it.

    front_matter = match[1]
    body = text[match.end() :].strip()
    # Real files have unquoted colons in their descriptions, which YAML allows only in a block.
    repaired = _UNQUOTED_FIELD.sub(_as_block_scalar, front_matter)
    for candidate in (front_matter, repaired):
        with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
            fields = yaml.load(candidate, yaml.BaseLoader) or {}
            if isinstance(fields, dict):
                return {key.lower(): value for key, value in fields.items()}, body
    raise CreorError("The YAML between its `---` lines is not valid.")


def _as_block_scalar(field: re.Match[str]) -> str:
    key, value = field.groups()
    value_without_comment = value.split(" #")[0]
    return f"{key}: >-\n {value_without_comment}"


def text_field(fields: dict[str, Any], key: str) -> str:
    """Return a field of the front matter as one line, which is empty if the field is missing."""
    value = fields.get(key, "")
    if not isinstance(value, str):
        raise CreorError(f"Its `{key}` must be a string.")
    return " ".join(with_surrogates_paired(value).split())


def list_field(fields: dict[str, Any], key: str) -> list[str] | None:
    """Return a field that is a YAML list, or a string of names with commas or spaces between."""
    names = fields.get(key)
    if names is None:
        return None
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise CreorError(f"Its `{key}` must be a list of names.")
    return [with_surrogates_paired(name) for name in names]


def checked_name(name: str) -> str:
    """Return the name of a skill or agent type in lower case, or raise if it is not valid."""
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise CreorError(f"`{name[:80]}` cannot be a name. Use letters, digits and hyphens.")
    return name.lower()
