"""A workspace's stored sessions, memory and schedules, for an editor's lists of them."""

import asyncio
from itertools import islice

from creor.agent.history import undoing
from creor.agent.slash import stored_items
from creor.agent.state.project import Project
from creor.lsp.handlers.chats import Chats
from creor.lsp.rpc import wire
from creor.protocol.board import Board
from creor.protocol.changes import TurnChanges
from creor.protocol.events import TurnStart
from creor.sessions.export import as_markdown
from creor.sessions.views import meter, page


class StoredRequests:
    def __init__(self, project: Project, chats: Chats) -> None:
        self._project, self._chats, self._stored = project, chats, project.sessions

    async def listed(self, params: wire.SessionsParams) -> wire.SessionList:
        found = islice(self._stored.listed(params.query), params.limit)
        return wire.SessionList(sessions=await asyncio.to_thread(lambda: list(found)))

    async def history(self, params: wire.HistoryParams) -> wire.SessionHistory:
        session = await self._chats.opened(params.session_id)
        if not session.is_running:
            session.log.refresh()
            session.jobs.restore(session.log.conversation.jobs)
        self._chats.offer_stored_reviews(session)
        now = session.log.conversation
        board: list[Board] = [now.todos, session.jobs.listed(), now.worktree]
        board += [now.goal] if now.goal else []
        events, earlier = page(session.log.records, params.before, params.limit)
        measured = meter(session.log) if session.log.prompts() else None
        turns = {event.turn for event in events if type(event) is TurnStart}

        recorded = await undoing.recorded_turns(self._project)

        def changes() -> list[TurnChanges]:
            of_turn = self._project.changed_files.of_turn
            return [of_turn(turn) for turn in recorded if turn.id in turns]

        return wire.SessionHistory.model_construct(
            events=events,
            changes=await asyncio.to_thread(changes),
            earlier=earlier,
            meter=measured,
            board=board,
        )

    async def entries(self, params: wire.EntriesParams) -> wire.Entries:
        left = await asyncio.to_thread(
            stored_items.entries, self._project, params.kind, params.remove
        )
        return wire.Entries(entries=left)

    async def rename(self, params: wire.RenameParams) -> None:
        self._stored.rename(params.session_id, params.title)

    async def delete(self, params: wire.SessionParams) -> None:
        await asyncio.to_thread(self._stored.delete, params.session_id)
        await self._chats.close(params)

    async def export(self, params: wire.SessionParams) -> wire.Exported:
        def write() -> str:
            stored, name = self._stored, params.session_id
            return as_markdown(stored.open(name), stored.title(name))

        return wire.Exported(markdown=await asyncio.to_thread(write))
