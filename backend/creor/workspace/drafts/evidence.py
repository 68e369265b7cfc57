"""Recognises the commands whose outcome says whether a draft works: tests, builds and linters."""

import re
from collections.abc import Sequence

from creor.gate.shell import Script

# These only start the program that follows them, as in `uv run pytest` and `python -m pytest`.
_RUNNERS = re.compile(
    r"python[\d.]*|py|node|deno|ruby|php|bash|sh|env|time|timeout|nice|xvfb-run|coverage|\d+[smh]?"
    r"|uvx?|poetry|pdm|hatch|pipenv|pixi|npm|npx|pnpm|yarn|bunx?|bundle|composer|run|exec"
    r"|cargo|go|dotnet|swift|zig|mix|dart|flutter|stack|cabal|sbt|bazel|rails|manage\.py"
)
_CHECKERS = re.compile(
    r"tox|nox|mypy|pyright|ruff|flake8|pylint|pre-commit|tsc|vue-tsc|eslint|biome|jest|mocha|ava"
    r"|playwright|cypress|make|cmake|ninja|meson|just|rake|rspec|phpunit|mvnw?|gradlew?|clippy|vet"
    r"|gcc|g\+\+|cc|clang(\+\+)?|javac|rustc"
    r"|(py|vi|c|unit|doc|nex|run)tests?"
    r"|(.*[-_:.])?(tests?|build|lint|check|typecheck|verify)([-_:.].*)?"
)
_QUOTED_OR_AND = re.compile(r"""'[^']*'|"[^"]*"|&&\s*|>&|&>""")
_OTHER_OPERATOR = re.compile(r"[;|&\n]\s*\S")
_SHELL_BUILTINS = ("test",)


def is_test_or_build(script: Script) -> bool:
    return any(_is_checker([word.text for word in command.words]) for command in script.commands)


def hides_exit_code(text: str, script: Script) -> bool:
    """Tell whether the line can succeed although its tests fail, as `pytest | tail` does."""
    checker = next(each for each in script.commands if _is_checker([w.text for w in each.words]))
    program = re.search(rf"(?<![\w./-]){re.escape(checker.words[0].text)}(?![\w./-])", text)
    rest = text[program.end() if program else 0 :].replace("\\\n", " ")
    return bool(_OTHER_OPERATOR.search(_QUOTED_OR_AND.sub(" ", rest)))


def _is_checker(words: Sequence[str]) -> bool:
    if words and words[0] in _SHELL_BUILTINS:
        return False
    for word in words:
        if word == "--test":  # This is Node's own test runner.
            return True
        if word == "-c":  # What follows is a program's text.
            return False
        name = word.rpartition("/")[2]
        is_option_or_variable = word.startswith("-") or "=" in word
        if not is_option_or_variable and not _RUNNERS.fullmatch(name):
            return bool(_CHECKERS.fullmatch(name))
    return False
