"""The entry points to code intelligence: one for the project, and one for a session."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from creor.config.home import Home
from creor.gate.verdicts import Gate
from creor.intel.importers import ImporterIndex
from creor.intel.interpreter import with_chosen_interpreter
from creor.intel.languages import Language, languages
from creor.intel.rpc import ServerUnavailable
from creor.intel.search.index import CodeIndex
from creor.intel.server import LanguageServerClient
from creor.intel.servers import LanguageServerPool, SandboxLaunch, command_for, no_server_for
from creor.protocol.base import CreorError
from creor.protocol.host import EditorIntel
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.inventory import Inventory
from creor.workspace.index.search_cache import SearchCache
from creor.workspace.index.tree_index import TreeIndex

MAX_TEXT_CHARS = 1_000_000  # A longer text is not shown to a language server.
_logger = logging.getLogger(__name__)


class CodeIntelligence:
    """Owns a project's language servers and indexes. None of them starts before it is needed."""

    def __init__(
        self,
        workspace: Workspace,
        home: Home,
        confine: SandboxLaunch,
        editor: EditorIntel | None,
        tree_index: TreeIndex,
        search_cache: SearchCache | None = None,
    ) -> None:
        self.workspace = workspace
        self.editor = editor
        self._home = home
        self.inventory = Inventory(workspace.root, home.state, tree_index)
        self.servers = LanguageServerPool(workspace.root, self.inventory, confine)
        self.index = CodeIndex(workspace, self.inventory, home)
        self.search_cache = search_cache or SearchCache(workspace.root, self.inventory, home)
        self._importer_indexes: dict[tuple[str, ...], ImporterIndex] = {}
        self._warm_ups: dict[tuple[str, Path], asyncio.Task[None]] = {}

    def warm_up_once(
        self, language: Language, folder: Path, work: Callable[[], Coroutine[None, None, None]]
    ) -> None:
        """Run `work` in the background, unless this server has been warmed up before."""
        key = (language.server, folder)
        if key not in self._warm_ups:
            self._warm_ups[key] = asyncio.create_task(work())

    def importer_index(self, language: Language) -> ImporterIndex:
        suffixes = tuple(language.ids)
        root = self.workspace.root
        cache = self._home.place_of("index", root) / f"imports-2{'-'.join(suffixes[:2])}.json"
        empty_index = ImporterIndex(root, self.inventory, suffixes, cache)
        # Worker threads call this, and `setdefault` gives all of them the same index.
        return self._importer_indexes.setdefault(suffixes, empty_index)

    async def close(self) -> None:
        self.index.stop()
        for task in self._warm_ups.values():
            task.cancel()
        if self._warm_ups:
            await asyncio.wait(self._warm_ups.values())
        await self.servers.close()
        await asyncio.to_thread(self.inventory.close)
        await asyncio.to_thread(self.search_cache.close)
        await asyncio.to_thread(self.index.close)


@dataclass(frozen=True)
class Intel:
    """One session's view of the code intelligence, limited to what its rules allow reading."""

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
        for language in self.languages:
            if language.id_of(path):
                return language
        return None

    @asynccontextmanager
    async def use_server(
        self, language: Language, folder: Path, changed: Iterable[str] = ()
    ) -> AsyncIterator[LanguageServerClient]:
        if editor := self.intelligence.editor:
            root = self.workspace.root
            language = await with_chosen_interpreter(language, editor, folder=folder, root=root)
        servers = self.intelligence.servers
        async with servers.use(language, folder, gate=self.gate, changed=changed) as server:
            yield server

    @asynccontextmanager
    async def server_for(
        self, path: Path, overrides: Mapping[Path, str]
    ) -> AsyncIterator[tuple[LanguageServerClient, dict[Path, str]]]:
        """Yield a file's server, and the texts to show it.

        Those are the editor's unsaved texts and the caller's `overrides`, which take precedence.
        """
        language = self.language_of(path)
        if not language:
            raise no_server_for(path)
        texts = await asyncio.to_thread(self.unsaved, language)
        texts |= {other: text for other, text in overrides.items() if language.id_of(other)}
        folder = language.folder_for(path, self.workspace.root)
        async with self.use_server(language, folder) as server:
            yield server, texts

    async def start_server_for(self, path: Path) -> None:
        """Have a file's server load its project in the background, to be ready for an edit."""
        language = self.language_of(path)
        if not (language and path.is_relative_to(self.workspace.root)):
            return

        def usable_folder() -> Path | None:
            folder = language.folder_for(path, self.workspace.root)
            try:
                command_for(language, folder, self.gate)
            except ServerUnavailable:
                return None
            return folder if self.may_read(path) else None

        if folder := await asyncio.to_thread(usable_folder):
            self.intelligence.warm_up_once(language, folder, lambda: self._load_project_of(path))

    async def _load_project_of(self, path: Path) -> None:
        try:
            text = await asyncio.to_thread(self.text, path)
            if text is None:
                return
            async with self.server_for(path, {path: text}) as (server, texts):
                server.set_open_documents(texts)
                await server.load_project_of(path)
            await asyncio.to_thread(self.intelligence.importer_index(server.language).load)
        except ServerUnavailable as error:
            # The first check meets the same cause, and tells the user and the model.
            _logger.info("A language server could not be started early: %s", error)
        except Exception:
            _logger.exception("Starting a language server early failed")

    def text(self, path: Path) -> str | None:
        """Read a file, or return None if it is not text or too long for a server. This blocks."""
        with suppress(CreorError, OSError):
            content = self.workspace.read(path)
            if content and len(content.text or "") <= MAX_TEXT_CHARS:
                return content.text
        return None

    def unsaved(self, language: Language) -> dict[Path, str]:
        """Return the editor's unsaved texts that a language's server may see. This blocks."""
        texts = {}
        for path, text in self.workspace.buffers.unsaved().items():
            suits_server = language.id_of(path) and len(text) <= MAX_TEXT_CHARS
            if suits_server and self.may_read(path):
                texts[path] = text
        return texts
