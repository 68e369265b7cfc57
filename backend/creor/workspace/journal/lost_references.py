"""Notices the branches and stash entries that a command deleted or rewrote."""

import shlex

from creor.workspace.journal.repositories import Move, References

_SHORT_DIGITS = 10
_MOST_NOTES = 20


def describe_lost_references(
    before: References, after: References, moves: list[Move], git: str
) -> list[str]:
    """Return a note for each, with the command that brings it back. `git` begins that command."""
    # The note about HEAD already covers a branch that moved while it was checked out.
    left_by_head = {move.old for move in moves if move.kind != "switch"}
    notes = []
    for branch, commit in sorted(before.branches.items()):
        now = after.branches.get(branch)
        restore = f"{git} branch -f {shlex.quote(branch)} {commit[:_SHORT_DIGITS]}"
        if now is None:
            notes.append(f"The branch {branch} was deleted. To restore it, run: {restore}")
        elif now != commit and commit not in left_by_head:
            notes.append(f"The branch {branch} was moved. To restore it, run: {restore}")
    for entry in before.stash:
        if entry not in after.stash:
            restore = f"{git} stash store {entry[:_SHORT_DIGITS]}"
            notes.append(f"A stash entry was popped or dropped. To restore it, run: {restore}")
    if len(notes) > _MOST_NOTES:
        more = len(notes) - _MOST_NOTES
        notes[_MOST_NOTES:] = [f"{more:,} more branches or stash entries were changed."]
    return notes
