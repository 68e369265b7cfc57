"""Works out, from a command line alone, which files a `git commit` in it could include."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from creor.gate.git_commands import git_commands
from creor.gate.shell import Script
from creor.gate.words import Words

_COMMIT_OPTION_WITH_VALUE = re.compile(
    r"-\w*[mFCct]|--(message|file|author|date|fixup|squash|trailer)"
)
_WHOLE_REPOSITORY = ":/"  # This is git's pathspec for every file.


@dataclass
class Commit:
    """What a commit may include besides what is already staged.

    `tracked` and `untracked` hold git pathspecs, each after the folder that it is relative to.
    """

    tracked: list[tuple[Path, str]] = field(default_factory=list)
    untracked: list[tuple[Path, str]] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)  # `git commit` runs in these folders.
    takes_ignored: bool = False  # A `git add --force` may add ignored files.


def find_commit(script: Script, root: Path) -> Commit | None:
    """Return what the script's commits may include, or None if it makes no commit."""
    commit = Commit()
    for command in git_commands(script):
        folder = command.folder or root
        if command.subcommand in ("add", "stage"):
            _record_git_add(commit, command.arguments, folder)
        elif command.subcommand == "commit":
            _record_git_commit(commit, command.arguments, folder)
    return commit if commit.folders else None


def _record_git_add(commit: Commit, arguments: Words, folder: Path) -> None:
    pathspecs = _pathspecs(arguments) or [_WHOLE_REPOSITORY]
    added = [(folder, pathspec) for pathspec in pathspecs]
    commit.tracked += added
    if not _has_option(arguments, "-u|--update"):
        commit.untracked += added
    if _has_option(arguments, r"-\w*f\w*|--force"):
        commit.takes_ignored = True


def _record_git_commit(commit: Commit, arguments: Words, folder: Path) -> None:
    if _has_option(arguments, r"-\w*a\w*|--all"):
        commit.tracked.append((folder, _WHOLE_REPOSITORY))
    commit.tracked += [(folder, pathspec) for pathspec in _pathspecs(arguments)]
    commit.folders.append(folder)


def _has_option(arguments: Words, expression: str) -> bool:
    return any(re.fullmatch(expression, word.text) for word in arguments)


def _pathspecs(arguments: Words) -> list[str]:
    """Return a subcommand's operands. One that is not known in advance could name any file."""
    is_commit = arguments[0].text == "commit"
    pathspecs = []
    for previous, word in pairwise(arguments):
        if word.text.startswith("-"):
            continue
        if is_commit and _COMMIT_OPTION_WITH_VALUE.fullmatch(previous.text):
            continue
        is_literal = word.is_known and "{" not in word.text
        pathspecs.append(word.text if is_literal else _WHOLE_REPOSITORY)
    return pathspecs
