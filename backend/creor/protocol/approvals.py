"""A question to the user, and the answer."""

from typing import Literal

from pydantic import Field

from creor.protocol.base import Model, new_id
from creor.protocol.changes import FileDiff


class Approval(Model):
    id: str = Field(default_factory=new_id)
    kind: Literal["edit", "command", "read", "repeat", "trust"]
    title: str
    reason: str
    detail: str = ""
    always: str | None = None  # what "always" would remember; None where it is not offered
    command: str | None = None
    unsaved: list[str] = []
    can_save: bool = False
    files: list[FileDiff] = []


class Decision(Model):
    choice: Literal["allow", "always", "deny"]
    feedback: str = ""
    command: str | None = None  # to run in place of the proposed one
    save: bool = False  # the approval's unsaved files, first

    @property
    def allowed(self) -> bool:
        return self.choice != "deny"
