"""Keeps the stored copy of a waiting review up to date."""

import asyncio

from lsprotocol import types as lsp

from creor.lsp.rpc.connection import Connection
from creor.protocol.base import describe_error
from creor.protocol.host import EditOrigin
from creor.sessions.stored_reviews import ReviewFile
from creor.workspace.changes.review import Review


class ReviewSaver:
    def __init__(
        self, connection: Connection, *, file: ReviewFile, review: Review, origin: EditOrigin
    ) -> None:
        self._connection = connection
        self._file = file
        self._review = review
        self._origin = origin
        self._is_stale = False
        self._has_warned = False
        self._writing: asyncio.Future[None] | None = None

    def save_soon(self) -> None:
        """Changes that come during a write share the next one."""
        self._is_stale = True
        if not self._writing or self._writing.done():
            self._writing = self._connection.spawn(self._write_until_current())

    async def finish(self, *, keep: bool) -> None:
        """Let go of the stored review, and delete it unless it is to be offered again."""
        if self._writing:
            await self._writing
        if keep:
            self._file.release()
            return
        try:
            await asyncio.to_thread(self._file.delete)
        except OSError as error:
            self._warn(f"A finished review could not be deleted. {describe_error(error)}")

    async def _write_until_current(self) -> None:
        while self._is_stale:
            self._is_stale = False
            try:
                await asyncio.to_thread(self._write, self._review.copy())
            except OSError as error:
                self._warn(f"This review will not survive a restart. {describe_error(error)}")

    def _write(self, review: Review) -> None:
        if self._file.claim():
            self._file.write(review, self._origin)

    def _warn(self, text: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._connection.show_message(text, lsp.MessageType.Warning)
