"""Programs that run other programs, and how to find those among their arguments."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from creor.gate.words import Word

Words = tuple[Word, ...]
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"})
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_DEEPEST = 16


@dataclass(frozen=True)
class _Wrapper:
    valued: str = ""  # its options that take the next word
    operands: int = 0  # before the program


_RUNNER = _Wrapper(
    "-n -p -w -C --name --prefix --python --package --with --project --directory --group --extra"
    " --from --env-file"
)
_WRAPPERS = {
    "env": _Wrapper("-u -C -a --unset --chdir --argv0"),
    "sudo": _Wrapper("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir"),
    "doas": _Wrapper("-u -C"),
    "timeout": _Wrapper("-s -k --signal --kill-after", 1),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c -n --class --classdata"),
    "stdbuf": _Wrapper("-i -o -e --input --output --error"),
    "time": _Wrapper("-f -o --format --output"),
    "exec": _Wrapper("-a"),
    "strace": _Wrapper("-e -o -s -p -P -E -u"),
    "flock": _Wrapper("-w -E --timeout", 1),
    **dict.fromkeys(("chrt", "taskset", "chroot"), _Wrapper(operands=1)),
    **dict.fromkeys(
        ("command", "builtin", "nohup", "setsid", "busybox", "coproc", "caffeinate", "unbuffer"),
        _Wrapper(),
    ),
    **dict.fromkeys(("npx", "uvx", "bunx", "bundle exec", "npm exec", "pnpm exec"), _RUNNER),
    **dict.fromkeys((f"{n} run" for n in ("uv", "poetry", "pipenv", "pdm", "conda")), _RUNNER),
}
_XARGS = _Wrapper(
    "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --max-chars"
)
_GIT = _Wrapper("-C -c --git-dir --work-tree --namespace --config-env")


def program_of(words: Words) -> str:
    """Without its folder, and as a file system that ignores letter case would find it."""
    return words[0].text.rpartition("/")[2].lower().removesuffix(".exe") if words else ""


def _after_options(words: Words, wrapper: _Wrapper) -> Words:
    valued, index = wrapper.valued.split(), 0
    while index < len(words) and (text := words[index].text).startswith("-"):
        index += 1
        if text == "--":
            break
        letters = (at for at, letter in enumerate(text) if at and f"-{letter}" in valued)
        index += text in valued or (text[1:2] != "-" and next(letters, 0) == len(text) - 1)
    index += wrapper.operands
    while index < len(words) and _ASSIGNMENT.match(words[index].text):
        index += 1
    return words[index:]


def _unwrapped(words: Words) -> Words:
    """One wrapper less, or nothing."""
    program, rest = program_of(words), words[1:]
    first = rest[0].text if rest else ""
    if program == "command" and first in ("-v", "-V"):
        return ()
    if program == "env" and first.startswith(("-S", "--split-string")):
        with suppress(ValueError):
            joined = " ".join(word.text for word in rest)
            split = shlex.split(re.sub("^(-S|--split-string=?)", "", joined))
            return (words[0], *(Word(text, "$" not in text) for text in split))
    if program.startswith("python") and first == "-m":
        return rest[1:]
    if wrapper := _WRAPPERS.get(f"{program} {first}"):
        return _after_options(rest[1:], wrapper)
    return _after_options(rest, _WRAPPERS[program]) if program in _WRAPPERS else ()


def layers(words: Words) -> list[Words]:
    """The command, then what is left after each wrapper. The last is what really runs."""
    found = [words]
    while inner := _unwrapped(found[-1]):
        if len(found) > _DEEPEST:
            return [*found, (Word("…", is_known=False),)]
        found.append(inner)
    return found


def spellings(words: Words) -> Iterator[str]:
    """Each text that a `deny` or an `ask` pattern is tried on."""
    for layer in filter(None, layers(words)):
        program = program_of(layer)
        yield " ".join(word.text for word in layer)
        yield " ".join([program, *(word.text for word in layer[1:])])
        if program == "git":
            yield " ".join(["git", *(word.text for word in git_arguments(layer))])


def git_arguments(words: Words) -> Words:
    """From the subcommand on."""
    return _after_options(words[1:], _GIT)


@dataclass
class Inner:
    commands: list[Words] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    runs_its_input: bool = False


def inner(words: Words) -> Inner:
    """What a program that is no mere wrapper goes on to run."""
    program, rest = program_of(words), words[1:]
    texts = [word.text for word in rest]
    if program in SHELLS:
        operands = _after_options(rest, _Wrapper("-o -O --rcfile --init-file"))
        flags = "".join(t for t in texts[: len(rest) - len(operands)] if not t.startswith("--"))
        if "c" in flags:
            return Inner(scripts=[word.text for word in operands[:1]])
        asks_only = bool({"--version", "--help"} & set(texts))
        return Inner(runs_its_input=(not operands or "s" in flags) and not asks_only)
    if program in ("xargs", "parallel"):
        return Inner([_after_options(rest, _XARGS)])
    if program in ("find", "fd"):
        return Inner(list(_find_actions(rest)))
    if program == "eval":
        return Inner(scripts=[" ".join(texts)])
    if program == "watch":
        return Inner(scripts=[" ".join(w.text for w in _after_options(rest, _Wrapper("-n")))])
    if program == "trap" and len(texts) > 1:
        return Inner(scripts=[w.text for w in rest if not w.text.startswith("-")][:1])
    if program in ("su", "runuser", "script") and "-c" in texts:
        return Inner(scripts=texts[texts.index("-c") + 1 :][:1])
    if program == "-c":  # what `flock FILE` leaves
        return Inner(scripts=texts[:1])
    return Inner()


def _find_actions(words: Words) -> Iterator[Words]:
    start = None
    for index, word in enumerate((*words, Word(";"))):
        if start is None and word.text in ("-exec", "-execdir", "-ok", "-okdir", "--exec"):
            start = index + 1
        elif start is not None and word.text in (";", "+"):
            yield words[start:index]
            start = None
