"""Recognises the commands that only read, which the `smart` policy runs without asking."""

import glob
import os
import re
from itertools import islice
from pathlib import Path

from creor.gate.shell import SimpleCommand, resolve_path
from creor.gate.words import Word

_MAX_GLOB_MATCHES = 200
_ALWAYS_READING = (
    "ls", "cat", "head", "tail", "wc", "pwd", "echo", "true", "which", "stat", "du",
    "cut", "tr", "nl", "diff", "cd", "basename", "dirname",
)  # fmt: skip
_READING_GIT_COMMANDS = (
    "git status", "git diff", "git log", "git show", "git blame", "git ls-files", "git rev-parse",
)  # fmt: skip
_MATCHES_NOTHING = "(?!)"
# The keys are the reading commands. Each value is a regular expression for the arguments with which
# the command would write, run something or follow links.
_UNSAFE_ARGUMENTS = {
    **dict.fromkeys(_ALWAYS_READING, _MATCHES_NOTHING),
    "grep": r"-\w*R.*|--dereference.*",
    "rg": r"--pre.*|--hostname-bin.*|-\w*L.*|--follow",
    "sort": r"-\w*o.*|--o.*|--com.*",
    "uniq": r"[^-].*",
    "tree": r"-\w*[oR].*",
    "find": r"-(exec|ok|delete|fprint|fls|L|follow).*",
    **dict.fromkeys(_READING_GIT_COMMANDS, r"--(out|ext-diff).*"),
    "git branch": r"(?!(-a|-r|-vv?|--all|--list|--show-current)$).*",
}
# A path may follow one of these prefixes, as in `--file=PATH`, `-fPATH` and `HEAD:PATH`.
_PREFIX_BEFORE_PATH = re.compile(r"^(--[^=]*=|-\w|[^:]*:)")


def paths_read(command: SimpleCommand) -> list[Path] | None:
    """Return the paths that a reading command names, or None if it may do more than read."""
    if command.assignments or command.is_unknown:
        return None
    if command.workdir is None:
        return None
    texts = [word.text for word in command.words]
    name_length = 2 if texts[:1] == ["git"] else 1
    unsafe_arguments = _UNSAFE_ARGUMENTS.get(" ".join(texts[:name_length]))
    if unsafe_arguments is None:
        return None

    paths = [command.workdir]
    for word in command.words[name_length:]:
        if not word.is_known or re.fullmatch(unsafe_arguments, word.text, re.DOTALL):
            return None
        if word.expands and "{" in word.text:
            return None  # Python's glob does not expand braces, so the paths are not known.
        paths += _existing_paths_named_by(word, command.workdir)
    return paths


def _existing_paths_named_by(word: Word, workdir: Path) -> list[Path]:
    """Return what an argument names. One that names nothing, as in `grep /api/`, is not a path."""
    names = {word.text, _PREFIX_BEFORE_PATH.sub("", word.text)}
    if word.expands:
        matches = glob.iglob(os.path.expanduser(word.text), root_dir=workdir)
        names.update(islice(matches, _MAX_GLOB_MATCHES))
    paths = (resolve_path(Word(name), workdir) for name in names)
    return [path for path in paths if path and os.path.lexists(path)]


def reads_unnamed_files(command: SimpleCommand) -> bool:
    """Return whether a reading command can show the content of files that were not judged."""
    texts = [word.text for word in command.words]
    if texts and texts[0] in ("grep", "rg", "diff"):
        return True
    return "--no-index" in texts or any(word.expands for word in command.words)
