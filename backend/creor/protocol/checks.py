"""The result of checking a change with language servers."""

from collections.abc import Sequence
from typing import Literal, Self

from creor.protocol.base import Model
from creor.util.text import plural

Severity = Literal["error", "warning", "information", "hint"]
LISTED_PROBLEMS = 20
_SUMMARIZED_GAPS = 2
WAIT_SECONDS = 2  # After this long a change shows as "not checked", until the answer comes.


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


class Installer(Model):
    """A command that installs a missing server. It needs no root, and leaves the project alone."""

    server: str
    command: str


class Check(Model):
    state: Literal["checking", "problems", "clean", "unchecked"]
    summary: str
    problems: list[Problem] = []  # These are the first of the new problems, errors first.
    count: int = 0  # This counts all the new problems.
    fixed: int = 0
    unchecked: list[str] = []  # Each entry says what was left out, and why.
    # Each entry names a linter that could not be started. That does not make a result unclean.
    skipped_linters: list[str] = []
    installers: list[Installer] = []

    @classmethod
    def of(
        cls,
        new: list[Problem],
        fixed: int,
        unchecked: list[str],
        *,
        any_checked: bool,
        any_parsed: bool = False,
        skipped_linters: Sequence[str] = (),
        installers: Sequence[Installer] = (),
    ) -> Self:
        """`any_checked` says that a server has checked a file, and `any_parsed` only a parser."""
        new = sorted(new, key=lambda problem: problem.severity != "error")
        parts = [f"fixes {fixed}"] if fixed else []
        state: Literal["problems", "clean", "unchecked"] = "unchecked" if unchecked else "clean"
        if new:
            state = "problems"
            first = new[0].message.partition("\n")[0]
            parts.append(f"{plural(len(new), 'new problem')}: {first}")
        elif any_checked and not fixed:
            parts.append("no new problems")
        elif any_parsed and not fixed:
            parts.append("no new syntax errors")
        parts += [f"not checked: {each}" for each in unchecked[:_SUMMARIZED_GAPS]]
        if len(unchecked) > _SUMMARIZED_GAPS:
            parts.append(f"and {len(unchecked) - _SUMMARIZED_GAPS} more not checked")
        parts += skipped_linters
        return cls(
            state=state,
            summary="; ".join(parts),
            problems=new[:LISTED_PROBLEMS],
            count=len(new),
            fixed=fixed,
            unchecked=unchecked,
            skipped_linters=list(skipped_linters),
            installers=list(installers),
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
        lines = [problem.describe() for problem in self.problems]
        if self.count > len(self.problems):
            lines.append(f"[{self.count - len(self.problems)} more.]")
        return "\n".join(lines)
