"""Chooses the narrow pattern that "Always allow" remembers for a command."""

import re
import shlex

from creor.gate import wrappers
from creor.gate.shell import SimpleCommand
from creor.gate.words import Words

# The arguments of these programs say what to work on, and not what to do.
_SINGLE_PURPOSE_PROGRAMS = frozenset({
    "pytest", "mypy", "pyright", "black", "isort", "flake8", "pylint", "tsc", "eslint", "prettier",
    "jest", "vitest", "mocha", "rspec", "rubocop", "phpunit", "shellcheck", "gofmt", "ctest",
    "ls", "cat", "head", "tail", "wc", "grep", "echo", "diff", "mkdir", "touch", "which", "jq",
})  # fmt: skip
_PROGRAMS_WITH_SUBCOMMANDS = frozenset({
    "git", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "pip", "pip3", "uv", "poetry",
    "make", "just", "ruff", "ty", "dotnet", "mvn", "gradle", "gradlew", "bundle", "rake", "docker",
    "gh", "swift", "mix", "composer",
})  # fmt: skip
# After these subcommands, one more word says what is done, as in `npm run build`.
_SUBCOMMAND_GROUPS = frozenset({
    "run", "run-script", "compose", "stash", "remote", "pr", "issue", "pip", "tool", "worktree",
    "reflog", "notes", "lfs", "sparse-checkout", "cache", "mod", "python", "env", "workspace",
})  # fmt: skip
# Nearly every subcommand of these programs is such a group, as in `docker image rm`.
_PROGRAMS_WITH_GROUPS = ("docker", "gh")
# These subcommands can run anything, destroy or publish, so only the whole command is remembered.
_RISKY_SUBCOMMANDS = frozenset({
    "exec", "x", "dlx", "eval", "push", "reset", "clean", "checkout", "restore", "rebase", "rm",
    "config", "branch", "tag", "submodule", "bisect", "drop", "clear", "publish", "api", "prune",
    "remove", "delete", "expire", "set-url", "update-ref", "filter-branch", "gc", "unpublish",
})  # fmt: skip
_INTERPRETER = re.compile(r"(python|pypy|node|ruby|perl|php|lua|bash|sh|zsh|dash|ksh|pwsh)[\d.]*")


def pattern_for(command: SimpleCommand) -> str | None:
    """Return a pattern such as `pytest *`, or else the command's exact words.

    Return None if even the exact words could mean something else the next time.
    """
    if command.is_unknown or not command.words:
        return None
    texts = [word.text for word in command.words]
    if not command.assignments:
        prefix = texts[: _prefix_length(command.words)]
        if prefix and all(re.fullmatch(r"[\w./:@+-]+", text) for text in prefix):
            return " ".join([*prefix, "*"])

    if _is_interpreter_without_script(command.words):
        return None
    if not all(word.is_known for word in command.words):
        return None
    if re.search(r"[*?|$`\n]", command.text):
        return None
    return " ".join([*command.assignments, shlex.join(texts)])


def _is_interpreter_without_script(words: Words) -> bool:
    """Return whether a command is an interpreter that runs whatever its input holds."""
    unwrapped = wrappers.without_wrappers(words)
    if not _INTERPRETER.fullmatch(wrappers.program_of(unwrapped)):
        return False
    return all(word.text.startswith("-") for word in unwrapped[1:])


def _prefix_length(words: Words) -> int:
    """Return how many leading words say what a command does, or 0 if every word matters."""
    unwrapped = wrappers.without_wrappers(words)
    wrapper_length = len(words) - len(unwrapped)
    for word in words[:wrapper_length]:
        if wrappers.program_of((word,)) in ("sudo", "doas", "env"):
            return 0

    program = wrappers.program_of(unwrapped)
    arguments = [word.text for word in unwrapped[1:]]
    if program in _SINGLE_PURPOSE_PROGRAMS:
        return wrapper_length + 1
    if not arguments:
        return 0
    if _INTERPRETER.fullmatch(program):
        runs_a_script_file = re.fullmatch(r"[^-].*\.\w+", arguments[0])
        return wrapper_length + 2 if runs_a_script_file else 0
    if program not in _PROGRAMS_WITH_SUBCOMMANDS:
        return 0

    is_group = arguments[0] in _SUBCOMMAND_GROUPS or program in _PROGRAMS_WITH_GROUPS
    subcommand = arguments[:2] if is_group else arguments[:1]
    is_incomplete = subcommand[-1] in _SUBCOMMAND_GROUPS or (is_group and len(subcommand) == 1)
    starts_a_container = program == "docker" and subcommand[0] == "run"
    if is_incomplete or starts_a_container:
        return 0
    if any(text in _RISKY_SUBCOMMANDS or text.startswith("-") for text in subcommand):
        return 0
    return wrapper_length + 1 + len(subcommand)
