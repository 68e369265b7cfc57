"""Implements `EditorIntel` for a client that has negotiated `creor/intelligence`."""

import asyncio
from pathlib import Path
from typing import Any

from pygls.exceptions import JsonRpcException

from creor.intel.rpc import ServerUnavailable
from creor.lsp.rpc.connection import Connection
from creor.protocol.host import EditorDiagnostics
from creor.workspace.files.positions import path_of

_DIAGNOSTICS_SECONDS = 2
_NAVIGATION_SECONDS = 30


class ClientIntel:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def diagnostics(self, paths: list[Path]) -> EditorDiagnostics:
        params = {"uris": [path.as_uri() for path in paths]}
        try:
            by_uri = await self._ask("creor/diagnostics", params, _DIAGNOSTICS_SECONDS)
        except ServerUnavailable:
            return {}
        by_path = {}
        for uri, diagnostics in (by_uri or {}).items():
            if path := path_of(uri):
                by_path[path] = diagnostics
        return by_path

    async def navigate(self, method: str, params: dict[str, Any]) -> Any:
        question = {"method": method, "params": params}
        return await self._ask("creor/navigate", question, _NAVIGATION_SECONDS)

    async def _ask(self, method: str, params: object, seconds: float) -> Any:
        try:
            answer = self._connection.protocol.send_request_async(method, params)
            return await asyncio.wait_for(answer, seconds)
        except TimeoutError:
            raise ServerUnavailable("the editor did not answer") from None
        except JsonRpcException as error:
            raise ServerUnavailable(f"the editor says: {error.message}") from error
