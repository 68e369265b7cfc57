"""The editor's workspace folders, and which of them a request is about."""

import asyncio
from collections.abc import Callable, Iterator
from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.client.window import Window
from creor.lsp.handlers.folder import Folder
from creor.protocol.base import CreorError, Model, describe_error
from creor.workspace.files.positions import path_of


class Folders:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._by_root: dict[Path, Folder] = {}
        self._closing: list[asyncio.Future[None]] = []
        self._why_none = "Open a folder for Creor to work in."
        self.latest: Folder | None = None  # of the last chat

    def __iter__(self) -> Iterator[Folder]:
        return iter(list(self._by_root.values()))

    def add(self, uri: str) -> Folder | None:
        if not (root := path_of(uri)) or root in self._by_root:
            return None
        try:
            self._by_root[root] = Folder(self._window, root, uri)
        except (CreorError, OSError) as error:
            self._why_none = f"Creor cannot work in {root}. {describe_error(error)}"
            self._window.connection.say(self._why_none, lsp.MessageType.Error)
        self._window.has_several_folders = len(self._by_root) > 1
        return self._by_root.get(root)

    def remove(self, uri: str) -> None:
        """Its turns stop. Its chats and its undo journal stay stored."""
        if (root := path_of(uri)) and (folder := self._by_root.pop(root, None)):
            self._closing.append(self._window.connection.spawn(folder.close()))
            self.latest = None if self.latest is folder else self.latest
        self._window.has_several_folders = len(self._by_root) > 1

    async def close(self) -> None:
        self._closing += [self._window.connection.spawn(folder.close()) for folder in self]
        self._by_root.clear()
        await asyncio.gather(*self._closing)

    def holding(self, uri: str | None) -> Folder | None:
        """The innermost one around a file, or that of a chat file."""
        if not (path := path_of(uri or "")):
            return None
        around = (self._by_root.get(each) for each in (path, *path.parents))
        return self._first(lambda f: f.plain.session_of(path)) or next(filter(None, around), None)

    def about(self, params: Model) -> Folder:
        """The owner of the session, approval, turn, folder or file that `params` names."""
        named = vars(params)
        if not self._by_root:
            raise CreorError(self._why_none)
        usual = self.latest or next(iter(self))
        if session_id := named.get("session_id"):
            return self._owner(lambda folder: folder.has_session(session_id)) or usual
        if approval_id := named.get("approval_id"):
            return self._owner(lambda folder: approval_id in folder.approvals.waiting) or usual
        if turn_id := named.get("turn"):
            return self._owner(lambda folder: folder.has_turn(turn_id)) or usual
        if uri := named.get("folder"):
            if folder := self.holding(uri):
                return folder
            raise CreorError(f"{uri} is in no folder of the workspace.")
        return self.holding(named.get("uri")) or usual

    def _owner(self, owns: Callable[[Folder], object]) -> Folder | None:
        return self._first(owns) if self._window.has_several_folders else None

    def _first(self, fits: Callable[[Folder], object]) -> Folder | None:
        return next(filter(fits, self), None)
