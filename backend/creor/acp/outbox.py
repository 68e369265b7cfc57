"""Sends a session's updates in order.

The engine shows events without waiting, but the SDK's calls must be awaited, so they are queued.
"""

import asyncio
import logging

from acp import Client, schema

from creor.acp.background import spawn

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.CurrentModeUpdate
    | schema.UsageUpdate
)
_logger = logging.getLogger(__name__)


class Outbox:
    def __init__(self, client: Client, session_id: str) -> None:
        self._client = client
        self._session_id = session_id
        self._queue = asyncio.Queue[Update]()
        self._sender = spawn(self._send())

    def put(self, update: Update) -> None:
        self._queue.put_nowait(update)

    async def flush(self) -> None:
        """Call this before a request or a response, which must not overtake what led to it."""
        await self._queue.join()

    async def request_permission(
        self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]
    ) -> str | None:
        """Return the ID of the option that the user chose, if any."""
        await self.flush()
        answer = await self._client.request_permission(
            session_id=self._session_id, tool_call=call, options=options
        )
        outcome = answer.outcome
        return outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else None

    def close(self) -> None:
        self._sender.cancel()

    async def _send(self) -> None:
        while True:
            update = await self._queue.get()
            try:
                await self._client.session_update(session_id=self._session_id, update=update)
            except ConnectionError:
                pass  # The editor has gone, and the shutdown is under way.
            except Exception:
                _logger.exception("An update was not sent")
            finally:
                self._queue.task_done()
