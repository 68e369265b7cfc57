"""The commands that only read, which the `smart` policy runs unasked."""

import glob
import os
import re
from itertools import islice
from pathlib import Path

from creor.gate.shell import SimpleCommand, located
from creor.gate.words import Word

_MAX_MATCHES = 200
_NEVER = "(?!)"
# By command: the arguments with which it would write or run something.
_READERS = {
    **dict.fromkeys(
        ("ls", "cat", "head", "tail", "wc", "pwd", "echo", "true", "which", "stat", "du"), _NEVER
    ),
    **dict.fromkeys(("cut", "tr", "nl", "diff", "cd", "basename", "dirname"), _NEVER),
    "grep": r"-\w*R.*|--dereference.*",
    "rg": r"--pre.*|--hostname-bin.*|-\w*L.*|--follow",
    "sort": r"-\w*o.*|--o.*|--com.*",
    "uniq": r"[^-].*",
    "tree": r"-\w*[oR].*",
    "find": r"-(exec|ok|delete|fprint|fls|L|follow).*",
    **dict.fromkeys(
        (f"git {n}" for n in ("status", "diff", "log", "show", "blame", "ls-files", "rev-parse")),
        r"--(out|ext-diff).*",
    ),
    "git branch": r"(?!(-a|-r|-vv?|--all|--list|--show-current)$).*",
}


def paths_read(command: SimpleCommand) -> list[Path] | None:
    """The paths that a reading command names. None for any other command."""
    texts = [word.text for word in command.words]
    length = 2 if texts[:1] == ["git"] else 1
    unsafe = _READERS.get(" ".join(texts[:length]))
    if unsafe is None or command.assignments or command.is_unknown or not command.workdir:
        return None
    paths = [command.workdir]
    for word in command.words[length:]:
        if not word.is_known or re.fullmatch(unsafe, word.text, re.DOTALL):
            return None
        if word.expands and "{" in word.text:
            return None
        names = {word.text, re.sub(r"^(--[^=]*=|-\w|[^:]*:)", "", word.text)}
        if word.expands:
            matches = glob.iglob(os.path.expanduser(word.text), root_dir=command.workdir)
            names.update(islice(matches, _MAX_MATCHES))
        found = (located(Word(name), command.workdir) for name in names)
        # A word that names nothing, as in `grep /api/ app.py`, is no path.
        paths += [path for path in found if path and os.path.lexists(path)]
    return paths


def reads_unnamed_files(command: SimpleCommand) -> bool:
    """Whether a reading command can show what is in files that the gate has not seen."""
    texts = [word.text for word in command.words]
    searches = texts[:1] in (["grep"], ["rg"], ["diff"]) or "--no-index" in texts
    return searches or any(word.expands for word in command.words)
