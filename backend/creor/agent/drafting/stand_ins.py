"""What the engine gets inside a draft's process in place of the log, the user and the editor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from creor.agent.drafting.channel import Channel
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.editor_models import EditorModel, EditorReply, EditorRequest
from creor.protocol.host import Proposal, check_in_time
from creor.sessions.log import SessionLog
from creor.sessions.records import Record
from creor.util.ids import new_id
from creor.workspace.changes.diffs import hunks_text
from creor.workspace.changes.review import FileReview


class RelayedLog(SessionLog):
    """Keeps a session's records in memory, and has the session's own process write them."""

    def __init__(self, path: Path, root: Path, send: Callable[[Record], None]) -> None:
        super().__init__(path, root)
        self._send = send

    def reload(self) -> None:
        """Take in what has happened to the session since the last turn, such as a rewind."""
        self._reset()
        self.refresh()

    def append(self, record: Record) -> None:
        self._add_to_memory(record)
        self._send(record)

    @contextmanager
    def writing(self) -> Iterator[None]:
        yield


class RelayedAsker:
    """Implements `Asker`."""

    def __init__(self, channel: Channel, root: Path) -> None:
        self._channel = channel
        self._root = root

    async def ask(self, approval: Approval) -> Decision:
        decision: Decision = await self._channel.call("ask", approval)
        return decision

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        """An editor shows the user's files, and not the draft's. So the card holds the diff."""
        diffs = [FileReview(change).diff(self._root) for change in proposal.changes]
        sections = [f"{diff.path}\n{hunks_text(diff.hunks)}" for diff in diffs]
        if check := await check_in_time(proposal.check, proposal.changes):
            sections.append(check.summary)
        card = Approval(
            kind="tool", title=approval.title, reason=approval.reason, detail="\n\n".join(sections)
        )
        decision = await self.ask(card)
        return decision, proposal.changes if decision.allowed else []


class RelayedModels:
    """Implements `EditorModels`."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._listeners: dict[str, Callable[[str], None]] = {}  # The keys are request IDs.

    def take_text(self, request_id: str, text: str) -> None:
        if listener := self._listeners.get(request_id):
            listener(text)

    async def offered(self) -> list[EditorModel]:
        models: list[EditorModel] = await self._channel.call("editor_models")
        return models

    async def reply(self, request: EditorRequest, on_text: Callable[[str], None]) -> EditorReply:
        request_id = new_id()
        self._listeners[request_id] = on_text
        try:
            reply: EditorReply = await self._channel.call("editor_reply", request_id, request)
            return reply
        finally:
            del self._listeners[request_id]
