"""Reads the settings at the start of a skill, a command file or an agent file.

An error raised here is shown after the file's name, so its message calls the file "it".
"""

import re
from functools import lru_cache
from typing import Any

from creor.protocol.base import CreorError
from creor.protocol.tool_names import normalize_name
from creor.util.text import with_surrogates_paired

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD_START = re.compile(r"^(?=\w[\w-]*[ \t]*:)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|[ \t])#(?:[ \t].*)?$", re.MULTILINE)
_LIST_ITEM = re.compile(r"""[^\s,(\[\]"']+(?: ?\([^)]*\)?)?""")  # `Bash(git add:*)` is one item.
_NAME = re.compile(r"(?=.{1,64}$)\w[\w-]*(?:[:.][\w-]+)*")


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Split a document into the fields of its YAML front matter, and its body.

    Keys are put in lower case without `-` and `_`, and every scalar is read as a string.
    """
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, text
    fields = _parse_yaml(match[1])
    if fields is None:
        fields = _parse_field_by_field(match[1])
    body = text[match.end() :].strip()
    return {normalize_name(key): value for key, value in fields.items()}, body


@lru_cache(maxsize=2_000)  # Every turn reads all the files again, and parsing takes longest.
def _parse_yaml(text: str) -> dict[str, Any] | None:
    """Return None if the text is no valid YAML mapping."""
    import yaml  # This library is slow to import, and many sessions never need it.

    try:
        fields = yaml.load(text, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return None
    return fields if isinstance(fields, dict) else None


def _parse_field_by_field(front_matter: str) -> dict[str, Any]:
    """Take each field that is not valid YAML as plain text.

    Real files have unquoted colons, quotes and brackets, as in `argument-hint: [from] [to]`.
    """
    before_first_field, *sources = _FIELD_START.split(front_matter)
    if _parse_yaml(before_first_field) != {}:
        raise CreorError("The YAML between its `---` lines is not valid.")
    fields: dict[str, Any] = {}
    for source in sources:
        key, _, value = source.partition(":")
        fields |= _parse_yaml(source) or {key: _COMMENT.sub("", value).strip()}
    return fields


def text_field(fields: dict[str, Any], key: str) -> str:
    """Return a field of the front matter as one line, which is empty if the field is missing."""
    value = fields.get(key, "")
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)  # YAML takes a text in square brackets for a list.
    if not isinstance(value, str):
        raise CreorError(f"Its `{key}` must be a string. Put it in quotes.")
    return " ".join(with_surrogates_paired(value).split())


def flag_field(fields: dict[str, Any], key: str, *, default: bool) -> bool:
    word = text_field(fields, key).lower()
    if not word:
        return default
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise CreorError(f"Its `{key}` must be true or false.")


def list_field(fields: dict[str, Any], key: str) -> list[str] | None:
    """Return a field that is a YAML list, or a string of names with commas or spaces between."""
    names = fields.get(key)
    if names is None:
        return None
    if isinstance(names, str):
        names = _LIST_ITEM.findall(names)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise CreorError(f"Its `{key}` must be a list of names.")
    return [with_surrogates_paired(name) for name in names]


def name_field(fields: dict[str, Any], *, default: str) -> str:
    """Return the `name`, or `default` if that is missing or is a title such as "Q&A (beta)"."""
    declared = "-".join(text_field(fields, "name").split())
    return checked_name(declared if _NAME.fullmatch(declared) else default)


def checked_name(name: str) -> str:
    """Return a name as it is typed after a slash, or raise if it is not valid."""
    name = "-".join(name.split())
    if not _NAME.fullmatch(name):
        raise CreorError(f"`{name[:80]}` cannot be a name. Use letters, digits and hyphens.")
    return name.lower()
