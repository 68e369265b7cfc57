"""Puts text into Markdown so that it is shown literally."""

import re


def fenced(text: str, language: str = "") -> str:
    """Return the text as a code block that no backticks in the text can close.

    If a command or its output were rendered as Markdown, it could hide part of itself.
    """
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}{language}\n{text}\n{fence}"
