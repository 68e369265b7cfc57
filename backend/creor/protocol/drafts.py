"""What front ends are told of a draft, which is a private view of the workspace."""

from typing import Literal

from creor.protocol.base import Model
from creor.protocol.checks import Check
from creor.util.text import plural

DraftKind = Literal["overlay", "clone"]


class DraftFile(Model):
    path: str
    added: int
    removed: int
    is_protected: bool = False  # It controls what runs, or what the agent may do.
    is_ignored: bool = False  # git ignores it.


class DraftCommand(Model):
    """The latest run of one test or build command."""

    command: str
    exit_code: int | None  # This is None if it timed out, or could not start.
    is_stale: bool  # Files have changed since it ran.
    may_hide_failure: bool  # The exit code is that of a later command, as in `pytest | tail`.

    def describe(self) -> str:
        outcome = "did not finish" if self.exit_code is None else f"exit {self.exit_code}"
        if self.may_hide_failure:
            outcome += " of its last part only"
        if self.is_stale:
            outcome += ", stale: files changed after it"
        first_line, _, more_lines = self.command.partition("\n")
        return f"{first_line}{' …' if more_lines else ''}: {outcome}"


class DraftSummary(Model):
    """What a draft holds that the workspace lacks, and the evidence that it works."""

    files: list[DraftFile] = []  # These are the first of the changed files, flagged ones first.
    file_count: int = 0
    added: int = 0
    removed: int = 0
    commands: list[DraftCommand] = []
    commits: list[str] = []  # Each is a short id and a subject. The workspace lacks them.
    notes: list[str] = []  # These sentences name the changes that applying leaves out.
    conflicts: list[str] = []  # The user has changed the same lines of these files.
    holds_other_work: bool = False  # Some of those changes could not be made again by a command.

    @property
    def is_empty(self) -> bool:
        """Tell whether removing the draft would lose no work."""
        return not (self.file_count or self.commits or self.holds_other_work)

    def describe_size(self) -> str:
        if not self.file_count:
            return "no changed files"
        return f"{plural(self.file_count, 'file')} +{self.added} −{self.removed}"

    def evidence(self) -> list[str]:
        """Return what the user should know before applying, as lines of plain text."""
        lines = [command.describe() for command in self.commands]
        if not lines and self.file_count:
            lines.append("No test or build command has run in this draft.")
        if self.conflicts:
            lines.append(f"In conflict with your own changes: {', '.join(self.conflicts)}.")
        if protected := [file.path for file in self.files if file.is_protected]:
            lines.append(f"Protected, because it controls what runs: {', '.join(protected)}.")
        if ignored := [file.path for file in self.files if file.is_ignored]:
            lines.append(f"Ignored by git: {', '.join(ignored)}.")
        if self.commits:
            commits = plural(len(self.commits), "commit")
            lines.append(f"The draft has {commits}, of which you can make a branch.")
        return lines + self.notes


class DraftChange(Model):
    """The state of the session's draft. It replaces the last event of this type."""

    type: Literal["draft"] = "draft"
    id: str
    state: Literal["working", "ready", "applied", "discarded"]
    summary: DraftSummary | None = None  # This is None while it is not known.
    applied_as: str | None = None  # Some of the draft has just landed, as this turn of undo.


class Attempt(Model):
    """One of several drafts in which the same task was tried."""

    session: str
    model: str | None = None
    state: Literal["working", "done", "failed", "stopped"] = "working"
    draft: str | None = None
    summary: DraftSummary | None = None
    check: Check | None = None
    reply: str = ""  # This is the start of the model's last message, or of an error.
    tokens: int = 0
    cost: float | None = None  # This is in US dollars, if the price is known.

    def describe(self) -> str:
        parts = [self.model or "the default model"]
        if self.state != "done":
            parts.append(self.state)
        if self.summary:
            parts.append(self.summary.describe_size())
        if self.check:
            parts.append(self.check.summary)
        if self.summary:
            parts += [command.describe() for command in self.summary.commands] or ["no tests ran"]
        parts.append(f"{self.tokens:,} tokens" if self.cost is None else f"${self.cost:.2f}")
        return f"Draft {self.draft or '(none)'} · {' · '.join(parts)}"


class Attempts(Model):
    """The drafts of one `/try`, side by side. It replaces the turn's last event of this type."""

    type: Literal["attempts"] = "attempts"
    attempts: list[Attempt]

    @property
    def have_ended(self) -> bool:
        return all(attempt.state != "working" for attempt in self.attempts)

    def describe(self) -> str:
        lines = [f"{number}. {each.describe()}" for number, each in enumerate(self.attempts, 1)]
        return "\n".join(lines)

    def describe_with_advice(self) -> str:
        return f"{self.describe()}\nSend /drafts review ID, /drafts apply ID or /drafts discard ID."
