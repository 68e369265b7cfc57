"""Markdown files that instruct the agent: rules, skills and agent types."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.util.links import real
from creor.util.text import with_surrogates_paired
from creor.workspace.files.lines import with_lf
from creor.workspace.files.workspace import Workspace

MAX_CHARS = 40_000
_FRONT = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_PLAIN_VALUE = re.compile(r"^([\w-]+):[ \t]+([^\s\"'\[{|>].*)$", re.MULTILINE)


@dataclass(frozen=True)
class Reader:
    """A project's files obey the rules for reading: one may be a link to anything."""

    workspace: Workspace
    gate: Gate

    def text(self, path: Path, *, is_users: bool = False, top: Path | None = None) -> str:
        """Between `top` and the workspace, the step outside the workspace does not ask."""
        path, gate = real(path), self.gate
        is_above = top and path.is_relative_to(top) and not path.is_relative_to(gate.root)
        is_free = is_above and gate.paths.access(path.as_posix())[1]
        if not (is_users or is_free or gate.may_read(path)):
            raise CreorError("The rules do not allow reading it unasked.")
        content = self.workspace.read(path)
        if content is None or content.text is None:
            raise CreorError("It is not a text file.")
        if len(content.text) > MAX_CHARS:
            raise CreorError(f"It is over {MAX_CHARS:,} characters. Shorten or split it.")
        return with_lf(content.text).strip()


def entries(folder: Path, *names: str) -> list[Path]:
    """Those with one of these names, in any letter case; with none, all."""
    with suppress(OSError):
        listed = os.listdir(folder)
        return sorted(folder / name for name in listed if not names or name.lower() in names)
    return []


def split_front(text: str) -> tuple[dict[str, Any], str]:
    """The YAML at its start, with every scalar as text, and the rest."""
    if not (found := _FRONT.match(text)):
        return {}, text
    import yaml

    # Real files have unquoted colons in their descriptions.
    lenient = _PLAIN_VALUE.sub(lambda line: f"{line[1]}: >-\n {line[2].split(' #')[0]}", found[1])
    for front in (found[1], lenient):
        with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
            if isinstance(fields := yaml.load(front, yaml.BaseLoader) or {}, dict):
                rest = text[found.end() :].strip()
                return {key.lower(): value for key, value in fields.items()}, rest
    raise CreorError("The YAML between its `---` lines is not valid.")


def text_field(fields: dict[str, Any], key: str) -> str:
    if not isinstance(value := fields.get(key, ""), str):
        raise CreorError(f"Its `{key}` is not a text.")
    return " ".join(with_surrogates_paired(value).split())


def list_field(fields: dict[str, Any], key: str) -> list[str] | None:
    value = fields.get(key)
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    if words is not None and not (isinstance(words, list) and all(type(w) is str for w in words)):
        raise CreorError(f"Its `{key}` is not a list of names.")
    return words and list(map(with_surrogates_paired, words))


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise CreorError(f"`{name[:80]}` cannot be a name. Use letters, digits and hyphens.")
    return name.lower()
