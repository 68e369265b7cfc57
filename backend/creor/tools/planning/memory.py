"""The `memory` tool, which keeps notes from one session to the next."""

import asyncio
from typing import Literal

from pydantic import Field

from creor.addons.memory import MAX_NOTES
from creor.protocol.base import CreorError
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.util.text import plural


class MemoryParams(Params):
    action: Literal["list", "save", "delete"] = "list"
    text: str = Field("", max_length=1_000, description="One lasting fact, and no secret")
    id: str = Field("", description="The note to delete, or to replace")


class MemoryTool(ActingTool[MemoryParams]):
    name = "memory"
    title = "Memory"
    description = "Keep notes on this project and the user's wishes, to remember in later sessions."
    limits = f"Each workspace keeps up to {MAX_NOTES} notes of 1,000 characters."
    params = MemoryParams

    def label(self, params: MemoryParams) -> str:
        return f"{params.action} {params.text or params.id}".strip()

    async def run(self, params: MemoryParams, context: Context) -> Result:
        memory = context.services.stores.memory
        removes_a_note = bool(params.id) and params.action != "list"
        if removes_a_note:
            # A session that may not edit files may add notes, but may not destroy any.
            lock_reason = context.services.session.gate.why_locked("edit")
            if lock_reason:
                text = f"{lock_reason} No note can be deleted or replaced."
                return Result(text, lock_reason, "denied")
        if params.action == "delete":
            await asyncio.to_thread(memory.remove, params.id)
            return Result("Deleted.", "deleted")
        if params.action == "save":
            if not params.text.strip():
                raise CreorError("Give the note's `text`.")
            note = await asyncio.to_thread(memory.save, params.text.strip(), params.id)
            return Result(f"Saved as {note.id}.", "saved")
        notes = await asyncio.to_thread(memory.notes)
        lines = [f"{note.id} ({note.saved}): {note.text}" for note in notes]
        return Result("\n".join(lines) or "There are no notes.", plural(len(lines), "note"))
