"""Recognises the commands that only read, which the `smart` policy runs without asking."""

import glob
import os
import re
from itertools import islice, pairwise
from pathlib import Path

from creor.gate.shell import SimpleCommand, resolve_path
from creor.gate.words import Word, Words

_MAX_GLOB_MATCHES = 200
_ALWAYS_READING = (
    "ls", "cat", "head", "tail", "wc", "pwd", "echo", "true", "false", "which", "type", "stat",
    "du", "df", "cut", "tr", "nl", "tac", "rev", "diff", "cmp", "comm", "paste", "column", "fold",
    "cd", "basename", "dirname", "realpath", "readlink", "sleep", "seq", "test", "jq", "od",
    "hexdump", "md5sum", "sha1sum", "sha256sum", "whoami", "id", "uname", "nproc", "command -v",
    "git status", "git diff", "git log", "git show", "git blame", "git ls-files", "git rev-parse",
    "git rev-list", "git ls-tree", "git merge-base", "git describe", "git shortlog", "git cat-file",
    "git show-ref", "git for-each-ref", "git check-ignore", "git name-rev", "git stash list",
    "git stash show", "git worktree list", "git remote get-url", "git reflog show",
    "git config --get", "git config --list", "git config -l", "git tag -l", "git tag --list",
    "git branch --list", "git branch --contains", "git branch --merged", "git branch --no-merged",
)  # fmt: skip
_MATCHES_NOTHING = "(?!)"
_UNSAFE_FOR_GIT = r"--(out|ext-diff).*"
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
    "file": r"-\w*C.*|--compile",
    "date": r"(?!\+|-u$|-I|-R$).*",
    "printf": r"-v.*",
    "sed": r"-(?![nEre]+$|-quiet$).*",
    "git branch": r"(?!(-a|-r|-vv?|-avv?|--all|--remotes|--show-current)$).*",
    "git remote": r"(?!(-v|--verbose)$).*",
    "git reflog": r"(?!-).*",
    "git tag": r".*",
    "git grep": r"-\w*O.*|--open.*",
}
_OTHER_VERSION_COMMANDS = ("go version", "java -version", "node -v", "npm -v", "python3 -V")
_LONGEST_NAME = 3  # A reading command's name has up to this many words.
_SED_ADDRESS = r"(?:\d+|\$|/(?:[^/\\\n]|\\.)*/)"
# These commands of sed only choose or change what it prints. Others write files or run programs.
_SED_PRINTING_COMMAND = (
    rf"(?:{_SED_ADDRESS}(?:,(?:{_SED_ADDRESS}|\+\d+))?)?!? ?"
    r"(?:[pdq=l]|s/(?:[^/\\\n]|\\.)*/(?:[^/\\\n]|\\.)*/[gpI\d]*)"
)
_SED_PRINTING_SCRIPT = re.compile(rf"{_SED_PRINTING_COMMAND}(?:; ?{_SED_PRINTING_COMMAND})*;?")
# These can show a file that none of their arguments names outright.
_READING_UNNAMED_FILES = ("grep", "rg", "diff", "jq", "sed", "md5sum", "sha1sum", "sha256sum")
# A path may follow one of these prefixes, as in `--file=PATH`, `-fPATH` and `HEAD:PATH`.
_PREFIX_BEFORE_PATH = re.compile(r"^(--[^=]*=|-\w|[^:]*:)")


def paths_read(command: SimpleCommand) -> list[Path] | None:
    """Return the paths that a reading command names, or None if it may do more than read."""
    if command.assignments or command.is_unknown or command.workdir is None:
        return None
    if _asks_for_a_version(command.words):
        return [command.workdir]
    workdir, words = _without_git_options(command.workdir, command.words)
    name = _reading_name(words)
    if name is None or workdir is None:
        return None
    arguments = words[len(name.split()) :]
    unsafe_arguments = _UNSAFE_ARGUMENTS[name]
    if name.startswith("git "):
        unsafe_arguments += f"|{_UNSAFE_FOR_GIT}"
    if name == "sed" and not _sed_only_prints(arguments):
        return None

    paths = [command.workdir, workdir]
    for word in arguments:
        if not word.is_known or re.fullmatch(unsafe_arguments, word.text, re.DOTALL):
            return None
        if word.expands and "{" in word.text:
            return None  # Python's glob does not expand braces, so the paths are not known.
        paths += existing_paths_named_by(word, workdir)
    return paths


def _reading_name(words: Words) -> str | None:
    """Return the longest name of a reading command with which the words start."""
    for length in range(min(len(words), _LONGEST_NAME), 0, -1):
        texts = [word.text for word in words[:length]]
        name = " ".join(texts)
        if name in _UNSAFE_ARGUMENTS and name.split() == texts:
            return name
    return None


def _asks_for_a_version(words: Words) -> bool:
    """A program with a folder in its name is likely the project's, and may ignore the option."""
    texts = [word.text for word in words]
    if len(texts) != 2 or not re.fullmatch(r"[\w+-][\w.+-]*", texts[0]):
        return False
    return texts[1] == "--version" or " ".join(texts) in _OTHER_VERSION_COMMANDS


def _without_git_options(workdir: Path | None, words: Words) -> tuple[Path | None, Words]:
    """Remove git's harmless global options, and return the folder that `-C` leads to."""
    if not words or words[0].text != "git":
        return workdir, words
    rest = words[1:]
    while rest and rest[0].text in ("-C", "--no-pager", "-P", "--no-optional-locks"):
        if rest[0].text == "-C" and len(rest) > 1:
            workdir = None if rest[1].expands else resolve_path(rest[1], workdir)
            rest = rest[1:]
        rest = rest[1:]
    return workdir, (words[0], *rest)


def _sed_only_prints(arguments: Words) -> bool:
    texts = [word.text for word in arguments]
    scripts = [text for option, text in pairwise(texts) if re.fullmatch(r"-[nEr]*e", option)]
    has_attached_script = any(re.fullmatch(r"-[nEr]*e.+", text) for text in texts)
    if not scripts:
        scripts = [text for text in texts if not text.startswith("-")][:1]
    return not has_attached_script and all(map(_SED_PRINTING_SCRIPT.fullmatch, scripts))


def existing_paths_named_by(word: Word, workdir: Path) -> list[Path]:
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
    if texts and texts[0] in _READING_UNNAMED_FILES:
        return True
    if "grep" in texts or _asks_for_a_version(command.words):
        return True
    return "--no-index" in texts or any(word.expands for word in command.words)
