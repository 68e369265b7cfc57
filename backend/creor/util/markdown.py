"""Text that must stay text in Markdown."""

import re


def fenced(text: str, language: str = "") -> str:
    """Rendered as it is, a command or an output could hide part of itself."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
