"""Splits a message into a slash command's name and its words."""

import re

# The name of a command file may have several parts, as in `/git:commit` or `/speckit.plan`.
_COMMAND = re.compile(r"\s*/([\w-]+(?:[:.][\w-]+)*)(?:\s(.*))?", re.DOTALL)


def split_command(text: str) -> tuple[str, str]:
    """Return the name and the words. Both are empty if the text is no command."""
    found = _COMMAND.fullmatch(text)
    if found is None:
        return "", ""
    words = found[2] or ""
    return found[1].lower(), words.strip()
