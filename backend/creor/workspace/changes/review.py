"""A change set under review, decided hunk by hunk."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from creor.protocol.approvals import ReviewedFile
from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange, FileDiff, Hunk
from creor.workspace.changes.review_parts import (
    WHOLE_FILE,
    Part,
    rebase_parts,
    retype_parts,
    split_into_parts,
)
from creor.workspace.files.lines import changed_spans, keep_line_ends, split_lines, without_ending
from creor.workspace.files.paths import display

CONTEXT_LINES = 2


def _lines(content: Content | None) -> list[str]:
    if content is None or content.text is None:
        return []
    return split_lines(content.text)


def _share_an_encoding(*contents: Content) -> bool:
    if any(content.text is None for content in contents):
        return False
    return len({(content.encoding, content.bom) for content in contents}) == 1


class FileReview:
    """Two texts that meet: accepting moves `left` towards `right`, rejecting the reverse.

    A move or a change of mode goes with the hunks: it lands if any of them is accepted.
    """

    def __init__(self, change: FileChange, parts: list[Part] | None = None) -> None:
        self.change = change
        self.parts = parts or split_into_parts(_lines(change.before), _lines(change.after))
        self.conflict_reason = ""
        if not self._hunk_parts():
            self._add_whole_file_hunk()

    @property
    def pending(self) -> bool:
        return any(part.is_pending for part in self.parts)

    @property
    def has_accepted(self) -> bool:
        return any(part.decision == "accepted" for part in self.parts)

    @property
    def has_decisions(self) -> bool:
        return any(part.decision for part in self.parts)

    @property
    def conflicts(self) -> list[str]:
        """The IDs of the conflicting hunks that wait for a decision."""
        return [part.id for part in self.parts if part.id and part.is_conflict and part.is_pending]

    @property
    def left(self) -> str:
        return "".join(line for part in self.parts for line in part.left)

    @property
    def right(self) -> str:
        return "".join(line for part in self.parts for line in part.right)

    def decide(self, accept: bool, hunk_id: str | None = None) -> None:
        """Decide one hunk, or else every hunk that is still undecided."""
        chosen = [part for part in self._hunk_parts(hunk_id) if part.is_pending]
        if hunk_id and not chosen:
            raise CreorError("That hunk is already decided, or has changed.")
        for part in chosen:
            part.decision = "accepted" if accept else "rejected"

    def accept_all_but_conflicts(self) -> None:
        for part in self.parts:
            if part.is_pending and not part.is_conflict:
                part.decision = "accepted"

    def reject(self) -> None:
        """Reject every hunk, including those that were accepted earlier."""
        for part in self._hunk_parts():
            part.decision = "rejected"

    def undecide(self, hunk_id: str | None = None) -> None:
        """Take back the decision on one hunk, or else on all of them."""
        chosen = self._hunk_parts(hunk_id)
        if not chosen:
            raise CreorError("That hunk has changed.")
        for part in chosen:
            part.decision = None

    def amend(self, text: str) -> None:
        """Take the user's own version of the proposal."""
        after = self.change.after
        if after is None or not self._is_text:
            raise CreorError("This proposal cannot be edited.")
        text = keep_line_ends(text, self.right)
        if text == self.right:
            return
        after.with_text(text)  # This raises if the file's encoding cannot hold the text.
        was_pending = self.pending
        self.parts = retype_parts(self.parts, split_lines(text))
        # Typing alone never ends a review, even where it removes the last undecided hunk.
        if (was_pending and not self.pending) or not self._hunk_parts():
            self._add_whole_file_hunk()

    def rebase(self, current: Content | None, reason: str) -> None:
        """Compare the proposal with what the file holds now, and reopen the hunks that conflict."""
        before = self.change.before
        after = self.change.after
        if before and current and after and _share_an_encoding(before, current, after):
            parts = rebase_parts(self.parts, _lines(current))
            if after.mode == before.mode:
                after = replace(after, mode=current.mode)
            self.change = replace(self.change, before=current, after=after)
        else:
            proposed = self.proposed() or self.change
            source = proposed.moved_from if current else None
            self.change = replace(proposed, before=current, moved_from=source)
            parts = split_into_parts(_lines(current), _lines(proposed.after))
        self.parts = parts
        self.conflict_reason = reason
        if not self.conflicts:
            self.block(reason)

    def block(self, reason: str) -> None:
        """Reopen, as conflicts, all the hunks that would land."""
        self.conflict_reason = reason
        if all(part.decision == "rejected" for part in self._hunk_parts()):
            self._add_whole_file_hunk()
        for part in self._hunk_parts():
            if part.decision != "rejected":
                part.decision = None
                part.is_conflict = True

    def accepted(self) -> FileChange | None:
        return self._with(self.left) if self.has_accepted else None

    def proposed(self) -> FileChange | None:
        """Return what would land if the rest were accepted."""
        return self._with(self.right) if self.pending or self.has_accepted else None

    def hunks(self, *, with_decided: bool = False) -> Iterator[Hunk]:
        """Yield the hunks. Their line numbers are those of `left` and `right`."""
        left = split_lines(self.left)
        left_line = 0
        right_line = 0
        for part in self.parts:
            end = left_line + len(part.left)
            if part.id and (with_decided or part.is_pending):
                yield Hunk(
                    id=part.id,
                    old_start=left_line + 1,
                    new_start=right_line + 1,
                    above=[
                        *map(without_ending, left[max(left_line - CONTEXT_LINES, 0) : left_line])
                    ],
                    removed=[*map(without_ending, part.old)],
                    added=[*map(without_ending, part.new)],
                    below=[*map(without_ending, left[end : end + CONTEXT_LINES])],
                )
            left_line = end
            right_line += len(part.right)

    def diff(self, root: Path, *, with_decided: bool = False) -> FileDiff:
        """Return what is still undecided or, on request, every hunk."""
        source = self.change.moved_from
        shown = [part for part in self._hunk_parts() if with_decided or part.is_pending]
        # The counts are not the hunks' lengths, since a hunk may hold blank lines that stay.
        spans = [span for part in shown for span in changed_spans(part.old, part.new)]
        return FileDiff(
            path=display(self.change.path, root),
            kind=self._kind,
            moved_from=display(source, root) if source else None,
            added=sum(span.new_end - span.new_start for span in spans),
            removed=sum(span.old_end - span.old_start for span in spans),
            hunks=list(self.hunks(with_decided=with_decided)),
            note=self._note(),
        )

    def overview(self, root: Path) -> ReviewedFile:
        conflicts = self.conflicts
        return ReviewedFile(
            diff=self.diff(root, with_decided=True),
            decisions={part.id: part.decision for part in self.parts if part.id and part.decision},
            lengths={part.id: len(part.right) for part in self.parts if part.id},
            conflicts=conflicts,
            conflict_reason=self.conflict_reason if conflicts else "",
        )

    @property
    def _is_text(self) -> bool:
        sides = (self.change.before, self.change.after)
        return all(side is None or side.text is not None for side in sides)

    @property
    def _kind(self) -> Literal["modify", "create", "delete", "move"]:
        if self.change.moved_from:
            return "move"
        if not self.change.before:
            return "create"
        return "modify" if self.change.after else "delete"

    def _hunk_parts(self, hunk_id: str | None = None) -> list[Part]:
        return [part for part in self.parts if part.id and hunk_id in (None, part.id)]

    def _add_whole_file_hunk(self) -> None:
        self.parts.insert(0, Part([], [], WHOLE_FILE))

    def _with(self, text: str) -> FileChange:
        after = self.change.after
        if after and self._is_text and text != after.text:
            return replace(self.change, after=after.with_text(text))
        return self.change

    def _note(self) -> str:
        """Return what the lines do not show, such as a change of mode."""
        before = self.change.before
        after = self.change.after
        content = after or before
        if content and content.kind != "file":
            target = content.data.decode(errors="replace")
            return "folder" if content.kind == "folder" else f"link to {target}"
        if not self._is_text:
            return "binary"
        if before and after and before.mode and after.mode and before.mode != after.mode:
            return f"mode {before.mode:o} → {after.mode:o}"
        # A legacy encoding is a guess, so the user should see which.
        return content.encoding if content and not content.encoding.startswith("utf") else ""


class Review:
    def __init__(self, changes: ChangeSet) -> None:
        self.files = {change.path: FileReview(change) for change in changes}

    @classmethod
    def of_files(cls, files: list[FileReview]) -> Self:
        review = cls([])
        review.files = {file.change.path: file for file in files}
        return review

    def copy(self) -> Self:
        """Return a copy that later decisions leave alone, for another thread to read."""
        copies = []
        for file in self.files.values():
            copy = FileReview(file.change, [replace(part) for part in file.parts])
            copy.conflict_reason = file.conflict_reason
            copies.append(copy)
        return self.of_files(copies)

    @property
    def pending(self) -> bool:
        return any(file.pending for file in self.files.values())

    @property
    def has_accepted(self) -> bool:
        return any(file.has_accepted for file in self.files.values())

    @property
    def has_decisions(self) -> bool:
        return any(file.has_decisions for file in self.files.values())

    def accept_rest(self) -> None:
        """Accept what is undecided. A conflict needs a decision of its own."""
        for file in self.files.values():
            file.accept_all_but_conflicts()

    def reject_rest(self) -> None:
        for file in self.files.values():
            file.decide(False)

    def reject_all(self) -> None:
        for file in self.files.values():
            file.reject()

    def undecide_all(self) -> None:
        for file in self.files.values():
            file.undecide()

    def undecide_accepted(self) -> None:
        for file in self.files.values():
            for part in file.parts:
                if part.decision == "accepted":
                    part.decision = None

    def accepted(self) -> ChangeSet:
        return [change for file in self.files.values() if (change := file.accepted())]

    def proposed(self) -> ChangeSet:
        return [change for file in self.files.values() if (change := file.proposed())]
