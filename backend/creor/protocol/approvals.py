"""A question to the user, and the answer."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pydantic import Field, computed_field

from creor.protocol.base import Model
from creor.protocol.changes import FileDiff
from creor.protocol.checks import Check
from creor.protocol.drafts import DraftChange
from creor.protocol.questions import Question
from creor.util.ids import new_id

Scope = Literal["session", "project"]
HunkDecision = Literal["accepted", "rejected"]
Kind = Literal[
    "edit", "command", "blocked", "read", "tool", "secret", "repeat", "trust", "download",
    "plan", "question", "credential", "discard", "host",
]  # fmt: skip
OptionId = Literal[
    "allow", "allow_with_network", "save_and_allow", "preview", "allow_for_session",
    "allow_always", "deny", "send_problems", "allow_by_host", "allow_sandboxed",
]  # fmt: skip

SEND_PROBLEMS = "Send problems back"
MAX_PLAN_CHARS = 40_000


class _Words(NamedTuple):
    yes: str
    no: str


_WORDS: dict[Kind, _Words] = {
    "edit": _Words("Accept", "Reject"),
    "command": _Words("Allow once", "Decline"),
    "blocked": _Words("Allow once", "Keep blocked"),
    "read": _Words("Allow once", "Decline"),
    "tool": _Words("Allow", "Decline"),
    "secret": _Words("Commit anyway", "Decline"),
    "repeat": _Words("Go on", "Stop"),
    "trust": _Words("Trust for this chat", "Not now"),
    "download": _Words("Download", "Not now"),
    "plan": _Words("Implement", "Keep planning"),
    "question": _Words("Answer", "Skip"),
    "credential": _Words("Give it", "Decline"),
    "discard": _Words("Remove it", "Keep it"),
    "host": _Words("Allow once", "Keep blocked"),
}
_DRAFT_WORDS = _Words("Apply", "Keep in the draft")


class Decision(Model):
    choice: Literal["allow", "always", "preview", "deny"]
    scope: Scope = "project"  # With "always", this says how long the grant lasts.
    feedback: str = ""
    command: str | None = None  # This runs in place of the proposed command.
    save: bool = False  # The approval's unsaved files are saved first.
    network: bool = False  # The command gets the whole network, and not only the allowed hosts.
    all_sandboxed: bool = False  # With "always", no sandboxed command of the session asks again.
    send_problems: bool = False  # With "deny", the model is told what the check found.
    keep_accepted: bool = False  # With "deny", the hunks that were accepted earlier still land.
    # With "deny", the user has not answered, but has sent the message in `feedback` instead.
    set_aside: bool = False
    plan: str | None = Field(None, max_length=MAX_PLAN_CHARS)  # This is the user's own version.
    answers: list[list[str]] = []  # Each question has one list of answers.
    value: str = Field("", repr=False)  # This is the secret of a credential approval.

    @property
    def allowed(self) -> bool:
        return self.choice in ("allow", "always")


class ApprovalOption(Model):
    """One way to answer an approval."""

    id: OptionId  # Programs may rely on this. The labels are for people.
    label: str  # A card shows this, beside the text that explains it.
    prompt_label: str  # A front end that has only a list of titles shows this.
    hint: str = ""
    decision: Decision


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
    always: str | None = None  # This says what "always" means here, if it is offered.
    remembers: list[str] = []  # "Always" would grant these patterns.
    command: str | None = None
    sandbox: str = ""  # This says how the command would be confined.
    unsandboxed: bool = False
    # "wanted" means that the model has asked for the whole network, which "allow" then gives.
    network: Literal["no", "offered", "wanted"] = "no"
    can_preview: bool = False
    can_allow_sandboxed: bool = False
    unsaved: list[str] = []
    unsaved_edits: list[str] = []  # Of `unsaved`, these hold an accepted edit that the disk lacks.
    can_save: bool = False
    files: list[FileDiff] = []  # In a review, these hold only what is still undecided.
    review: list[ReviewedFile] = []
    check: Check | None = None  # Only an edit to code has a check.
    questions: list[Question] = []
    draft: DraftChange | None = None  # This is set in the review of a whole draft.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def options(self) -> list[ApprovalOption]:
        """Every way to answer. A front end draws these, and adds none of its own."""
        return [*self._ways_to_agree(), *self._ways_to_decline()]

    def _words(self) -> _Words:
        return _DRAFT_WORDS if self.draft else _WORDS[self.kind]

    def _has_own_prompt_words(self) -> bool:
        return self.kind == "plan" or self.draft is not None

    def _ways_to_agree(self) -> Iterator[ApprovalOption]:
        words = self._words()
        wants_network = self.network == "wanted"
        yield ApprovalOption(
            id="allow",
            label=words.yes,
            prompt_label=words.yes if self._has_own_prompt_words() else "Allow once",
            decision=Decision(choice="allow", network=wants_network),
        )
        if self.network != "no":
            hint = "It may reach any host, and your own services, without asking"
            yield _option(
                "allow_with_network", "Allow with network", hint, choice="allow", network=True
            )
        if wants_network:
            hint = "It gets only the allowed hosts, and Creor asks about any other"
            yield _option("allow_by_host", "Allow, and ask for each host", hint, choice="allow")
        if self.can_save:
            yield _option(
                "save_and_allow", "Save and allow", choice="allow", save=True, network=wants_network
            )
        if self.can_preview:
            hint = "Run it on a copy, with no network, and review what it changes"
            yield _option("preview", "Preview", hint, choice="preview")
        yield from self._ways_to_agree_for_longer()
        if self.can_allow_sandboxed:
            yield _option(
                "allow_sandboxed",
                "Allow sandboxed commands for this session",
                "New hosts, protected paths and paths outside the workspace still ask",
                choice="always",
                scope="session",
                network=wants_network,
                all_sandboxed=True,
            )

    def _ways_to_agree_for_longer(self) -> Iterator[ApprovalOption]:
        always = Decision(choice="always", network=self.network == "wanted")
        for_session = ApprovalOption(
            id="allow_for_session",
            label="In this session" if self.remembers else "Allow for this session",
            prompt_label="Allow for this session",
            decision=always.model_copy(update={"scope": "session"}),
        )

        def for_good(label: str, prompt_label: str = "Always allow") -> ApprovalOption:
            return ApprovalOption(
                id="allow_always", label=label, prompt_label=prompt_label, decision=always
            )

        if self.remembers:
            yield for_session
            yield for_good("In this project")
        elif self.kind == "trust":
            yield for_good("Trust")
        elif self.always and self.kind in ("blocked", "command"):
            yield for_session
        elif self.always:
            yield for_good(self.always, self.always)

    def _ways_to_decline(self) -> Iterator[ApprovalOption]:
        words = self._words()
        yield ApprovalOption(
            id="deny",
            label=words.no,
            prompt_label=words.no if self._has_own_prompt_words() else "Deny",
            decision=Decision(choice="deny"),
        )
        if self.check and self.check.count:
            hint = "Reject all of it, and tell the model what it breaks"
            if self.draft:
                hint = "Apply nothing yet, and have the model fix what the draft breaks"
            yield _option("send_problems", SEND_PROBLEMS, hint, choice="deny", send_problems=True)

    def with_problems_as_feedback(self, decision: Decision) -> Decision:
        """Return the decision as the engine takes it: "Send problems back" becomes words."""
        if not (decision.send_problems and self.check and self.check.count):
            return decision
        problems = self.check.as_feedback()
        if self.draft:
            problems = f"Fix these problems in the draft.\n{self.check.describe_problems()}"
        feedback = f"{decision.feedback}\n{problems}".strip()
        return Decision(choice="deny", feedback=feedback)


def _option(option_id: OptionId, label: str, hint: str = "", **decision: Any) -> ApprovalOption:
    return ApprovalOption(
        id=option_id, label=label, prompt_label=label, hint=hint, decision=Decision(**decision)
    )
