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
    limits = f"{MAX_NOTES} notes of 1,000 characters, for each workspace."
    params = MemoryParams

    def label(self, params: MemoryParams) -> str:
        return f"{params.action} {params.text or params.id}".strip()

    async def run(self, params: MemoryParams, context: Context) -> Result:
        memory = context.services.stores.memory
        if (
            params.id
            and params.action != "list"
            and (lock := context.services.session.gate.lock_on("edit"))
        ):
            return Result(f"{lock} No note can be deleted or replaced.", lock, "denied")
        if params.action == "delete":
            await asyncio.to_thread(memory.remove, params.id)
            return Result("Deleted.", "deleted")
        if params.action == "save":
            if not params.text.strip():
                raise CreorError("Give the note's `text`.")
            note = await asyncio.to_thread(memory.save, params.text.strip(), params.id)
            return Result(f"Saved as {note.id}.", "saved")
        lines = [f"{n.id} ({n.saved}): {n.text}" for n in await asyncio.to_thread(memory.notes)]
        return Result("\n".join(lines) or "There are no notes.", plural(len(lines), "note"))
