"""Gets diagnostics on request from Eclipse's Java server, whose own pushes have no versions."""

import asyncio
from pathlib import Path
from typing import Any

from creor.intel.rpc import MessageHandler, RequestRefused, RpcChannel
from creor.workspace.files.positions import path_of

Json = dict[str, Any]

# With these codes the server says that it checks only the syntax of a file, because the file is in
# no project, or not on its project's class path.
_SYNTAX_ONLY_CODES = ("16", "32")
# The server would make these folders itself, but in its sandbox the project is read-only.
_MAVEN_ADVICE = "a Maven project needs the folders target/classes and target/test-classes"


class JdtlsChannel(RpcChannel):
    """Answers a request for diagnostics by having the server compile the file there and then."""

    def __init__(
        self, name: str, process: asyncio.subprocess.Process, handler: MessageHandler
    ) -> None:
        super().__init__(name, process, handler)
        self._ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._pushed: dict[Path | None, list[Json]] = {}
        self._compiling = asyncio.Lock()
        # Other files see the new text of these documents only once they have been compiled.
        self._changed_uris: set[str] = set()

    def notify(self, method: str, params: Any) -> None:
        if method in ("textDocument/didOpen", "textDocument/didChange"):
            self._changed_uris.add(params["textDocument"]["uri"])
        elif method == "textDocument/didClose":
            self._changed_uris.discard(params["textDocument"]["uri"])
        super().notify(method, params)

    async def request(self, method: str, params: Any) -> Any:
        if method == "initialize":
            self._announce_work("start-up", "begin")
            answer = await super().request(method, params)
            answer["capabilities"]["diagnosticProvider"] = {}
            return answer
        await self.wait_unless_ended(self._ready)
        if method == "textDocument/diagnostic":
            async with self._compiling:
                while self._changed_uris:
                    await self._compile(self._changed_uris.pop())
                return {"items": await self._diagnose(params["textDocument"]["uri"])}
        return await super().request(method, params)

    async def _compile(self, uri: str) -> None:
        """The server pushes the file's diagnostics just before it answers this command."""
        command = {
            "command": "java.project.refreshDiagnostics",
            "arguments": [uri, "thisFile", False],
        }
        await super().request("workspace/executeCommand", command)

    async def _diagnose(self, uri: str) -> list[Json]:
        self._pushed.pop(path_of(uri), None)
        await self._compile(uri)
        diagnostics = self._pushed.get(path_of(uri))
        if diagnostics is None or any(map(_says_only_syntax_is_checked, diagnostics)):
            cause = f"{self._name} finds it in no project that it could load ({_MAVEN_ADVICE})"
            raise RequestRefused(None, cause)
        return diagnostics

    def _dispatch(self, message: Json) -> None:
        params: Any = message.get("params")
        match message.get("method"):
            case "textDocument/publishDiagnostics":
                self._pushed[path_of(params["uri"])] = params["diagnostics"]
            case "language/status":
                if params["type"] == "ServiceReady" and not self._ready.done():
                    self._ready.set_result(None)
                    self._announce_work("start-up", "end")
            case _:
                super()._dispatch(message)


def _says_only_syntax_is_checked(diagnostic: Json) -> bool:
    return diagnostic.get("code") in _SYNTAX_ONLY_CODES
