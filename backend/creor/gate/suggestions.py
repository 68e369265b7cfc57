"""The narrow pattern that "always allow" remembers for a command."""

import re
import shlex

from creor.gate import wrappers
from creor.gate.shell import SimpleCommand

# Their arguments say what to work on, and not what to do.
_ONE_JOB = frozenset({
    "pytest", "mypy", "pyright", "black", "isort", "flake8", "pylint", "tsc", "eslint", "prettier",
    "jest", "vitest", "mocha", "rspec", "rubocop", "phpunit", "shellcheck", "gofmt", "ctest",
    "ls", "cat", "head", "tail", "wc", "grep", "echo", "diff", "mkdir", "touch", "which", "jq",
})  # fmt: skip
_HAS_SUBCOMMANDS = frozenset({
    "git", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "pip", "pip3", "uv", "poetry",
    "make", "just", "ruff", "ty", "dotnet", "mvn", "gradle", "gradlew", "bundle", "rake", "docker",
    "gh", "swift", "mix", "composer",
})  # fmt: skip
# After these, one more word says what is done.
_GROUPS = frozenset(
    {"run", "run-script", "compose", "stash", "remote", "pr", "issue", "pip", "tool"}
)
# They run anything, or destroy or publish, so only the whole command is remembered.
_WIDE = frozenset({
    "exec", "x", "dlx", "eval", "push", "reset", "clean", "checkout", "restore", "rebase", "rm",
    "config", "branch", "tag", "submodule", "bisect", "drop", "clear", "publish", "api", "prune",
})  # fmt: skip
_INTERPRETER = re.compile(r"(python|pypy|node|ruby|perl|php|lua|bash|sh|zsh|dash|ksh|pwsh)[\d.]*")
_NEEDS_NETWORK = re.compile(
    r"(npm|pnpm|yarn|bun) (install|i|ci|add|update|outdated|view|audit)\b|yarn$"
    r"|(uv )?pip3? (install|download)|(uv|poetry|pdm) (sync|add|lock|install|update)"
    r"|cargo (fetch|add|update|install)|go (get|install|mod (download|tidy))"
    r"|git (clone|fetch|pull|push|ls-remote)|(bundle|gem|composer) (install|update)"
)


def pattern_for(command: SimpleCommand) -> str | None:
    """None where even its exact words could mean something else the next time."""
    if command.is_unknown or not command.words:
        return None
    texts = [word.text for word in command.words]
    length = 0 if command.assignments else _telling_words(command.words)
    if length and all(re.fullmatch(r"[\w./:@+-]+", text) for text in texts[:length]):
        return " ".join([*texts[:length], "*"])
    real = wrappers.layers(command.words)[-1]
    is_bare = _INTERPRETER.fullmatch(wrappers.program_of(real)) and all(
        word.text.startswith("-") for word in real[1:]
    )
    is_literal = all(word.is_known for word in command.words)
    if is_bare or not is_literal or re.search(r"[*?|$`\n]", command.text):
        return None
    return " ".join([*command.assignments, shlex.join(texts)])


def _telling_words(words: wrappers.Words) -> int:
    """How many words from the start say what the command does; 0 where all do."""
    real = wrappers.layers(words)[-1]
    skipped = len(words) - len(real)
    if any(wrappers.program_of((word,)) in ("sudo", "doas", "env") for word in words[:skipped]):
        return 0
    program, rest = wrappers.program_of(real), [word.text for word in real[1:]]
    if program in _ONE_JOB:
        return skipped + 1
    if _INTERPRETER.fullmatch(program):
        return skipped + 2 if rest and re.fullmatch(r"[^-].*\.\w+", rest[0]) else 0
    if program not in _HAS_SUBCOMMANDS:
        return 0
    telling = rest[: 2 if rest[:1] and rest[0] in _GROUPS else 1]
    if not telling or telling[-1] in _GROUPS or (program, telling[0]) == ("docker", "run"):
        return 0
    is_wide = any(text in _WIDE or text.startswith("-") for text in telling)
    return 0 if is_wide else skipped + 1 + len(telling)


def needs_network(command: SimpleCommand) -> bool:
    """A guess, which only decides what a card offers first."""
    return any(map(_NEEDS_NETWORK.match, command.spellings))
