"""Sends requests to a model that the editor provides, as VS Code provides Copilot's models."""

import asyncio
import json

from creor.protocol.base import CreorError
from creor.protocol.editor_models import EditorFailure, EditorReply, EditorRequest
from creor.protocol.host import EditorModels
from creor.protocol.messages import ModelRequest, Reply
from creor.providers import failures
from creor.providers.base import (
    ContextOverflow,
    Endpoint,
    ModelSetupError,
    RequestRejected,
    ShowEvent,
    TransientError,
)
from creor.providers.content_blocks import render_message, render_tool
from creor.providers.history import group_messages
from creor.providers.reply_builder import PartialCall, ReplyBuilder


class EditorProvider:
    def __init__(self, endpoint: Endpoint, editor: EditorModels) -> None:
        self._endpoint = endpoint
        self._editor = editor

    async def reply(self, request: ModelRequest, show: ShowEvent) -> Reply:
        history = group_messages(request.items, self._endpoint.name)
        editor_request = EditorRequest(
            model=self._endpoint.model,
            system=request.system,
            messages=[render_message(message) for message in history],
            tools=[render_tool(spec) for spec in request.tools],
        )
        builder = ReplyBuilder(show)
        editor_reply = await self._stream_text_into(builder, editor_request)
        if editor_reply.failure:
            raise _error_for(editor_reply.failure)
        for call in editor_reply.calls:
            arguments = json.dumps(call.input)
            builder.calls.append(
                PartialCall(id=call.id, name=call.name, argument_pieces=[arguments])
            )
        return builder.build(self._endpoint.name, request)

    async def close(self) -> None:
        """Do nothing, because the editor owns the connection."""

    async def _stream_text_into(self, builder: ReplyBuilder, request: EditorRequest) -> EditorReply:
        """Wait for the editor's reply. Each piece of text restarts the timeout."""
        stall_seconds = self._endpoint.stall_seconds
        loop = asyncio.get_running_loop()

        def on_text(text: str) -> None:
            if not timeout.expired():
                timeout.reschedule(loop.time() + stall_seconds)
                builder.add_text(text)

        try:
            async with asyncio.timeout(stall_seconds) as timeout:
                return await self._editor.reply(request, on_text)
        except TimeoutError:
            raise TransientError(
                f"The editor's model sent nothing for {stall_seconds:g} seconds."
            ) from None


def _error_for(failure: EditorFailure) -> CreorError:
    message = f"The editor's model failed: {failure.message}"
    if failures.mentions_context_overflow(failure.message):
        return ContextOverflow(message)
    if failures.mentions_images(failure.message):
        return RequestRejected(message)
    if failure.kind == "setup":
        return ModelSetupError(message)
    if failure.kind == "refused":
        return CreorError(message)
    return TransientError(message)
