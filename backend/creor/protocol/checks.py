"""What language servers say of a change."""

from typing import Literal, Self

from creor.protocol.base import Model
from creor.util.text import plural

Severity = Literal["error", "warning", "information", "hint"]
LISTED_PROBLEMS = 20
WAIT_SECONDS = 2  # then it is "not checked", until the answer comes


class Problem(Model):
    """Lines and columns count from 1, in characters."""

    path: str
    line: int
    column: int
    severity: Severity
    message: str
    source_line: str

    def describe(self) -> str:
        place = f"{self.path}:{self.line}:{self.column}"
        return f"{place}: {self.severity}: {self.message}\n    {self.source_line}"


class Check(Model):
    state: Literal["checking", "problems", "clean", "unchecked"]
    summary: str
    problems: list[Problem] = []  # the first of the new ones, errors first
    count: int = 0  # of all the new ones
    fixed: int = 0
    unchecked: list[str] = []  # what was left out, and why

    @classmethod
    def of(cls, new: list[Problem], fixed: int, unchecked: list[str], *, any_checked: bool) -> Self:
        new = sorted(new, key=lambda problem: problem.severity != "error")
        parts = [f"fixes {fixed}"] * bool(fixed)
        if new:
            first = new[0].message.partition("\n")[0]
            parts.append(f"{plural(len(new), 'new problem')}: {first}")
        elif any_checked and not fixed:
            parts.append("no new problems")
        parts += [f"not checked: {each}" for each in unchecked[:2]]
        return cls(
            state="problems" if new else "unchecked" if unchecked else "clean",
            summary="; ".join(parts),
            problems=new[:LISTED_PROBLEMS],
            count=len(new),
            fixed=fixed,
            unchecked=unchecked,
        )

    @classmethod
    def pending(cls) -> Self:
        return cls(state="checking", summary="checking…")

    @classmethod
    def overdue(cls) -> Self:
        return cls.of([], 0, ["the language server has not answered yet"], any_checked=False)

    def as_feedback(self) -> str:
        count = plural(self.count, "new problem")
        return f"The edit would bring {count}. Propose it without them.\n{self.describe_problems()}"

    def describe_problems(self) -> str:
        more = self.count - len(self.problems)
        return "\n".join(
            [*(p.describe() for p in self.problems), *[f"[{more} more.]"] * bool(more)]
        )
