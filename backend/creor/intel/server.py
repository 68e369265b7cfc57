"""The LSP client for one running language server.

The client keeps no lasting set of open documents. Each question names the texts that it is about,
so a server can be asked about a change that is not on disk yet.
"""

import asyncio
import itertools
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from creor.intel import blind_spots
from creor.intel.blind_spots import LineRange
from creor.intel.c_headers import headers_unlike_the_disk
from creor.intel.languages import Language
from creor.intel.probes import Probes
from creor.intel.rpc import RequestRefused, RpcChannel, ServerUnavailable
from creor.sandbox.spawning import Launch
from creor.workspace.files.positions import Units, path_of
from creor.workspace.index.inventory import Change

Json = dict[str, Any]

_FILE_CHANGE_TYPES = {"created": 1, "changed": 2, "deleted": 3}
_RETRYABLE_CODES = (-32801, -32802)  # These are ContentModified and ServerCancelled.
_RETRY_SECONDS = 0.05
# A server may push an empty or stale result under the new version, and the true one after it. So
# a push counts only once the server has been quiet for this long.
_SETTLE_SECONDS = 0.5
_SERVERS_THAT_PUSH_ONCE = ("clangd",)
_MAX_LOADING_SECONDS = 30 * 60  # A server that loads for longer is taken to be stuck.
_PULL_METHOD = "textDocument/diagnostic"
_TSSERVER_COMMAND = "typescript.tsserverRequest"
_CLIENT_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-8", "utf-16"]},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "workspaceEdit": {"documentChanges": True},
    },
    "window": {"workDoneProgress": True},
    "textDocument": {
        # Pyright answers requests for diagnostics only if it may register them later.
        "diagnostic": {"dynamicRegistration": True},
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
        self._probes = Probes(language, self._fetch_diagnostics)
        self._gaps: dict[Path, str] = {}
        self._name = ""  # This is what the server calls itself.
        self._answers_pulls = False
        self._is_ready = True
        # This maps the token of each piece of work that the server has announced to its start.
        self._work_in_progress: dict[str | int, float] = {}
        self._unready_since = 0.0
        self._load_failure: str | None = None
        # This is resolved, and replaced, whenever the server pushes diagnostics or its status.
        self._next_push: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def is_loading(self) -> bool:
        """Whether the server says that it is at work, so that its silence is no fault."""
        starts = list(self._work_in_progress.values())
        if not self._is_ready:
            starts.append(self._unready_since)
        return any(time.monotonic() - start < _MAX_LOADING_SECONDS for start in starts)

    @property
    def may_be_pyright(self) -> bool:
        """Pyright does not say its name, so any unknown Python server is treated like it."""
        return "python" in self.language.ids.values() and self._name not in ("ty", "ruff")

    def is_typescript(self, path: Path) -> bool:
        """Tell whether a file is in one of the two languages that TypeScript's servers handle."""
        return (self.language.id_of(path) or "").startswith(("javascript", "typescript"))

    def gap_in(self, path: Path) -> str | None:
        """Return why the last `diagnose` left a file out or checked only part of it, if it did."""
        return self._gaps.get(path)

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
        self._name = server_info.get("name") or ""
        self._answers_pulls = self._capabilities.get("diagnosticProvider") is not None
        if self._name == "rust-analyzer":
            self._set_ready(False)  # Until it has loaded the project, every file looks clean.
        self.channel.notify("initialized", {})
        if self.may_be_pyright:
            # Pyright answers nothing until it has been told to read its settings.
            self.channel.notify("workspace/didChangeConfiguration", {"settings": None})

    async def stop(self) -> None:
        if self._channel:
            self._channel.kill()
            await asyncio.wait([self._channel.ended])

    def files_changed(self, changes: Mapping[Path, Change]) -> None:
        """Tell the server which files have changed on disk."""
        self._probes.files_changed(changes)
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
        while not self._is_ready:
            await self._wait_for_push()
        if self._load_failure:
            raise ServerUnavailable(self._load_failure)
        while True:
            try:
                return await self.channel.request(method, params)
            except RequestRefused as refusal:
                if refusal.code not in _RETRYABLE_CODES:
                    raise
            await asyncio.sleep(_RETRY_SECONDS)

    async def load_project_of(self, path: Path) -> None:
        """Wait until the server has loaded the project of an open document.

        Before that, a server may answer a question about a symbol from the open documents alone.
        It does not do so with a request for diagnostics.
        """
        if fetch := self._way_to_ask():
            with suppress(RequestRefused):
                await fetch(path)

    async def diagnose(
        self, paths: Sequence[Path], texts: Mapping[Path, str]
    ) -> dict[Path, list[Json]]:
        """Return the diagnostics of `paths`, with `texts` open. Each path must have a text.

        A file that the server does not look at is left out of the result, and `gap_in` says why.
        """
        self._gaps = {}
        diagnostics = await self._fetch_diagnostics(paths, texts)
        for path in await self._probes.excluded_files(diagnostics, texts):
            self._gaps[path] = f"the settings of {self.language.server} exclude it"
        for path, found in diagnostics.items():
            if cause := blind_spots.why_left_out(found):
                self._gaps[path] = cause
        diagnostics = {path: found for path, found in diagnostics.items() if path not in self._gaps}
        for path, found in diagnostics.items():
            if cause := blind_spots.why_incomplete(found):
                self._gaps[path] = cause
        scripts = list(filter(self.is_typescript, diagnostics))
        for path in await self._probes.files_without_type_checks(scripts, texts):
            self._gaps[path] = "TypeScript checks only its syntax (see `checkJs` and `@ts-nocheck`)"
        return diagnostics

    async def infers_return_types(self, folder: Path) -> bool:
        """Tell whether the server may infer what a Python function without an annotation returns.

        ty 1.5 does not, but a later version may. So it is asked about a made-up file in `folder`.
        """
        if self._name != "ty":
            return True
        return await self._probes.infers_return_types(folder)

    async def inactive_lines(self, path: Path, diagnostics: list[Json]) -> list[LineRange]:
        """Return the lines of a file that the last `diagnose` skipped as switched off."""
        if self._name != "clangd":
            return blind_spots.inactive_lines_in_hints(diagnostics)
        params = {"textDocument": {"uri": path.as_uri()}}
        tokens = await self.request("textDocument/semanticTokens/full", params)
        token_types = self._capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
        return blind_spots.inactive_lines_in_tokens(tokens["data"], token_types.index("comment"))

    def _send_document(self, path: Path, text: str) -> None:
        if path not in self._open:
            self._send_opening(path, text)
            # Pyright looks at a file's importers again after a change, but not after an opening.
            if not self.may_be_pyright:
                return
        version = next(self._versions)
        document = {"uri": path.as_uri(), "version": version}
        params = {"textDocument": document, "contentChanges": [{"text": text_for_server(text)}]}
        self.channel.notify("textDocument/didChange", params)
        self._open[path] = _SentDocument(text, version)

    def _send_opening(self, path: Path, text: str) -> None:
        version = next(self._versions)
        document = {
            "uri": path.as_uri(),
            "version": version,
            "languageId": self.language.id_of(path) or "",
            "text": text_for_server(text),
        }
        self.channel.notify("textDocument/didOpen", {"textDocument": document})
        self._open[path] = _SentDocument(text, version)

    async def _fetch_diagnostics(
        self, paths: Sequence[Path], texts: Mapping[Path, str]
    ) -> dict[Path, list[Json]]:
        """Get the diagnostics in the most reliable way that the server offers."""
        fetch = self._way_to_ask()
        if not fetch:
            return await self._wait_for_pushed_diagnostics(paths, texts)
        self.set_open_documents(texts)
        requests = [asyncio.ensure_future(fetch(path)) for path in paths]
        try:
            answers = await asyncio.gather(*requests)
            return dict(zip(paths, answers, strict=True))
        finally:
            for request in requests:
                request.cancel()

    def _way_to_ask(self) -> Callable[[Path], Awaitable[list[Json]]] | None:
        """Return what asks for a file's diagnostics, or None if the server only pushes them."""
        if self._answers_pulls:
            return self._pull_diagnostics
        command_provider = self._capabilities.get("executeCommandProvider") or {}
        if _TSSERVER_COMMAND in command_provider.get("commands", ()):
            return self._ask_tsserver
        return None

    async def _pull_diagnostics(self, path: Path) -> list[Json]:
        params = {"textDocument": {"uri": path.as_uri()}}
        try:
            report = await self.request(_PULL_METHOD, params)
        except RequestRefused as refusal:
            cause = blind_spots.why_refused(str(refusal))
            if not cause:
                raise
            self._gaps[path] = cause
            return []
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
        other_texts = {path: text for path, text in texts.items() if path not in paths}
        self.set_open_documents(other_texts)
        self._pushed = {}
        if self._name == "clangd":
            headers = await asyncio.to_thread(headers_unlike_the_disk, paths, texts)
            await self._open_headers({path: texts[path] for path in headers}, other_texts)
        self.set_open_documents(texts)

        # A server may register its requests for diagnostics only after it has started.
        while not self._answers_pulls:
            if self._pushes_versions is False:
                server = self.language.server
                raise ServerUnavailable(f"{server} does not say which text its diagnostics are for")
            if not all(map(self._has_current_push, paths)):
                await self._wait_for_push()
            elif await self._has_settled():
                return {path: self._pushed[path].diagnostics for path in paths}
        return await self._fetch_diagnostics(paths, texts)

    async def _open_headers(
        self, headers: Mapping[Path, str], other_texts: Mapping[Path, str]
    ) -> None:
        """Open headers so that each is checked with the new texts of all the others."""
        texts = {**other_texts, **headers}
        self.set_open_documents(texts)
        if len(headers) < 2:
            return
        # One header may include another that was opened after it, so each is opened once more.
        for header in headers:
            self.set_open_documents({path: text for path, text in texts.items() if path != header})
            self.set_open_documents(texts)
            while not self._has_current_push(header):
                await self._wait_for_push()

    def _has_current_push(self, path: Path) -> bool:
        return path in self._pushed and self._pushed[path].version == self._open[path].version

    async def _has_settled(self) -> bool:
        """Wait a little, and tell whether the server has nothing to add to what it has pushed."""
        if self._name in _SERVERS_THAT_PUSH_ONCE:
            return True
        try:
            await asyncio.wait_for(self._wait_for_push(), _SETTLE_SECONDS)
        except TimeoutError:
            return not self.is_loading
        return False

    async def _wait_for_push(self) -> None:
        await self.channel.wait_unless_ended(self._next_push)

    def _handle_message(self, method: str, params: Any) -> Any:
        match method:
            case "workspace/configuration":
                return [self._setting(item.get("section")) for item in params["items"]]
            case "client/unregisterCapability" | "window/workDoneProgress/create":
                return None
            case "workspace/diagnostic/refresh":
                return None  # Creor keeps no diagnostics, so it has none to refresh.
            case "client/registerCapability":
                if any(each["method"] == _PULL_METHOD for each in params["registrations"]):
                    self._answers_pulls = True
            case "$/progress":
                self._on_progress(params)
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

    def _on_progress(self, params: Json) -> None:
        kind = params["value"].get("kind")
        if kind == "begin":
            self._work_in_progress[params["token"]] = time.monotonic()
        elif kind == "end":
            self._work_in_progress.pop(params["token"], None)

    def _set_ready(self, is_ready: bool) -> None:
        if self._is_ready and not is_ready:
            self._unready_since = time.monotonic()
        self._is_ready = is_ready

    def _on_status(self, params: Json) -> None:
        if params.get("health") == "error":
            self._set_ready(True)
            self._load_failure = f"{self.language.server} says: {params.get('message')}"[:200]
        else:
            self._set_ready(params["quiescent"])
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
