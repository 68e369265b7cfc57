"""Tells, from a command line alone, what a `git commit` in it could take in."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from creor.gate import wrappers
from creor.gate.shell import Script, located

_TAKES_A_VALUE = re.compile(r"-\w*[mFCct]|--(message|file|author|date|fixup|squash|trailer)")


@dataclass
class Commit:
    """Besides what is staged: pathspecs, each with the folder that it counts from."""

    tracked: list[tuple[Path, str]] = field(default_factory=list)
    untracked: list[tuple[Path, str]] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)  # where it commits
    takes_ignored: bool = False


def find_commit(script: Script, root: Path) -> Commit | None:
    found = Commit()
    for command in script.commands:
        real = wrappers.layers(command.words)[-1]
        if wrappers.program_of(real) != "git" or not (words := wrappers.git_arguments(real)):
            continue
        folder = command.workdir
        for option, value in pairwise(real[: len(real) - len(words)]):
            folder = located(value, folder) if option.text == "-C" else folder
        folder = folder or root
        action, texts = words[0].text, [word.text for word in words]
        operands = [
            word.text if word.is_known and "{" not in word.text else ":/"
            for before, word in zip(texts, words[1:], strict=False)
            if not word.text.startswith("-")
            if action != "commit" or not _TAKES_A_VALUE.fullmatch(before)
        ]
        if action in ("add", "stage"):
            specs = [(folder, spec) for spec in operands or [":/"]]
            found.tracked += specs
            found.takes_ignored |= any(re.fullmatch(r"-\w*f\w*|--force", text) for text in texts)
            found.untracked += specs * (not {"-u", "--update"} & set(texts))
        elif action == "commit":
            takes_all = any(re.fullmatch(r"-\w*a\w*|--all", text) for text in texts)
            found.tracked += [(folder, spec) for spec in [":/"] * takes_all + operands]
            found.folders.append(folder)
    return found if found.folders else None
