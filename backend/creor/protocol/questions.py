"""What the model asks the user, as a form."""

import math
from typing import Literal

from creor.protocol.base import Model


class Question(Model):
    text: str
    kind: Literal["single", "multiple", "text", "number"]
    options: list[str] = []
    descriptions: dict[str, str] = {}  # These say what some of the options mean.

    def fault(self, answer: list[str]) -> str | None:
        """Return what is wrong with an answer. It may be empty, and may go beyond the options."""
        if len(answer) > 1 and self.kind != "multiple":
            return f"“{self.text}” takes one answer."
        if self.kind == "number" and not all(map(_is_number, answer)):
            return f"“{self.text}” takes a number."
        return None


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
