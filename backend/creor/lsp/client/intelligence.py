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
_INTERPRETER_SECONDS = 30  # The editor may first have to start its support for Python.


class ClientIntel:
    def __init__(self, connection: Connection, *, knows_interpreter: bool) -> None:
        self._connection = connection
        self._knows_interpreter = knows_interpreter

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

    async def python_interpreter(self, folder: Path) -> Path | None:
        if not self._knows_interpreter:
            return None
        params = {"uri": folder.as_uri()}
        answer = await self._ask("creor/pythonInterpreter", params, _INTERPRETER_SECONDS)
        if isinstance(answer, str) and Path(answer).is_absolute():
            return Path(answer)
        return None

    async def _ask(self, method: str, params: object, seconds: float) -> Any:
        try:
            answer = self._connection.protocol.send_request_async(method, params)
            return await asyncio.wait_for(answer, seconds)
        except TimeoutError:
            raise ServerUnavailable("the editor did not answer") from None
        except JsonRpcException as error:
            raise ServerUnavailable(f"the editor says: {error.message}") from error
