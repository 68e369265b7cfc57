"""A change set under review, decided hunk by hunk."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange, FileDiff, Hunk
from creor.workspace.lines import Span, bare, changed_spans, keep_line_ends, split_lines
from creor.workspace.paths import display

CONTEXT_LINES = 2


@dataclass
class _Part:
    """A stretch of the file. Once it is decided, both sides are the same."""

    old: list[str]
    new: list[str]
    id: str | None = None


def _text(content: Content | None) -> str:
    return content.text or "" if content else ""


def _hunk_spans(old: list[str], new: list[str]) -> list[Span]:
    """Changes with only a blank line or two between them read as one."""
    spans: list[Span] = []
    for span in changed_spans(old, new):
        if spans and span.old_start - spans[-1].old_end <= 2:
            between = old[spans[-1].old_end : span.old_start]
            if not "".join(between).strip():
                span = spans.pop()._replace(old_end=span.old_end, new_end=span.new_end)
        spans.append(span)
    return spans


def _parts(old_text: str, new_text: str) -> list[_Part]:
    old, new = split_lines(old_text), split_lines(new_text)
    parts, position = [], 0
    for span in _hunk_spans(old, new):
        same = old[position : span.old_start]
        removed, added = old[span.old_start : span.old_end], new[span.new_start : span.new_end]
        name = hashlib.sha256(repr((span.old_start, removed, added)).encode()).hexdigest()[:12]
        parts += [_Part(same, same), _Part(removed, added, name)]
        position = span.old_end
    return [*parts, _Part(old[position:], old[position:])]


class FileReview:
    """Two texts that meet: accepting moves `left` towards `right`, rejecting the reverse."""

    def __init__(self, change: FileChange) -> None:
        self.change = change
        self._parts = _parts(_text(change.before), _text(change.after))
        self._accepted_any = False
        sides = (change.before, change.after)
        self._is_text = all(side is None or side.text is not None for side in sides)
        # Half of a move or of a deletion would lose the file.
        self._indivisible = None in sides or bool(change.moved_from) or not self._is_text
        if not self.pending:
            self._parts.insert(0, _Part([], [], "whole"))

    @property
    def pending(self) -> bool:
        return any(part.id for part in self._parts)

    @property
    def left(self) -> str:
        return "".join(line for part in self._parts for line in part.old)

    @property
    def right(self) -> str:
        return "".join(line for part in self._parts for line in part.new)

    def decide(self, accept: bool, hunk_id: str | None = None) -> None:
        if hunk_id and all(part.id != hunk_id for part in self._parts):
            raise CreorError("That hunk is already decided, or has changed.")
        for part in self._parts:
            if part.id and (hunk_id in (None, part.id) or self._indivisible):
                part.old = part.new = part.new if accept else part.old
                part.id = None
                self._accepted_any |= accept

    def amend(self, text: str) -> None:
        """Take the user's own version of the proposal."""
        after = self.change.after
        if after is None or not self._is_text or not self.pending:
            raise CreorError("This proposal cannot be edited.")
        text = keep_line_ends(text, self.right)
        after.with_text(text)
        self._parts = _parts(self.left, text)
        if not self.pending:
            self._parts.insert(0, _Part([], [], "whole"))

    def accepted(self) -> FileChange | None:
        return self._with(self.left) if self._accepted_any else None

    def proposed(self) -> FileChange | None:
        """What would land if the rest were accepted."""
        return self._with(self.right) if self.pending or self._accepted_any else None

    def _with(self, text: str) -> FileChange:
        after = self.change.after
        if after and self._is_text and text != after.text:
            return replace(self.change, after=after.with_text(text))
        return self.change

    def hunks(self) -> Iterator[Hunk]:
        old, old_line, new_line = split_lines(self.left), 0, 0
        for part in self._parts:
            end = old_line + len(part.old)
            if part.id:
                yield Hunk(
                    id=part.id,
                    old_start=old_line + 1,
                    new_start=new_line + 1,
                    above=[*map(bare, old[max(old_line - CONTEXT_LINES, 0) : old_line])],
                    removed=[*map(bare, part.old)],
                    added=[*map(bare, part.new)],
                    below=[*map(bare, old[end : end + CONTEXT_LINES])],
                )
            old_line, new_line = end, new_line + len(part.new)

    def diff(self, root: Path) -> FileDiff:
        """What is still undecided."""
        before, after, source = self.change.before, self.change.after, self.change.moved_from
        kind: Literal["modify", "create", "delete", "move"] = (
            "move" if source else "create" if not before else "delete" if not after else "modify"
        )
        # Not the hunks' lengths: a hunk may hold blank lines that stay.
        spans = [s for part in self._parts if part.id for s in changed_spans(part.old, part.new)]
        return FileDiff(
            path=display(self.change.path, root),
            kind=kind,
            moved_from=display(source, root) if source else None,
            added=sum(span.new_end - span.new_start for span in spans),
            removed=sum(span.old_end - span.old_start for span in spans),
            hunks=list(self.hunks()),
            note=self._note(),
        )

    def _note(self) -> str:
        """What the lines do not show."""
        before, after = self.change.before, self.change.after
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

    @property
    def pending(self) -> bool:
        return any(file.pending for file in self.files.values())

    def decide_all(self, accept: bool) -> None:
        for file in self.files.values():
            file.decide(accept)

    def accepted(self) -> ChangeSet:
        return [change for file in self.files.values() if (change := file.accepted())]

    def proposed(self) -> ChangeSet:
        return [change for file in self.files.values() if (change := file.proposed())]
