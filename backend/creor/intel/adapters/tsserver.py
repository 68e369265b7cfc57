"""Translates between LSP and tsserver, which comes with TypeScript up to version 6."""

import asyncio
import json
import os
from typing import Any

from creor.intel.adapters import tsserver_answers as answers
from creor.intel.rpc import MessageHandler, RequestRefused, RpcChannel
from creor.workspace.files.positions import path_of

Json = dict[str, Any]

_FILE_CHANGED = 2  # This is LSP's type for a change that neither creates nor deletes a file.
_SCRIPT_SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_MAX_SYMBOLS = 256
_NO_CONTENT = "No content available."
# These options apply to files that no tsconfig.json or jsconfig.json includes.
_DEFAULT_COMPILER_OPTIONS = {
    "allowJs": True,
    "allowImportingTsExtensions": True,
    "allowNonTsExtensions": True,
    "allowSyntheticDefaultImports": True,
    "jsx": "preserve",
    "module": "esnext",
    "moduleResolution": "node",
    "resolveJsonModule": True,
    "target": "esnext",
}
_PREFERENCES = {
    # Without this, a rename would turn `{ name }` into a different property.
    "providePrefixAndSuffixTextForRename": True,
    "includePackageJsonAutoImports": "off",
}


class TsserverChannel(RpcChannel):
    """Takes LSP messages, and sends tsserver's commands in their place.

    tsserver handles one command at a time, in order, and loads a project before it goes on. An
    answer therefore always describes the texts that were sent before the question.
    """

    def __init__(
        self, name: str, process: asyncio.subprocess.Process, handler: MessageHandler
    ) -> None:
        super().__init__(name, process, handler)
        self._open_files: set[str] = set()

    def notify(self, method: str, params: Any) -> None:
        match method:
            case "textDocument/didOpen":
                self._open(_file_of(params), params["textDocument"]["text"])
            case "textDocument/didChange":
                self._open(_file_of(params), params["contentChanges"][0]["text"])
            case "textDocument/didClose":
                self._tell("updateOpen", {"closedFiles": [_file_of(params)]})
                self._open_files.discard(_file_of(params))
            case "workspace/didChangeWatchedFiles":
                self._reload(params["changes"])

    async def request(self, method: str, params: Any) -> Any:
        match method:
            case "initialize":
                await self._ask("configure", {"hostInfo": "creor", "preferences": _PREFERENCES})
                defaults = {"options": _DEFAULT_COMPILER_OPTIONS}
                await self._ask("compilerOptionsForInferredProjects", defaults)
                return {"capabilities": {"diagnosticProvider": {}}}
            case "textDocument/diagnostic":
                file = {"file": _file_of(params)}
                found = await self._ask("syntacticDiagnosticsSync", file)
                found += await self._ask("semanticDiagnosticsSync", file)
                return {"items": answers.diagnostics(found)}
            case "textDocument/definition":
                return answers.locations(await self._ask("definition", _place_of(params)) or [])
            case "textDocument/references":
                found = await self._ask("references", _place_of(params))
                return answers.locations(found["refs"] if found else [])
            case "textDocument/hover":
                return answers.hover(await self._ask("quickinfo", _place_of(params)))
            case "textDocument/documentSymbol":
                tree = await self._ask("navtree", {"file": _file_of(params)})
                return answers.document_symbols(tree)
            case "workspace/symbol":
                query = {"searchValue": params["query"], "maxResultCount": _MAX_SYMBOLS}
                return answers.workspace_symbols(await self._ask("navto", query) or [])
            case "textDocument/rename":
                return await self._rename(params)
        raise RequestRefused(None, f"tsserver cannot answer {method}")

    async def _rename(self, params: Json) -> Json:
        place = _place_of(params)
        found = await self._ask("rename", place)
        if not found["info"]["canRename"]:
            reason = found["info"]["localizedErrorMessage"]
            raise RequestRefused(None, f"{self._name} says: {reason}")
        return answers.workspace_edit(found["locs"], params["newName"])

    def _open(self, file: str, text: str) -> None:
        """Open a file, or replace its text if it is open."""
        # tsserver ends a line at these two characters too, which would shift its positions.
        text = text.replace("\u2028", " ").replace("\u2029", " ")
        self._tell("updateOpen", {"openFiles": [{"file": file, "fileContent": text}]})
        self._open_files.add(file)

    def _reload(self, changes: list[Json]) -> None:
        """Make tsserver read changed files now, because its own watcher may learn of them late."""
        has_project_changed = False
        for change in changes:
            file = str(path_of(change["uri"]))
            name = os.path.basename(file)
            is_script = name.endswith(_SCRIPT_SUFFIXES)
            if (is_script or name.endswith(".json")) and file not in self._open_files:
                self._tell("reload", {"file": file})
            is_config = name.startswith(("tsconfig", "jsconfig")) or name == "package.json"
            if is_config or (is_script and change["type"] != _FILE_CHANGED):
                has_project_changed = True
        if has_project_changed:
            self._tell("reloadProjects", {})

    async def _ask(self, command: str, arguments: Json) -> Any:
        return await super().request(command, arguments)

    def _tell(self, command: str, arguments: Json) -> None:
        """Send a command whose answer is not needed."""
        self._send(id=next(self._request_ids), method=command, params=arguments)

    def _send(self, **message: object) -> None:
        command = {
            "type": "request",
            "seq": message["id"],
            "command": message["method"],
            "arguments": message["params"],
        }
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(command).encode() + b"\n")

    def _dispatch(self, message: Json) -> None:
        if message.get("event") == "projectLoadingStart":
            self._announce_work(message["body"]["projectName"], "begin")
        elif message.get("event") == "projectLoadingFinish":
            self._announce_work(message["body"]["projectName"], "end")
        if message["type"] != "response":
            return
        response = {"id": message["request_seq"], "result": message.get("body")}
        if not message["success"] and message.get("message") != _NO_CONTENT:
            # The lines after the first two are a stack trace.
            lines = message.get("message", "").splitlines()
            response["error"] = {"message": " ".join(lines[:2])}
        super()._dispatch(response)


def _file_of(params: Json) -> str:
    return str(path_of(params["textDocument"]["uri"]))


def _place_of(params: Json) -> Json:
    position = params["position"]
    return {
        "file": _file_of(params),
        "line": position["line"] + 1,
        "offset": position["character"] + 1,
    }
