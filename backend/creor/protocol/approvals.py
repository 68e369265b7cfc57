"""A question to the user, and the answer."""

from typing import Literal

from pydantic import Field

from creor.protocol.base import Model, new_id
from creor.protocol.changes import FileDiff
from creor.protocol.checks import Check
from creor.protocol.questions import Question

Scope = Literal["session", "project"]
HunkDecision = Literal["accepted", "rejected"]
Kind = Literal[
    "edit", "command", "blocked", "read", "tool", "secret", "repeat", "trust", "download",
    "plan", "question", "credential", "discard",
]  # fmt: skip


class Decision(Model):
    choice: Literal["allow", "always", "preview", "deny"]
    scope: Scope = "project"  # of "always", where the approval `remembers` something
    feedback: str = ""
    command: str | None = None  # to run in place of the proposed one
    save: bool = False  # the approval's unsaved files, first
    network: bool = False
    send_problems: bool = False  # with "deny": tell the model what the check found
    keep_accepted: bool = False  # With "deny", the hunks that were accepted earlier still land.
    answers: list[list[str]] = []  # for each question
    value: str = Field("", repr=False)  # of a credential

    @property
    def allowed(self) -> bool:
        return self.choice in ("allow", "always")


class ReviewedFile(Model):
    """A file of a review with all its hunks, decided or not."""

    diff: FileDiff
    decisions: dict[str, HunkDecision]  # The keys are hunk IDs. An undecided hunk has no entry.
    lengths: dict[str, int]  # How many lines each hunk has on the right side, cut ones included.
    conflicts: list[str]  # These undecided hunks could not land on the file as it is now.
    conflict_reason: str


class Approval(Model):
    id: str = Field(default_factory=new_id)
    kind: Kind
    title: str
    reason: str
    detail: str = ""
    always: str | None = None  # what "always" means here; None where it is not offered
    remembers: list[str] = []  # the patterns that it would grant
    command: str | None = None
    sandbox: str = ""  # how the command would be confined
    unsandboxed: bool = False
    network: Literal["no", "offered", "wanted"] = "no"  # wanted: it should be the default
    can_preview: bool = False
    unsaved: list[str] = []
    unsaved_edits: list[str] = []  # Of `unsaved`, these hold an accepted edit that the disk lacks.
    can_save: bool = False
    files: list[FileDiff] = []  # In a review, these hold only what is still undecided.
    review: list[ReviewedFile] = []
    check: Check | None = None  # of an edit to code
    questions: list[Question] = []

    @property
    def refusal(self) -> str:
        """The title of the way to say no."""
        return "Keep planning" if self.kind == "plan" else "Deny"

    def choices(self) -> dict[str, Decision]:
        """Each way to say yes, for a front end that has only a list of titles."""
        if self.kind == "plan":
            with_commands = {self.always: Decision(choice="always")} if self.always else {}
            return {"Implement": Decision(choice="allow")} | with_commands
        always = Decision(choice="always", network=self.network == "wanted")
        offered = [
            ("Allow once", True, Decision(choice="allow")),
            ("Allow with network", self.network != "no", Decision(choice="allow", network=True)),
            ("Save and allow", self.can_save, Decision(choice="allow", save=True)),
            ("Preview", self.can_preview, Decision(choice="preview")),
            (
                "Allow for this session",
                self.remembers or (self.always and self.kind == "blocked"),
                always.model_copy(update={"scope": "session"}),
            ),
            (
                "Always allow",
                self.kind == "trust" or (self.always and self.kind != "blocked"),
                always,
            ),
        ]
        return {title: decision for title, applies, decision in offered if applies}
