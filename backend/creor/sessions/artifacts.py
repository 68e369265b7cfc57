"""Stores artifacts: results that are too large for the model's context.

Each one is a text file beside the session logs, which the model can read with the `artifact` tool.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError, describe_error
from creor.util.ids import new_id

_WORKSPACE_QUOTA_BYTES = 256 * 2**20
_MAX_LINE_CHARS = 2_000
_LONG_LINE = re.compile(rf"^.{{{_MAX_LINE_CHARS + 1},}}", re.MULTILINE)


def truncate_middle(text: str, room: int, gap: str = "…") -> str:
    """Shorten a text to about `room` characters, by putting `gap` in place of its middle.

    Commands print what matters at the start and at the end. Each cut is made at a line break,
    if there is one nearby.
    """
    if len(text) <= room:
        return text
    head = text[: room // 4]
    head_break = head.rfind("\n", len(head) // 2)
    if head_break > 0:
        head = head[:head_break]
    tail = text[len(text) - room * 3 // 4 :]
    tail_break = tail.find("\n", 0, len(tail) // 2)
    if tail_break >= 0:
        tail = tail[tail_break + 1 :]
    return f"{head}\n{gap}\n{tail}"


class Artifacts:
    """Stores the artifacts of one session. All sessions of a workspace share a folder and quota."""

    def __init__(
        self, folder: Path, session_id: str, quota_bytes: int = _WORKSPACE_QUOTA_BYTES
    ) -> None:
        self._folder = folder
        self._session_id = session_id
        self._quota_bytes = quota_bytes

    def fit(self, text: str, room: int) -> str:
        """Return the text if it fits in `room` characters.

        Otherwise store it, and return its start and end with the artifact's id between them.
        """
        if len(text) <= room:
            return text
        try:
            artifact_id, lines = self._store(text)
            where = f"All {lines:,} lines are in {artifact_id}: read or search it with `artifact`."
        except OSError as error:
            where = f"The whole could not be stored ({describe_error(error)})."
        gap = f"[… The middle is left out. {where} …]"
        room_for_text = max(room - len(f"\n{gap}\n"), 0)
        return truncate_middle(text, room_for_text, gap)

    def path(self, artifact_id: str) -> Path:
        """Return the file of an existing artifact."""
        path = self._path_for(artifact_id)
        if not re.fullmatch(r"art_[0-9a-f]{12}", artifact_id) or not path.exists():
            raise CreorError(
                f"There is no {artifact_id} in this session. It may have been dropped to make room."
            )
        return path

    def copy_to(self, session_id: str) -> None:
        """Give a fork of the session the artifacts that its conversation refers to."""
        for path in list(self._folder.glob(f"{self._session_id}.*")):
            with suppress(FileNotFoundError):  # It may have been dropped to make room.
                shutil.copy2(path, path.with_name(path.name.replace(self._session_id, session_id)))

    def clear(self) -> None:
        for path in self._folder.glob(f"{self._session_id}.*"):
            path.unlink(missing_ok=True)

    def _path_for(self, artifact_id: str) -> Path:
        return self._folder / f"{self._session_id}.{artifact_id}.txt"

    def _store(self, text: str) -> tuple[str, int]:
        """Write a new artifact, and return its id and its number of lines."""
        data = _LONG_LINE.sub(_wrap_line, text).encode(errors="replace")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._make_room(len(data))
        artifact_id = f"art_{new_id()}"
        path = self._path_for(artifact_id)
        try:
            path.write_bytes(data)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        line_count = data.count(b"\n")
        if not data.endswith(b"\n"):
            line_count += 1
        return artifact_id, line_count

    def _make_room(self, needed_bytes: int) -> None:
        """Delete the workspace's oldest artifacts, so that a new one stays within the quota."""
        stored = []
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                status = entry.stat()
                stored.append((status.st_mtime_ns, status.st_size, Path(entry)))
        total_bytes = needed_bytes
        for _, size, path in sorted(stored, reverse=True):
            total_bytes += size
            if total_bytes > self._quota_bytes:
                path.unlink(missing_ok=True)


def _wrap_line(match: re.Match[str]) -> str:
    """Break up a long line. Artifacts are paged by lines, and a minified file has only one."""
    line = match[0]
    starts = range(0, len(line), _MAX_LINE_CHARS)
    return "\n".join(line[start : start + _MAX_LINE_CHARS] for start in starts)
