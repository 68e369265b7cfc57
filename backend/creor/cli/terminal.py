"""Reads from the terminal, and makes text safe to print on it."""

import os
import re
import sys

from creor.protocol.base import ConfigError, Model
from creor.protocol.changes import FileDiff
from creor.protocol.decoding import decode
from creor.protocol.messages import MAX_PROMPT_CHARS

# These are the control characters, apart from tab and line feed, and those that reorder text.
_CONTROL_CHARS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def read_prompt(argument: str) -> str:
    """Return the prompt that was given on the command line, or on stdin if that was "-"."""
    if argument != "-":
        return argument
    if sys.stdin.isatty():
        print("Type the prompt, then Ctrl+D.", file=sys.stderr)
    # A character takes at most four bytes, so a prompt that is too long is still seen to be.
    data = sys.stdin.buffer.read(4 * MAX_PROMPT_CHARS + 4)
    return decode(data).text or ""


def open_terminal() -> int:
    """Return a file descriptor that reads from the terminal, also where stdin is a pipe."""
    try:
        if sys.stdin.isatty():
            return sys.stdin.fileno()
        return os.open("CON" if os.name == "nt" else "/dev/tty", os.O_RDONLY)
    except OSError as error:
        raise ConfigError("--ask-for-approval on-request needs a terminal.") from error


def printable(text: str) -> str:
    """Escape control characters, so that text from a model or file cannot steer the terminal."""
    return _CONTROL_CHARS.sub(lambda found: ascii(found[0])[1:-1], text)


def diff_heading(diff: FileDiff) -> str:
    parts = [f"{diff.moved_from} → {diff.path}" if diff.moved_from else diff.path]
    if diff.kind == "create":
        parts.append("new")
    elif diff.kind == "delete":
        parts.append("deleted")
    if diff.note:
        parts.append(diff.note)
    parts.append(f"+{diff.added} −{diff.removed}")
    return " · ".join(parts)


def json_line(value: Model) -> str:
    line = value.model_dump_json()
    # JSON allows these characters, but a reader that uses splitlines() would split at them.
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line
