"""Expands `${NAME}` and `${NAME:-default}` in the values of a configuration file."""

import re
from collections.abc import Mapping

_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


class UnsetVariableError(Exception):
    """A text names a variable that has no value, and gives no default for it."""

    def __init__(self, name: str) -> None:
        super().__init__(f"${name} is not set")
        self.name = name


def variables_in(text: str) -> list[str]:
    return [match["name"] for match in _VARIABLE.finditer(text)]


def expand_variables(text: str, environment: Mapping[str, str]) -> str:
    """Replace each variable with its value. As in a shell, an empty one gets its default."""

    def value_of(match: re.Match[str]) -> str:
        value = environment.get(match["name"])
        if not value and match["default"] is not None:
            return match["default"]
        if value is None:
            raise UnsetVariableError(match["name"])
        return value

    return _VARIABLE.sub(value_of, text)
