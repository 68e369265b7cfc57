"""Stores reviews that wait for the user, so that they outlive the process that showed them."""

import base64
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote, unquote_to_bytes

from filelock import FileLock, Timeout

from creor.protocol.approvals import HunkDecision
from creor.protocol.base import CreorError, Model
from creor.protocol.changes import Content, FileChange
from creor.protocol.host import EditOrigin
from creor.workspace.changes.review import FileReview, Review
from creor.workspace.changes.review_parts import Part

FORMAT = 1


def _encode_path(path: Path) -> str:
    """Percent-encode a path, because JSON requires valid Unicode and a file name does not."""
    return quote(os.fsencode(path))


def _decode_path(text: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(text)))


class _StoredContent(Model):
    base64_data: str
    kind: Literal["file", "link", "folder"]
    mode: int | None
    is_text: bool
    encoding: str
    bom_length: int

    @classmethod
    def of(cls, content: Content) -> Self:
        return cls(
            base64_data=base64.b64encode(content.data).decode(),
            kind=content.kind,
            mode=content.mode,
            is_text=content.text is not None,
            encoding=content.encoding,
            bom_length=len(content.bom),
        )

    def restore(self) -> Content:
        data = base64.b64decode(self.base64_data)
        text = data[self.bom_length :].decode(self.encoding, "replace") if self.is_text else None
        return Content(
            data=data,
            kind=self.kind,
            mode=self.mode,
            text=text,
            encoding=self.encoding,
            bom=data[: self.bom_length],
        )


class _StoredPart(Model):
    old: list[str]
    new: list[str] | None  # This is None for the unchanged lines between two hunks.
    id: str | None
    decision: HunkDecision | None
    is_conflict: bool

    @classmethod
    def of(cls, part: Part) -> Self:
        return cls(
            old=part.old,
            new=part.new if part.id else None,
            id=part.id,
            decision=part.decision,
            is_conflict=part.is_conflict,
        )

    def restore(self) -> Part:
        return Part(
            old=self.old,
            new=self.old if self.new is None else self.new,
            id=self.id,
            decision=self.decision,
            is_conflict=self.is_conflict,
        )


class _StoredFile(Model):
    path: str
    moved_from: str | None
    before: _StoredContent | None
    after: _StoredContent | None
    parts: list[_StoredPart]
    conflict_reason: str

    @classmethod
    def of(cls, file: FileReview) -> Self:
        change = file.change
        return cls(
            path=_encode_path(change.path),
            moved_from=_encode_path(change.moved_from) if change.moved_from else None,
            before=_StoredContent.of(change.before) if change.before else None,
            after=_StoredContent.of(change.after) if change.after else None,
            parts=[_StoredPart.of(part) for part in file.parts],
            conflict_reason=file.conflict_reason,
        )

    def restore(self) -> FileReview:
        change = FileChange(
            path=_decode_path(self.path),
            before=self.before.restore() if self.before else None,
            after=self.after.restore() if self.after else None,
            moved_from=_decode_path(self.moved_from) if self.moved_from else None,
        )
        file = FileReview(change, [part.restore() for part in self.parts])
        file.conflict_reason = self.conflict_reason
        return file


class _StoredReview(Model):
    format: int
    turn: str
    tool: str
    root: str
    files: list[_StoredFile]


class ReviewFile:
    """Stores one review. Only the process that has claimed it may show or change it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.approval_id = path.stem
        self._lock = FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)

    def claim(self) -> bool:
        """Return whether this process holds the review now. Another window may be showing it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._lock.release(force=True)

    def read(self) -> tuple[Review, EditOrigin]:
        try:
            fields = json.loads(self.path.read_bytes())
            if fields["format"] > FORMAT:
                raise CreorError(f"{self.path} was written by a newer Creor. Upgrade Creor.")
            stored = _StoredReview.model_validate(fields)
            review = Review.of_files([file.restore() for file in stored.files])
        except (ValueError, TypeError, LookupError) as error:
            raise CreorError(f"{self.path} is damaged. Delete it.") from error
        return review, EditOrigin(stored.turn, stored.tool, _decode_path(stored.root))

    def write(self, review: Review, origin: EditOrigin) -> None:
        stored = _StoredReview(
            format=FORMAT,
            turn=origin.turn,
            tool=origin.tool,
            root=_encode_path(origin.root),
            files=[_StoredFile.of(file) for file in review.files.values()],
        )
        temporary = self.path.with_suffix(".tmp")
        try:
            temporary.touch(mode=0o600)
            temporary.write_bytes(stored.model_dump_json().encode())
            temporary.replace(self.path)
        finally:
            temporary.unlink(missing_ok=True)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()
        with suppress(OSError):
            self.path.with_suffix(".lock").unlink()


class StoredReviews:
    """Manages the folder that holds the stored reviews of one session."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def file_for(self, approval_id: str) -> ReviewFile:
        return ReviewFile(self._folder / f"{approval_id}.json")

    def files(self) -> list[ReviewFile]:
        return [ReviewFile(path) for path in sorted(self._folder.glob("*.json"))]

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder)
