"""One running language server. Each question names the texts that it is about."""

import asyncio
import itertools
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from creor.intel.languages import Language
from creor.intel.rpc import Channel, RequestRefused, Unavailable
from creor.sandbox.spawning import Launch
from creor.workspace.files.positions import Units, path_of
from creor.workspace.index.inventory import Change

Json = dict[str, Any]

_CHANGE_KINDS = {"created": 1, "changed": 2, "deleted": 3}
_ASK_AGAIN = (-32801, -32802)  # ContentModified, ServerCancelled
_SETTLE_SECONDS = 0.05  # a server may push one version in several parts
_TSSERVER = "typescript.tsserverRequest"
_CAPABILITIES = {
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


class LanguageServer:
    """Its caller asks one thing at a time."""

    def __init__(self, language: Language, folder: Path) -> None:
        self.language, self._folder = language, folder
        self.units = Units()
        self._channel: Channel | None = None
        self._capabilities: Json = {}
        self._open: dict[Path, tuple[str, int]] = {}
        self._versions = itertools.count(1)
        self._pushed: dict[Path, tuple[int, list[Json]]] = {}
        self._looked_at: set[Path] = set()
        self._pushes_versions: bool | None = None
        self._not_ready: str | None = None
        self._news: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def passes_over(self) -> str:
        return f"the settings of {self.language.server} exclude it"

    @property
    def channel(self) -> Channel:
        assert self._channel
        return self._channel

    async def start(self, launch: Launch, *, shares_process_ids: bool) -> None:
        self._channel = await Channel.start(self.language.server, launch, self._handle)
        folder = {"uri": self._folder.as_uri(), "name": self._folder.name}
        params = {
            "processId": os.getpid() if shares_process_ids else None,
            "clientInfo": {"name": "creor"},
            "rootUri": folder["uri"],
            "workspaceFolders": [folder],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.language.initialization,
        }
        try:
            answer = await self.channel.request("initialize", params)
        except Unavailable:
            mended = launch.mend and launch.mend(self.channel.stderr.decode(errors="replace"))
            if not mended:
                raise
            await self.start(mended, shares_process_ids=shares_process_ids)
            return
        self._capabilities = answer["capabilities"]
        self.units = Units(self._capabilities.get("positionEncoding") or "utf-16")
        if (answer.get("serverInfo") or {}).get("name") == "rust-analyzer":
            self._not_ready = ""  # until it has loaded the project, every file looks clean
        self.channel.notify("initialized", {})

    async def stop(self) -> None:
        if self._channel:
            self._channel.kill()
            await asyncio.wait([self._channel.ended])

    def files_changed(self, changes: Mapping[Path, Change]) -> None:
        events = [{"uri": p.as_uri(), "type": _CHANGE_KINDS[kind]} for p, kind in changes.items()]
        if any(path.suffix == ".toml" for path in changes):  # it may exclude other files now
            self._looked_at.clear()
        if events:
            self.channel.notify("workspace/didChangeWatchedFiles", {"changes": events})

    def show(self, texts: Mapping[Path, str]) -> None:
        """Makes these the open documents. For all other files the server has the disk."""
        for path in self._open.keys() - texts.keys():
            self._close(path)
        for path, text in texts.items():
            if path in self._open and self._open[path][0] == text:
                continue
            document = {"uri": path.as_uri(), "version": (version := next(self._versions))}
            if path in self._open:
                change = {"textDocument": document, "contentChanges": [{"text": as_sent(text)}]}
                self.channel.notify("textDocument/didChange", change)
            else:
                document |= {"languageId": self.language.id_of(path) or "", "text": as_sent(text)}
                self.channel.notify("textDocument/didOpen", {"textDocument": document})
            self._open[path] = text, version

    async def request(self, method: str, params: object) -> Any:
        while self._not_ready == "":
            await self._wait_for_news()
        if self._not_ready:
            raise Unavailable(self._not_ready)
        while True:
            try:
                return await self.channel.request(method, params)
            except RequestRefused as refusal:
                if refusal.code not in _ASK_AGAIN:
                    raise
            await asyncio.sleep(_SETTLE_SECONDS)

    async def diagnose(
        self, paths: Sequence[Path], texts: Mapping[Path, str]
    ) -> dict[Path, list[Json]]:
        """`texts` holds each of `paths`. A file that the server passes over is left out."""
        found = await self._diagnose(paths, texts)
        if not self.language.sure_error:
            return found
        self._looked_at.update(path for path in paths if found[path])
        if doubted := [path for path in paths if path not in self._looked_at]:
            broken = {path: self.language.sure_error + texts[path] for path in doubted}
            tried = await self._diagnose(doubted, {**texts, **broken})
            self._looked_at.update(path for path in doubted if tried[path])
        return {path: each for path, each in found.items() if path in self._looked_at}

    async def _diagnose(
        self, paths: Sequence[Path], texts: Mapping[Path, str]
    ) -> dict[Path, list[Json]]:
        commands = (self._capabilities.get("executeCommandProvider") or {}).get("commands", ())
        if self._capabilities.get("diagnosticProvider") is not None:
            ask = self._pull
        elif _TSSERVER in commands:
            ask = self._ask_tsserver
        else:
            return await self._await_pushes(paths, texts)
        self.show(texts)
        asked = [asyncio.ensure_future(ask(path)) for path in paths]
        try:
            return dict(zip(paths, await asyncio.gather(*asked), strict=True))
        finally:
            for each in asked:
                each.cancel()

    async def _pull(self, path: Path) -> list[Json]:
        params = {"textDocument": {"uri": path.as_uri()}}
        return list((await self.request("textDocument/diagnostic", params))["items"] or ())

    async def _ask_tsserver(self, path: Path) -> list[Json]:
        """typescript-language-server pushes without versions, but passes a question on."""
        found = []
        for kind in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            params = {"command": _TSSERVER, "arguments": [kind, {"file": path.as_uri()}]}
            found += (await self.request("workspace/executeCommand", params))["body"]
        return [
            {
                "range": {"start": {"line": start["line"] - 1, "character": start["offset"] - 1}},
                "severity": {"error": 1, "warning": 2}.get(each["category"], 4),
                "message": each["text"],
            }
            for each in found
            if (start := each["start"])
        ]

    async def _await_pushes(
        self, paths: Sequence[Path], texts: Mapping[Path, str]
    ) -> dict[Path, list[Json]]:
        """A file that is opened anew gets a push, even if only what it imports has changed."""
        others = {path: text for path, text in texts.items() if path not in paths}
        self.show(others)
        self.show(texts)
        self._pushed = {}

        def is_current(path: Path) -> bool:
            return path in self._pushed and self._pushed[path][0] == self._open[path][1]

        while not all(map(is_current, paths)):
            if self._pushes_versions is False:
                server = self.language.server
                raise Unavailable(f"{server} does not say which text its diagnostics are for")
            await self._wait_for_news()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wait_for_news(), _SETTLE_SECONDS)
        return {path: self._pushed[path][1] for path in paths}

    def _close(self, path: Path) -> None:
        del self._open[path]
        self.channel.notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})

    async def _wait_for_news(self) -> None:
        await self.channel.unless_ended(self._news)

    def _handle(self, method: str, params: Any) -> Any:
        match method:
            case "workspace/configuration":
                return [self._setting(item.get("section")) for item in params["items"]]
            case "client/registerCapability" | "client/unregisterCapability":
                return None
            case "textDocument/publishDiagnostics":
                self._take_push(path_of(params["uri"]), params.get("version"), params)
            case "experimental/serverStatus":
                has_failed = params.get("health") == "error"
                cause = f"{self.language.server} says: {params.get('message')}"[:200]
                self._not_ready = cause if has_failed else None if params["quiescent"] else ""
            case _:  # workspace/applyEdit among them: a server changes nothing
                raise LookupError(method)
        self._news.set_result(None)
        self._news = asyncio.get_running_loop().create_future()
        return None

    def _take_push(self, path: Path | None, version: int | None, params: Json) -> None:
        if path is None or path not in self._open:
            return
        if version is None:
            # An empty one may only answer a `didClose`.
            if self._pushes_versions is None and params["diagnostics"]:
                self._pushes_versions = False
            return
        self._pushes_versions = True
        if version == self._open[path][1]:
            self._pushed[path] = version, params["diagnostics"]

    def _setting(self, section: str | None) -> Any:
        value: Any = self.language.settings
        for key in section.split(".") if section else ():
            value = value.get(key) if isinstance(value, dict) else None
        return value


def as_sent(text: str) -> str:
    """In LSP a lone CR ends a line, and for Creor it does not."""
    return "\r\n".join(part.replace("\r", " ") for part in text.split("\r\n"))
