"""Finds the .env files that a command names, since naming one is a way to read it."""

import re
from pathlib import Path

from creor.config.places import SpecialPaths
from creor.gate import wrappers
from creor.gate.git_commands import git_command_of
from creor.gate.reading_commands import existing_paths_named_by
from creor.gate.shell import SimpleCommand
from creor.gate.words import Word

# These take a file's name, and show nothing of what it holds.
_BLIND_PROGRAMS = frozenset({"echo", "printf", "ls", "test", "[", "stat", "touch", "chmod", "rm"})
_BLIND_GIT_COMMANDS = frozenset({"check-ignore", "ls-files", "status", "commit", "rm"})
# The name may also be part of a word, as in `python -c "open('.env')"`.
_NAME_INSIDE_A_WORD = re.compile(r"[\w./~-]+")
_MAX_NAMES = 50


def secret_files_named_by(command: SimpleCommand, places: SpecialPaths) -> list[Path]:
    git = git_command_of(command)
    program = wrappers.program_of(wrappers.without_wrappers(command.words))
    if program in _BLIND_PROGRAMS or (git and git.subcommand in _BLIND_GIT_COMMANDS):
        return []
    # `--exclude .env` and `-not -name .env` name it too. Asking once too often is the safer fault.
    words = list(command.words)
    for text in [*command.assignments, *command.input_texts, *(word.text for word in words)]:
        if ".env" in text.lower():
            names = [name for name in _NAME_INSIDE_A_WORD.findall(text) if ".env" in name.lower()]
            words += map(Word, names[:_MAX_NAMES])
    workdir = (git.folder if git else command.workdir) or places.root
    paths = [path for word in words for path in existing_paths_named_by(word, workdir)]
    return [path for path in dict.fromkeys(paths) if places.may_hold_secrets(path.as_posix())]
