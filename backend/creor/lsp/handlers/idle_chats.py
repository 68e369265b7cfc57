"""Takes back the processes and connections of chats that the user has left.

A plain editor never says that a chat is closed. A released chat stays open, with its settings, its
grants and its /tmp, and its next turn starts what it needs again.
"""

import asyncio
import time

from creor.agent.session import Session
from creor.lsp.rpc.connection import Connection

WARM_CHATS = 2  # This many of the latest chats stay ready, for quick switching.
_WARM_SECONDS = 600
_LOOK_AGAIN_SECONDS = 60


class IdleChats:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last_use: dict[Session, float] = {}  # The latest comes last.
        self._next_look: asyncio.TimerHandle | None = None

    def note_use(self, session: Session) -> None:
        was_released = self._last_use.pop(session, None) is None
        self._last_use[session] = time.monotonic()
        if was_released:
            self._look_in(0)

    def forget(self, session: Session) -> None:
        self._last_use.pop(session, None)

    def close(self) -> None:
        self._last_use.clear()
        if self._next_look:
            self._next_look.cancel()

    def _look_in(self, seconds: float) -> None:
        if self._next_look:
            self._next_look.cancel()
        self._next_look = asyncio.get_running_loop().call_later(
            seconds, lambda: self._connection.spawn(self._release_idle_chats())
        )

    async def _release_idle_chats(self) -> None:
        self._look_in(_LOOK_AGAIN_SECONDS)
        latest = list(self._last_use)[-WARM_CHATS:]
        for session, used_at in list(self._last_use.items()):
            if session in latest and time.monotonic() - used_at < _WARM_SECONDS:
                continue
            # The user may come back to the chat while it is being looked at.
            if await session.is_idle() and self._last_use.get(session) == used_at:
                del self._last_use[session]
                await session.release()
