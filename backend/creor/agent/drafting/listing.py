"""Lists a workspace's drafts, for `creor drafts` and `/drafts`."""

import time
from contextlib import suppress

from pydantic import computed_field

from creor.protocol.base import ConfigError, Model
from creor.protocol.drafts import DraftKind, DraftSummary
from creor.sessions.store import SessionStore
from creor.util.text import plural
from creor.workspace.drafts.store import DraftRecord, DraftStore

_AGE_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


class ListedDraft(Model):
    id: str
    title: str
    session: str
    kind: DraftKind
    is_working: bool
    age_seconds: int  # This counts from the start of its last turn.
    size_bytes: int
    summary: DraftSummary | None  # This is None if its files may have changed since it was made.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> str:
        """Its changes, size and age, for people."""
        changes = self.summary.describe_size() if self.summary else "not yet reviewed"
        if self.is_working:
            changes = "working"
        return f"{changes} · {self._size()} · {self._age()}"

    def describe(self) -> str:
        return f"{self.id}  {self.status}  {self.title}"

    def _size(self) -> str:
        if self.size_bytes < 2**20:
            return f"{self.size_bytes / 2**10:.0f} KiB"
        return f"{self.size_bytes / 2**20:,.1f} MiB"

    def _age(self) -> str:
        for unit, seconds in _AGE_UNITS:
            if self.age_seconds >= seconds:
                return f"{plural(self.age_seconds // seconds, unit)} ago"
        return "just now"


def list_drafts(drafts: DraftStore, sessions: SessionStore) -> list[ListedDraft]:
    """Return the drafts, the latest first. This blocks."""
    listed = []
    for stored in drafts.listed():
        record = DraftRecord(title="(Its record is damaged, or is of a newer Creor.)")
        with suppress(ConfigError):
            record = stored.load()
        worked_on_at = record.updated_at or stored.folder.stat().st_mtime
        listed.append(
            ListedDraft(
                id=stored.id,
                title=record.title,
                session=record.session,
                kind=record.kind,
                is_working=sessions.is_running(record.session),
                age_seconds=int(time.time() - worked_on_at),
                size_bytes=stored.size_in_bytes(),
                summary=record.summary,
            )
        )
    return listed
