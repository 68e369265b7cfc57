"""Puts the words that the user typed after `/NAME` into the text of a skill or a command file."""

import re
import shlex

_PLACEHOLDER = re.compile(
    r"\$ARGUMENTS\[(?P<index>\d{1,3})\]|\$ARGUMENTS\b|\$\{ARGUMENTS\}|\$(?P<digit>\d)(?![.,]?\d)"
)
_FIRST_AS_ZERO = re.compile(r"\$0(?![.,]?\d)|\$ARGUMENTS\[0\]")


def fill_in_arguments(text: str, arguments: str, *, has_numbered: bool) -> str:
    """Replace `$ARGUMENTS` and `$ARGUMENTS[N]`, and with `has_numbered` also `$1` and the like.

    A placeholder for a word that was not typed stays as it is.
    """
    words = _split(arguments)
    # Coding agents differ on whether the first word is `$0` or `$1`, so the text itself decides.
    first_digit = 0 if _FIRST_AS_ZERO.search(text) else 1

    def replacement(placeholder: re.Match[str]) -> str:
        if placeholder["index"]:
            index = int(placeholder["index"])
        elif not placeholder["digit"]:
            return arguments
        elif has_numbered:
            index = int(placeholder["digit"]) - first_digit
        else:
            return placeholder[0]
        return words[index] if index < len(words) else placeholder[0]

    return _PLACEHOLDER.sub(replacement, text)


def _split(arguments: str) -> list[str]:
    """Split at spaces outside quotes. A backslash is an ordinary character, as in Windows paths."""
    lexer = shlex.shlex(arguments, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = ""
    try:
        return list(lexer)
    except ValueError:  # An apostrophe has opened a quote that never closes.
        return arguments.split()
