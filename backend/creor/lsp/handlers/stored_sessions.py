"""Handles the editor's requests about a folder's stored sessions, drafts, memory and schedules."""

import asyncio
from itertools import islice

from creor.agent.drafting.listing import list_drafts
from creor.agent.history import undoing
from creor.agent.slash import stored_items
from creor.agent.state.project import Project
from creor.lsp.handlers.chats import Chats
from creor.lsp.rpc import wire
from creor.protocol.board import Board
from creor.protocol.changes import TurnChanges
from creor.protocol.events import TurnStart
from creor.sessions.export import as_markdown
from creor.sessions.views import context_usage, page_of_events


class StoredSessionRequests:
    def __init__(self, project: Project, chats: Chats) -> None:
        self._project = project
        self._chats = chats
        self._stored = project.sessions

    async def list_sessions(self, params: wire.SessionsParams) -> wire.SessionList:
        # The listing is lazy, so the files are read in the thread.
        found = islice(self._stored.listed(params.query), params.limit)
        return wire.SessionList(sessions=await asyncio.to_thread(lambda: list(found)))

    async def history(self, params: wire.HistoryParams) -> wire.SessionHistory:
        """Open the session, and return one page of its events with its current state."""
        session = await self._chats.load_session(params.session_id)
        if not session.is_running:  # Another window may have added to the log.
            session.log.refresh()
            session.jobs.restore(session.log.conversation.jobs)
        self._chats.offer_stored_reviews(session)

        events, earlier = page_of_events(session.log.records, params.before, params.limit)
        turn_ids = {event.turn for event in events if type(event) is TurnStart}
        changes = await self._changes_of(turn_ids)

        # The state is read after the wait, or else it could undo the news of a job that has ended.
        jobs, job_logs = await session.job_board()
        conversation = session.log.conversation
        board: list[Board] = [conversation.todos, jobs, conversation.worktree]
        if conversation.goal:
            board.append(conversation.goal)
        usage = context_usage(session.log) if session.log.prompts() else None
        return wire.SessionHistory.model_construct(
            events=events,
            changes=changes,
            earlier=earlier,
            meter=usage,
            board=board,
            draft=session.drafts.current(),
            job_logs=job_logs,
        )

    async def entries(self, params: wire.EntriesParams) -> wire.Entries:
        """Remove one entry, if asked to, and return the remaining ones."""
        remaining = await asyncio.to_thread(
            stored_items.entries, self._project, params.kind, params.remove
        )
        return wire.Entries(entries=remaining)

    async def drafts(self, params: wire.InFolder) -> wire.DraftList:
        listed = await asyncio.to_thread(list_drafts, self._project.drafts, self._stored)
        return wire.DraftList(drafts=listed)

    async def rename(self, params: wire.RenameParams) -> None:
        self._stored.rename(params.session_id, params.title)

    async def fork(self, params: wire.ForkParams) -> wire.SessionParams:
        fork_id = await self._chats.fork(params.session_id, before_turn=params.before_turn)
        return wire.SessionParams(session_id=fork_id)

    async def delete(self, params: wire.SessionParams) -> None:
        await asyncio.to_thread(self._stored.delete, params.session_id)
        await self._chats.close(params)

    async def export(self, params: wire.SessionParams) -> wire.Exported:
        def render() -> str:
            log = self._stored.open(params.session_id)
            return as_markdown(log, self._stored.title(params.session_id))

        return wire.Exported(markdown=await asyncio.to_thread(render))

    async def _changes_of(self, turn_ids: set[str]) -> list[TurnChanges]:
        recorded = await undoing.recorded_turns(self._project)
        turns = [turn for turn in recorded if turn.id in turn_ids]
        changed_files = self._project.changed_files
        return await asyncio.to_thread(lambda: [changed_files.of_turn(turn) for turn in turns])
