"""A project's knowledge of its code, and one session's view of it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.intel.languages import Language, languages
from creor.intel.search.index import CodeIndex
from creor.intel.server import LanguageServer
from creor.intel.servers import Confine, LanguageServers, no_server_for
from creor.intel.users import Users
from creor.protocol.base import CreorError
from creor.protocol.host import EditorIntel
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.inventory import Inventory

MAX_TEXT_CHARS = 1_000_000


class CodeIntelligence:
    """Nothing starts before it is needed."""

    def __init__(
        self, workspace: Workspace, home: Home, confine: Confine, editor: EditorIntel | None
    ) -> None:
        self.workspace, self.editor = workspace, editor
        self.inventory = Inventory(workspace.root, skip=home.state)
        self.servers = LanguageServers(workspace.root, self.inventory, confine)
        self.index = CodeIndex(workspace, self.inventory, home)
        self.users: dict[tuple[str, ...], Users] = {}

    async def close(self) -> None:
        self.index.stop()
        await self.servers.close()
        await asyncio.to_thread(self.inventory.close)
        await asyncio.to_thread(self.index.close)


@dataclass(frozen=True)
class Intel:
    """It shows only what the session's rules allow reading."""

    intelligence: CodeIntelligence
    gate: Gate

    @property
    def workspace(self) -> Workspace:
        return self.intelligence.workspace

    @cached_property
    def languages(self) -> list[Language]:
        return languages(self.gate.config)

    @cached_property
    def may_read(self) -> Callable[[Path], bool]:
        return lru_cache(maxsize=4096)(self.gate.may_read)

    def language_of(self, path: Path) -> Language | None:
        return next((each for each in self.languages if each.id_of(path)), None)

    def server(
        self, language: Language, folder: Path, changed: Iterable[str] = ()
    ) -> AbstractAsyncContextManager[LanguageServer]:
        return self.intelligence.servers.use(language, folder, self.gate, changed)

    @asynccontextmanager
    async def server_for(
        self, path: Path, own: Mapping[Path, str]
    ) -> AsyncIterator[tuple[LanguageServer, dict[Path, str]]]:
        """A file's server, and the texts to show it: the unsaved ones, under the caller's `own`."""
        if not (language := self.language_of(path)):
            raise no_server_for(path)
        texts = await asyncio.to_thread(self.unsaved, language)
        texts |= {other: text for other, text in own.items() if language.id_of(other)}
        async with self.server(language, language.folder_for(path, self.workspace.root)) as server:
            yield server, texts

    def users(self, language: Language) -> Users:
        fresh = Users(self.workspace.root, self.intelligence.inventory, language.ids)
        return self.intelligence.users.setdefault(tuple(language.ids), fresh)

    def text(self, path: Path) -> str | None:
        """None for what is not text, or too long for a server. It blocks."""
        with suppress(CreorError, OSError):
            content = self.workspace.read(path)
            if content and len(content.text or "") <= MAX_TEXT_CHARS:
                return content.text
        return None

    def unsaved(self, language: Language) -> dict[Path, str]:
        """It blocks."""
        return {
            path: text
            for path, text in self.workspace.buffers.unsaved().items()
            if language.id_of(path) and len(text) <= MAX_TEXT_CHARS and self.may_read(path)
        }
