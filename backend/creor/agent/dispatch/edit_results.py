"""Tells the model what became of each of its edits after a review."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from creor.agent.state.calls import failed
from creor.protocol.approvals import Decision
from creor.protocol.changes import ChangeSet, FileChange, FileDiff, same_content
from creor.tools.result import Result, declined
from creor.workspace.changes.diffs import counts, diff_of, hunks_text
from creor.workspace.changes.merging import holds_change
from creor.workspace.files import disk
from creor.workspace.index.seen_files import SeenFiles

_VERBS = {"modify": "Changed", "create": "Created", "delete": "Deleted", "move": "Moved to"}


@dataclass(frozen=True)
class ReviewOutcome:
    proposed: ChangeSet
    accepted: ChangeSet
    decision: Decision
    conflicts: dict[Path, str] = field(default_factory=dict)  # These say why hunks were left out.
    was_reviewed: bool = True  # If this is false, the rules let the edit land unseen.


@dataclass(frozen=True)
class _Deviation:
    """Describes a file that did not land the way that the model proposed it."""

    landed_diff: FileDiff
    explanation: str


class EditReport:
    """Compares what each call proposed with what was accepted and what landed."""

    def __init__(
        self,
        outcome: ReviewOutcome,
        *,
        landed: ChangeSet,
        changes_by_call: list[ChangeSet],
        root: Path,
    ) -> None:
        self._decision = outcome.decision
        self._conflicts = outcome.conflicts
        self._proposed = {change.path: change for change in outcome.proposed}
        self._accepted = {change.path: change for change in outcome.accepted}
        self._landed = {change.path: change for change in landed}
        self._changes_by_call = changes_by_call
        self._root = root
        self._deviations: dict[Path, _Deviation] = {}

    def results(self, seen: SeenFiles) -> list[Result]:
        """Return a result for each call, and note in `seen` what the model now knows. It blocks."""
        for path, change in self._landed.items():
            after = disk.decoded(change.after)
            seen.edited(path, change.before, after)
            if not same_content(after, self._proposed[path].after):
                diff = diff_of(replace(change, after=after), self._root)
                self._deviations[path] = _Deviation(diff, self._explain(change, diff))
        return [self._result_of_call(changes) for changes in self._changes_by_call]

    def _result_of_call(self, changes: ChangeSet) -> Result:
        lines = []
        diffs = []
        is_any_accepted = False
        for change in changes:
            diff = diff_of(change, self._root)
            is_accepted = self._was_accepted(change)
            is_any_accepted = is_any_accepted or is_accepted
            deviation = self._deviations.get(change.path)
            calls = self._calls_that_change(change.path) if deviation else []
            if deviation and len(calls) == 1:
                lines.append(deviation.explanation)
                diffs.append(deviation.landed_diff)
                continue
            lines.append(self._describe(change.path, diff, is_accepted=is_accepted))
            if is_accepted:
                diffs.append(diff)
            if deviation and calls[-1] is changes:  # Only the last call on a file is told this.
                lines.append(deviation.explanation)

        if not is_any_accepted:
            has_conflict = any(change.path in self._conflicts for change in changes)
            if has_conflict and self._decision.allowed:
                return failed("\n".join(lines))
            if not any(change.path in self._deviations for change in changes):
                return declined(self._decision)
        if self._decision.feedback:
            lines.append(f"The user said: {self._decision.feedback}")
        if not is_any_accepted:
            return Result("\n".join(lines), "declined", "denied")
        return Result("\n".join(lines), counts(diffs), files=diffs)

    def _calls_that_change(self, path: Path) -> list[ChangeSet]:
        return [
            changes
            for changes in self._changes_by_call
            if any(change.path == path for change in changes)
        ]

    def _was_accepted(self, change: FileChange) -> bool:
        proposed = self._proposed.get(change.path)
        accepted = self._accepted.get(change.path)
        if proposed is None:  # A later call of the same reply took the change back or moved it on.
            return self._decision.allowed
        if accepted is None:
            return False
        if accepted is proposed or change.moved_from:
            return True
        return holds_change(change.before, change.after, accepted.after)

    def _describe(self, path: Path, diff: FileDiff, *, is_accepted: bool) -> str:
        if is_accepted:
            return f"{_VERBS[diff.kind]} {diff.path} ({counts([diff])})."
        if path in self._conflicts:
            return f"{self._conflicts[path]} This change was left out. Read it again."
        return f"The user rejected this change to {diff.path}."

    def _explain(self, landed: FileChange, diff: FileDiff) -> str:
        cause = _cause_of_deviation(
            self._proposed[landed.path], self._accepted[landed.path], landed
        )
        name = f"{diff.path}, moved from {diff.moved_from}" if diff.moved_from else diff.path
        return f"{name}: {cause}. This is what landed:\n{hunks_text(diff.hunks)}"


def _cause_of_deviation(proposed: FileChange, accepted: FileChange, landed: FileChange) -> str:
    if not same_content(accepted.before, proposed.before):
        return "the same lines changed while the edit waited, and the user settled the conflict"
    if not same_content(accepted.after, proposed.after):
        return "the user rejected or rewrote part of the edit"
    if not same_content(landed.before, proposed.before):
        return "the file changed while the edit waited, and both changes were kept"
    return "the editor formatted the file on saving"
