"""Works out, from a command line alone, what its git commands will need from the sandbox."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from creor.gate import wrappers
from creor.gate.shell import Script, SimpleCommand, resolve_path
from creor.gate.words import Words

_WRITING_FILES = frozenset({
    "switch", "checkout", "merge", "pull", "rebase", "cherry-pick", "revert", "stash", "restore",
    "am", "apply", "bisect", "rm", "mv",
})  # fmt: skip
_RESET_OPTIONS_THAT_WRITE_FILES = ("--hard", "--merge", "--keep")
_HOOK_MANAGERS = ("pre-commit", "pre_commit", "prek", "lefthook")
_INSTALLS_HOOKS = re.compile(rf"({'|'.join(_HOOK_MANAGERS)}) (un)?install( |$)")


@dataclass(frozen=True)
class GitCommand:
    folder: Path | None  # git runs here. This is None if it is not known in advance.
    arguments: Words  # These start with the subcommand.

    @property
    def subcommand(self) -> str:
        return self.arguments[0].text

    @property
    def writes_files(self) -> bool:
        """Tell whether it may change the working files to match a commit, a stash or a patch."""
        if self.subcommand == "reset":
            return any(word.text in _RESET_OPTIONS_THAT_WRITE_FILES for word in self.arguments)
        return self.subcommand in _WRITING_FILES

    def starts_with(self, *texts: str) -> bool:
        return tuple(word.text for word in self.arguments[: len(texts)]) == texts


def git_command_of(command: SimpleCommand) -> GitCommand | None:
    words = wrappers.without_wrappers(command.words)
    if wrappers.program_of(words) != "git":
        return None
    arguments = wrappers.git_arguments(words)
    if not arguments:
        return None
    folder = command.workdir
    for option, value in pairwise(words[: len(words) - len(arguments)]):
        if option.text == "-C":
            folder = resolve_path(value, folder)
    return GitCommand(folder, arguments)


def git_commands(script: Script) -> list[GitCommand]:
    return [found for command in script.commands if (found := git_command_of(command))]


def uses_git(script: Script) -> bool:
    programs = {_program_of(command) for command in script.commands}
    return not programs.isdisjoint(["git", *_HOOK_MANAGERS])


def folders_that_get_hooks(script: Script) -> list[Path]:
    """Return the folders in which a command such as `pre-commit install` runs."""
    return [
        command.workdir
        for command in script.commands
        if command.workdir and any(map(_INSTALLS_HOOKS.match, command.spellings))
    ]


@dataclass(frozen=True)
class Removals:
    """What a command line says that it deletes."""

    worktrees: tuple[Path, ...] = ()
    folders: tuple[Path, ...] = ()  # `rm` deletes these.
    prunes_worktrees: bool = False


def removals(script: Script) -> Removals:
    """Return what the line deletes, if it runs no other program than git, `rm` and `echo`."""
    worktrees: list[Path] = []
    folders: list[Path] = []
    prunes_worktrees = False
    for command in script.commands:
        program = command.words[0].text if command.words else ""
        if command.assignments or program not in ("git", "rm", "cd", "echo", "ls", "true"):
            return Removals()
        git = git_command_of(command)
        if program == "rm":
            folders += _operands(command.words[1:], command.workdir)
        elif git and (git.starts_with("worktree", "remove") or git.starts_with("worktree", "move")):
            worktrees += _operands(git.arguments[2:], git.folder)[:1]
        elif git and git.starts_with("worktree", "prune"):
            prunes_worktrees = True
    return Removals(tuple(worktrees), tuple(folders), prunes_worktrees)


def _operands(words: Words, folder: Path | None) -> list[Path]:
    paths = (resolve_path(word, folder) for word in words if not word.text.startswith("-"))
    return [path for path in paths if path]


def _program_of(command: SimpleCommand) -> str:
    return wrappers.program_of(wrappers.without_wrappers(command.words))
