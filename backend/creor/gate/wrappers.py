"""Finds the programs that other programs run, so that rules see through them.

A wrapper, such as `sudo` or `timeout`, runs the rest of its command line. Other programs, such as
`bash -c`, `xargs` and `find -exec`, run commands or scripts that are nested in their arguments.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from creor.gate.words import Word, Words

_SHELL_PROGRAMS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"})
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_MAX_WRAPPERS = 16


@dataclass(frozen=True)
class _Syntax:
    """Describes the arguments that come before the command that a program runs."""

    options_with_value: str = ""  # These options, separated by spaces, take the next word.
    operands: int = 0  # This many other words come before the command.


_PACKAGE_RUNNER = _Syntax(
    "-n -p -w -C --name --prefix --python --package --with --project --directory --group --extra"
    " --from --env-file"
)
_WRAPPERS = {
    "env": _Syntax("-u -C -a --unset --chdir --argv0"),
    "sudo": _Syntax("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir"),
    "doas": _Syntax("-u -C"),
    "timeout": _Syntax("-s -k --signal --kill-after", operands=1),
    "nice": _Syntax("-n --adjustment"),
    "ionice": _Syntax("-c -n --class --classdata"),
    "stdbuf": _Syntax("-i -o -e --input --output --error"),
    "time": _Syntax("-f -o --format --output"),
    "exec": _Syntax("-a"),
    "strace": _Syntax("-e -o -s -p -P -E -u"),
    "flock": _Syntax("-w -E --timeout", operands=1),
    **dict.fromkeys(("chrt", "taskset", "chroot"), _Syntax(operands=1)),
    **dict.fromkeys(
        ("command", "builtin", "nohup", "setsid", "busybox", "coproc", "caffeinate", "unbuffer"),
        _Syntax(),
    ),
    **dict.fromkeys(
        ("npx", "uvx", "bunx", "bundle exec", "npm exec", "pnpm exec"), _PACKAGE_RUNNER
    ),
    **dict.fromkeys(
        ("uv run", "poetry run", "pipenv run", "pdm run", "conda run"), _PACKAGE_RUNNER
    ),
}
_XARGS = _Syntax(
    "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --max-chars"
)
_GIT = _Syntax("-C -c --git-dir --work-tree --namespace --config-env")
_SHELL = _Syntax("-o -O --rcfile --init-file")
_WATCH = _Syntax("-n")


def program_of(words: Words) -> str:
    """Return the program's bare name, in lower case because some file systems ignore case."""
    if not words:
        return ""
    return words[0].text.rpartition("/")[2].lower().removesuffix(".exe")


def without_wrappers(words: Words) -> Words:
    """Return the command that really runs, such as `rm f` for `sudo nice rm f`."""
    return _layers(words)[-1]


def spellings(words: Words) -> Iterator[str]:
    """Yield each form of a command that a `deny` or an `ask` pattern is matched against."""
    for layer in _layers(words):
        if not layer:
            continue
        program = program_of(layer)
        yield " ".join(_texts(layer))
        yield " ".join([program, *_texts(layer[1:])])
        if program == "git":
            yield " ".join(["git", *_texts(git_arguments(layer))])


def git_arguments(words: Words) -> Words:
    """Return the words of a git command from its subcommand on."""
    return _skip_own_arguments(words[1:], _GIT)


def _layers(words: Words) -> list[Words]:
    """Return the command, and then what is left of it after each wrapper is removed."""
    layers = [words]
    while wrapped := _remove_one_wrapper(layers[-1]):
        if len(layers) > _MAX_WRAPPERS:
            unknown_command = (Word("…", is_known=False),)
            return [*layers, unknown_command]
        layers.append(wrapped)
    return layers


def _remove_one_wrapper(words: Words) -> Words:
    """Return the command that a wrapper runs, or no words if the program is not a wrapper."""
    program = program_of(words)
    arguments = words[1:]
    first_argument = arguments[0].text if arguments else ""
    if program == "command" and first_argument in ("-v", "-V"):
        return ()  # This only looks a program up.
    if program == "env" and first_argument.startswith(("-S", "--split-string")):
        # env splits this string into further arguments of its own.
        with suppress(ValueError):
            string = re.sub("^(-S|--split-string=?)", "", " ".join(_texts(arguments)))
            split_words = [Word(text, is_known="$" not in text) for text in shlex.split(string)]
            return (words[0], *split_words)
    if program.startswith("python") and first_argument == "-m":
        return arguments[1:]
    if syntax := _WRAPPERS.get(f"{program} {first_argument}"):
        return _skip_own_arguments(arguments[1:], syntax)
    if syntax := _WRAPPERS.get(program):
        return _skip_own_arguments(arguments, syntax)
    return ()


def _skip_own_arguments(words: Words, syntax: _Syntax) -> Words:
    """Return what follows a program's options, its operands and any `NAME=value` words."""
    options_with_value = syntax.options_with_value.split()
    index = 0
    while index < len(words) and words[index].text.startswith("-"):
        option = words[index].text
        index += 1
        if option == "--":
            break
        if _takes_next_word(option, options_with_value):
            index += 1
    index += syntax.operands
    while index < len(words) and _ASSIGNMENT.match(words[index].text):
        index += 1
    return words[index:]


def _takes_next_word(option: str, options_with_value: list[str]) -> bool:
    if option in options_with_value:
        return True
    if option.startswith("--"):
        return False
    # In a group of short options, the first that needs a value takes the rest of the group, as in
    # `-uroot`. It takes the next word only if it is the last letter, as in `-Eu root`.
    for position, letter in enumerate(option[1:], start=1):
        if f"-{letter}" in options_with_value:
            return position == len(option) - 1
    return False


@dataclass
class NestedCode:
    """The commands and shell scripts that a program takes from its arguments and runs."""

    commands: list[Words] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    runs_its_input: bool = False  # The program is a shell that reads a script from standard input.


def nested_code(words: Words) -> NestedCode:
    """Return what a command goes on to run. Its wrappers must already have been removed."""
    program = program_of(words)
    arguments = words[1:]
    texts = _texts(arguments)
    if program in _SHELL_PROGRAMS:
        return _code_run_by_shell(arguments)
    if program in ("xargs", "parallel"):
        return NestedCode(commands=[_skip_own_arguments(arguments, _XARGS)])
    if program in ("find", "fd"):
        return NestedCode(commands=list(_commands_run_by_find(arguments)))
    if program == "eval":
        return NestedCode(scripts=[" ".join(texts)])
    if program == "watch":
        watched = _skip_own_arguments(arguments, _WATCH)
        return NestedCode(scripts=[" ".join(_texts(watched))])
    if program == "trap" and len(texts) > 1:
        operands = [text for text in texts if not text.startswith("-")]
        return NestedCode(scripts=operands[:1])
    if program in ("su", "runuser", "script") and "-c" in texts:
        after_option = texts[texts.index("-c") + 1 :]
        return NestedCode(scripts=after_option[:1])
    if program == "-c":  # This is what is left of `flock FILE -c SCRIPT`.
        return NestedCode(scripts=texts[:1])
    return NestedCode()


def _code_run_by_shell(arguments: Words) -> NestedCode:
    texts = _texts(arguments)
    operands = _skip_own_arguments(arguments, _SHELL)
    options = texts[: len(arguments) - len(operands)]
    short_flags = "".join(option for option in options if not option.startswith("--"))
    if "c" in short_flags:
        return NestedCode(scripts=_texts(operands[:1]))
    if "--version" in texts or "--help" in texts:
        return NestedCode()
    return NestedCode(runs_its_input=not operands or "s" in short_flags)


def _commands_run_by_find(arguments: Words) -> Iterator[Words]:
    start = None
    # The added `;` ends a last command that has no terminator of its own.
    for index, word in enumerate((*arguments, Word(";"))):
        if start is None and word.text in ("-exec", "-execdir", "-ok", "-okdir", "--exec"):
            start = index + 1
        elif start is not None and word.text in (";", "+"):
            yield arguments[start:index]
            start = None


def _texts(words: Words) -> list[str]:
    return [word.text for word in words]
