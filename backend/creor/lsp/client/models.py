"""Implements `EditorModels` for a client that offers its own models with `creor/models`."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lsprotocol import types as lsp
from pydantic import ValidationError
from pygls.exceptions import JsonRpcException

from creor.lsp.rpc.connection import Connection
from creor.lsp.rpc.wire import EditorModelList, ModelRequestParams, ModelText
from creor.protocol.editor_models import EditorFailure, EditorModel, EditorReply, EditorRequest
from creor.util.ids import new_id

_LIST_SECONDS = 10


class ClientModels:
    def __init__(self, connection: Connection) -> None:
        self._protocol = connection.protocol
        self._listeners: dict[str, Callable[[str], None]] = {}  # The keys are request IDs.

        @connection.feature("creor/modelText")
        def take_text(params: Any) -> None:
            piece = ModelText.model_validate(params)
            if listener := self._listeners.get(piece.id):
                listener(piece.text)

    async def offered(self) -> list[EditorModel]:
        with suppress(JsonRpcException, TimeoutError, ValidationError):
            request = self._protocol.send_request_async("creor/editorModels", {})
            answer = await asyncio.wait_for(request, _LIST_SECONDS)
            return EditorModelList.model_validate(answer).models
        return []

    async def reply(self, request: EditorRequest, on_text: Callable[[str], None]) -> EditorReply:
        request_id = new_id()
        params = ModelRequestParams.model_construct(id=request_id, request=request)
        payload = params.model_dump(mode="json")
        self._listeners[request_id] = on_text
        try:
            answer = await self._protocol.send_request_async(
                "creor/modelRequest", payload, request_id
            )
            return EditorReply.model_validate(answer)
        except (JsonRpcException, ValidationError) as error:
            return EditorReply(failure=EditorFailure(kind="other", message=str(error)))
        except asyncio.CancelledError:
            self._protocol.notify(lsp.CANCEL_REQUEST, lsp.CancelParams(request_id))
            raise
        finally:
            del self._listeners[request_id]
