"""The LSP client for one running language server.

The client keeps no lasting set of open documents. Each question names the texts that it is about,
so a server can be asked about a change that is not on disk yet.
"""

import asyncio
import itertools
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from creor.intel.languages import Language
from creor.intel.rpc import RequestRefused, RpcChannel, ServerUnavailable
from creor.sandbox.spawning import Launch
from creor.workspace.files.positions import Units, path_of
from creor.workspace.index.inventory import Change

Json = dict[str, Any]

_FILE_CHANGE_TYPES = {"created": 1, "changed": 2, "deleted": 3}
_RETRYABLE_CODES = (-32801, -32802)  # These are ContentModified and ServerCancelled.
_SETTLE_SECONDS = 0.05  # A server may push the diagnostics of one version in several parts.
_TSSERVER_COMMAND = "typescript.tsserverRequest"
_CLIENT_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-8", "utf-16"]},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "workspaceEdit": {"documentChanges": True},
    },
    "textDocument": {
        "diagnostic": {"dynamicRegistration": False},
        "publishDiagnostics": {"versionSupport": True},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
    },
    "experimental": {"serverStatusNotification": True},
}


class _SentDocument(NamedTuple):
    text: str
    version: int


class _PushedDiagnostics(NamedTuple):
    version: int
    diagnostics: list[Json]


class LanguageServerClient:
    """Talks to one server process. It must have only one caller at a time."""

    def __init__(
        self, language: Language, folder: Path, channel_type: type[RpcChannel] = RpcChannel
    ) -> None:
        self.language = language
        self._channel_type = channel_type
        self.units = Units()
        self._folder = folder
        self._channel: RpcChannel | None = None
        self._capabilities: Json = {}
        self._open: dict[Path, _SentDocument] = {}
        self._versions = itertools.count(1)
        self._pushed: dict[Path, _PushedDiagnostics] = {}
        # This is None until a push shows whether the server says which version it is about.
        self._pushes_versions: bool | None = None
        # The server has reported on these files, so its settings do not exclude them.
        self._known_included: set[Path] = set()
        self._is_loading = False
        self._load_failure: str | None = None
        # This is resolved, and replaced, whenever the server pushes diagnostics or its status.
        self._next_push: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def exclusion_cause(self) -> str:
        """The cause to give for a file that `diagnose` leaves out."""
        return f"the settings of {self.language.server} exclude it"

    @property
    def channel(self) -> RpcChannel:
        assert self._channel
        return self._channel

    async def start(self, launch: Launch, *, shares_process_ids: bool) -> None:
        """Start the process and initialize it. In the sandbox it cannot see Creor's process id."""
        self._channel = await self._channel_type.start(
            self.language.server, launch, self._handle_message
        )
        folder = {"uri": self._folder.as_uri(), "name": self._folder.name}
        params = {
            "processId": os.getpid() if shares_process_ids else None,
            "clientInfo": {"name": "creor"},
            "rootUri": folder["uri"],
            "workspaceFolders": [folder],
            "capabilities": _CLIENT_CAPABILITIES,
            "initializationOptions": self.language.initialization,
        }
        try:
            answer = await self.channel.request("initialize", params)
        except ServerUnavailable:
            # If the sandbox was at fault, it may offer another way to launch the server.
            if not launch.mend:
                raise
            other_launch = launch.mend(self.channel.stderr.decode(errors="replace"))
            if not other_launch:
                raise
            await self.start(other_launch, shares_process_ids=shares_process_ids)
            return
        self._capabilities = answer["capabilities"]
        self.units = Units(self._capabilities.get("positionEncoding") or "utf-16")
        server_info = answer.get("serverInfo") or {}
        if server_info.get("name") == "rust-analyzer":
            self._is_loading = True  # Until it has loaded the project, every file looks clean.
        self.channel.notify("initialized", {})

    async def stop(self) -> None:
        if self._channel:
            self._channel.kill()
            await asyncio.wait([self._channel.ended])

    def files_changed(self, changes: Mapping[Path, Change]) -> None:
        """Tell the server which files have changed on disk."""
        if any(path.suffix == ".toml" for path in changes):
            self._known_included.clear()  # Its settings may exclude other files now.
        events = [
            {"uri": path.as_uri(), "type": _FILE_CHANGE_TYPES[change]}
            for path, change in changes.items()
        ]
        if events:
            self.channel.notify("workspace/didChangeWatchedFiles", {"changes": events})

    def set_open_documents(self, texts: Mapping[Path, str]) -> None:
        """Make these the only open documents. The server reads all other files from disk."""
        for path in self._open.keys() - texts.keys():
            del self._open[path]
            self.channel.notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})
        for path, text in texts.items():
            if path not in self._open or self._open[path].text != text:
                self._send_document(path, text)

    async def request(self, method: str, params: object) -> Any:
        """Send a request once the server is ready, and repeat it for as long as the server asks."""
        while self._is_loading:
            await self._wait_for_push()
        if self._load_failure:
            raise ServerUnavailable(self._load_failure)
        while True:
            try:
                return await self.channel.request(method, params)
            except RequestRefused as refusal:
                if refusal.code not in _RETRYABLE_CODES:
                    raise
            await asyncio.sleep(_SETTLE_SECONDS)

    async def diagnose(
        self, paths: Sequence[Path], texts: Mapping[Path, str]
    ) -> dict[Path, list[Json]]:
        """Return the diagnostics of `paths`, with `texts` open. Each path must have a text.

        A file that the server's settings exclude is left out of the result.
        """
        diagnostics = await self._fetch_diagnostics(paths, texts)
        if not self.language.error_probe:
            return diagnostics
        # An excluded file looks just like a clean one. To tell them apart, put an error in it.
        self._known_included.update(path for path in paths if diagnostics[path])
        doubtful = [path for path in paths if path not in self._known_included]
        if doubtful:
            broken_texts = {path: self.language.error_probe + texts[path] for path in doubtful}
            probed = await self._fetch_diagnostics(doubtful, {**texts, **broken_texts})
            self._known_included.update(path for path in doubtful if probed[path])
        return {path: found for path, found in diagnostics.items() if path in self._known_included}

    def _send_document(self, path: Path, text: str) -> None:
        version = next(self._versions)
        document = {"uri": path.as_uri(), "version": version}
        if path in self._open:
            params = {"textDocument": document, "contentChanges": [{"text": text_for_server(text)}]}
            self.channel.notify("textDocument/didChange", params)
        else:
            document["languageId"] = self.language.id_of(path) or ""
            document["text"] = text_for_server(text)
            self.channel.notify("textDocument/didOpen", {"textDocument": document})
        self._open[path] = _SentDocument(text, version)

    async def _fetch_diagnostics(
        self, paths: Sequence[Path], texts: Mapping[Path, str]
    ) -> dict[Path, list[Json]]:
        """Get the diagnostics in the most reliable way that the server offers."""
        command_provider = self._capabilities.get("executeCommandProvider") or {}
        if self._capabilities.get("diagnosticProvider") is not None:
            fetch = self._pull_diagnostics
        elif _TSSERVER_COMMAND in command_provider.get("commands", ()):
            fetch = self._ask_tsserver
        else:
            return await self._wait_for_pushed_diagnostics(paths, texts)
        self.set_open_documents(texts)
        requests = [asyncio.ensure_future(fetch(path)) for path in paths]
        try:
            answers = await asyncio.gather(*requests)
            return dict(zip(paths, answers, strict=True))
        finally:
            for request in requests:
                request.cancel()

    async def _pull_diagnostics(self, path: Path) -> list[Json]:
        params = {"textDocument": {"uri": path.as_uri()}}
        report = await self.request("textDocument/diagnostic", params)
        return list(report["items"] or ())

    async def _ask_tsserver(self, path: Path) -> list[Json]:
        """Ask the tsserver behind typescript-language-server, whose pushes have no versions."""
        diagnostics = []
        for kind in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            params = {"command": _TSSERVER_COMMAND, "arguments": [kind, {"file": path.as_uri()}]}
            answer = await self.request("workspace/executeCommand", params)
            diagnostics += answer["body"]
        return [_from_tsserver(diagnostic) for diagnostic in diagnostics if diagnostic["start"]]

    async def _wait_for_pushed_diagnostics(
        self, paths: Sequence[Path], texts: Mapping[Path, str]
    ) -> dict[Path, list[Json]]:
        # Close the files and open them again. A newly opened file always gets a push, even if
        # only something that it imports has changed.
        self.set_open_documents({path: text for path, text in texts.items() if path not in paths})
        self.set_open_documents(texts)
        self._pushed = {}

        def is_current(path: Path) -> bool:
            return path in self._pushed and self._pushed[path].version == self._open[path].version

        while not all(map(is_current, paths)):
            if self._pushes_versions is False:
                server = self.language.server
                raise ServerUnavailable(f"{server} does not say which text its diagnostics are for")
            await self._wait_for_push()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wait_for_push(), _SETTLE_SECONDS)
        return {path: self._pushed[path].diagnostics for path in paths}

    async def _wait_for_push(self) -> None:
        await self.channel.wait_unless_ended(self._next_push)

    def _handle_message(self, method: str, params: Any) -> Any:
        match method:
            case "workspace/configuration":
                return [self._setting(item.get("section")) for item in params["items"]]
            case "client/registerCapability" | "client/unregisterCapability":
                return None
            case "textDocument/publishDiagnostics":
                self._on_diagnostics(params)
            case "experimental/serverStatus":
                self._on_status(params)
            case _:
                # This refuses `workspace/applyEdit` too: a server may not change any file.
                raise LookupError(method)
        self._next_push.set_result(None)
        self._next_push = asyncio.get_running_loop().create_future()
        return None

    def _on_status(self, params: Json) -> None:
        if params.get("health") == "error":
            self._is_loading = False
            self._load_failure = f"{self.language.server} says: {params.get('message')}"[:200]
        else:
            self._is_loading = not params["quiescent"]
            self._load_failure = None

    def _on_diagnostics(self, params: Json) -> None:
        path = path_of(params["uri"])
        if path is None or path not in self._open:
            return
        version = params.get("version")
        if version is None:
            # An empty push proves nothing, because it may only be the answer to a `didClose`.
            if self._pushes_versions is None and params["diagnostics"]:
                self._pushes_versions = False
            return
        self._pushes_versions = True
        if version == self._open[path].version:
            self._pushed[path] = _PushedDiagnostics(version, params["diagnostics"])

    def _setting(self, section: str | None) -> Any:
        """Look up a dotted name in the server's settings. Without a name, return all of them."""
        value: Any = self.language.settings
        if not section:
            return value
        for key in section.split("."):
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value


def text_for_server(text: str) -> str:
    """Replace each lone CR with a space, because it ends a line in LSP but not in Creor."""
    return "\r\n".join(part.replace("\r", " ") for part in text.split("\r\n"))


def _from_tsserver(diagnostic: Json) -> Json:
    """Convert one of tsserver's diagnostics, which count from 1, to LSP's form."""
    start = diagnostic["start"]
    return {
        "range": {"start": {"line": start["line"] - 1, "character": start["offset"] - 1}},
        "severity": {"error": 1, "warning": 2}.get(diagnostic["category"], 4),
        "message": diagnostic["text"],
    }
