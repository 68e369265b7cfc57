"""The `EditorModels` of a client that offers `creor/models`."""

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
        self._listeners: dict[str, Callable[[str], None]] = {}

        @connection.feature("creor/modelText")
        def take_text(params: Any) -> None:
            piece = ModelText.model_validate(params)
            if listener := self._listeners.get(piece.id):
                listener(piece.text)

    async def offered(self) -> list[EditorModel]:
        with suppress(JsonRpcException, TimeoutError, ValidationError):
            answer = self._protocol.send_request_async("creor/editorModels", {})
            return EditorModelList.model_validate(
                await asyncio.wait_for(answer, _LIST_SECONDS)
            ).models
        return []

    async def reply(self, request: EditorRequest, on_text: Callable[[str], None]) -> EditorReply:
        name = new_id()
        params = ModelRequestParams.model_construct(id=name, request=request).model_dump(
            mode="json"
        )
        self._listeners[name] = on_text
        try:
            answer = await self._protocol.send_request_async("creor/modelRequest", params, name)
            return EditorReply.model_validate(answer)
        except (JsonRpcException, ValidationError) as error:
            return EditorReply(failure=EditorFailure(kind="other", message=str(error)))
        except asyncio.CancelledError:
            self._protocol.notify(lsp.CANCEL_REQUEST, lsp.CancelParams(name))
            raise
        finally:
            del self._listeners[name]
