"""Results that are too large for the context, kept as text files beside the sessions."""

import os
import re
from contextlib import suppress
from pathlib import Path

from creor.protocol.base import CreorError, describe_error
from creor.util.ids import new_id

QUOTA_BYTES = 256 * 2**20  # for a workspace
LINE_CHARS = 2_000
_LONG_LINE = re.compile(rf"^.{{{LINE_CHARS + 1},}}", re.MULTILINE)


def ends_of(text: str, room: int, gap: str = "…") -> str:
    """Its start and its end, where commands put what matters, at line breaks if any are near."""
    if len(text) <= room:
        return text
    head, tail = text[: room // 4], text[len(text) - room * 3 // 4 :]
    head = head[:cut] if (cut := head.rfind("\n", len(head) // 2)) > 0 else head
    return f"{head}\n{gap}\n{tail[tail.find(chr(10), 0, len(tail) // 2) + 1 :]}"


def _broken(line: re.Match[str]) -> str:
    """Paging is by lines, and has to reach all of a minified file too."""
    return "\n".join(line[0][n : n + LINE_CHARS] for n in range(0, len(line[0]), LINE_CHARS))


class Artifacts:
    """Those of one session."""

    def __init__(self, folder: Path, session_id: str, quota_bytes: int = QUOTA_BYTES) -> None:
        self._folder, self._session_id, self._quota_bytes = folder, session_id, quota_bytes

    def fit(self, text: str, room: int) -> str:
        """The text itself if it fits. Else its two ends, and the id of the whole."""
        if len(text) <= room:
            return text
        try:
            artifact_id, lines = self._store(text)
            where = f"All {lines:,} lines are in {artifact_id}: read or search it with `artifact`."
        except OSError as error:
            where = f"The whole could not be stored ({describe_error(error)})."
        gap = f"[… The middle is left out. {where} …]"
        return ends_of(text, max(room - len(gap) - 2, 0), gap)

    def path(self, artifact_id: str) -> Path:
        path = self._folder / f"{self._session_id}.{artifact_id}.txt"
        if not re.fullmatch(r"art_[0-9a-f]{12}", artifact_id) or not path.exists():
            raise CreorError(f"There is no {artifact_id} in this session. Old ones make way.")
        return path

    def clear(self) -> None:
        for path in self._folder.glob(f"{self._session_id}.*"):
            path.unlink(missing_ok=True)

    def _store(self, text: str) -> tuple[str, int]:
        data = _LONG_LINE.sub(_broken, text).encode(errors="replace")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._make_room(len(data))
        artifact_id = f"art_{new_id()}"
        path = self._folder / f"{self._session_id}.{artifact_id}.txt"
        try:
            path.write_bytes(data)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        return artifact_id, data.count(b"\n") + (not data.endswith(b"\n"))

    def _make_room(self, needed: int) -> None:
        stored = []
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                stored.append((entry.stat().st_mtime_ns, entry.stat().st_size, Path(entry)))
        for _, size, path in sorted(stored, reverse=True):
            if (needed := needed + size) > self._quota_bytes:
                path.unlink(missing_ok=True)
