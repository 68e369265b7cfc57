"""The editor's workspace folders, and which of them a request is about."""

import asyncio
from collections.abc import Iterator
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
        self._why_no_folder = "Open a folder for Creor to work in."
        self.last_used: Folder | None = None  # The last chat was in this folder.

    def __iter__(self) -> Iterator[Folder]:
        return iter(list(self._by_root.values()))

    def add(self, uri: str) -> Folder | None:
        """Return the new folder, or None if it is already there or cannot be opened."""
        root = path_of(uri)
        if not root or root in self._by_root:
            return None
        try:
            self._by_root[root] = Folder(self._window, root, uri)
        except (CreorError, OSError) as error:
            self._why_no_folder = f"Creor cannot work in {root}. {describe_error(error)}"
            self._window.connection.show_message(self._why_no_folder, lsp.MessageType.Error)
        self._window.has_several_folders = len(self._by_root) > 1
        return self._by_root.get(root)

    def remove(self, uri: str) -> None:
        """Stop the folder's turns. Its chats and its undo journal stay stored."""
        root = path_of(uri)
        folder = self._by_root.pop(root, None) if root else None
        if folder:
            self._closing.append(self._window.connection.spawn(folder.close()))
            if self.last_used is folder:
                self.last_used = None
        self._window.has_several_folders = len(self._by_root) > 1

    async def close(self) -> None:
        self._closing += [self._window.connection.spawn(folder.close()) for folder in self]
        self._by_root.clear()
        await asyncio.gather(*self._closing)

    async def for_request(self, params: Model) -> Folder:
        """Return the folder that a `creor/*` request is about.

        Unlike a command, a request may name nothing but a turn. Only the undo journals know
        whose that is, and reading them may have to wait.
        """
        fields = vars(params)
        turn_id = None if fields.get("session_id") else fields.get("turn")
        if turn_id and self._window.has_several_folders:
            for folder in self:
                if await folder.has_turn(turn_id):
                    return folder
        return self.for_command(params)

    def for_command(self, params: Model) -> Folder:
        """Return the owner of the session, approval, folder or file that `params` names.

        If nothing has an owner, return the folder of the last chat, or else the first folder.
        """
        if not self._by_root:
            raise CreorError(self._why_no_folder)
        return self._find_owner(params) or self.last_used or next(iter(self))

    def _find_owner(self, params: Model) -> Folder | None:
        fields = vars(params)
        if session_id := fields.get("session_id"):
            return self._owner_of_session(session_id)
        if approval_id := fields.get("approval_id"):
            return self._owner_of_approval(approval_id)
        if folder_uri := fields.get("folder"):
            folder = self._owner_of_file(folder_uri)
            if not folder:
                raise CreorError(f"{folder_uri} is in no folder of the workspace.")
            return folder
        return self._owner_of_file(fields.get("uri") or "")

    def _owner_of_session(self, session_id: str) -> Folder | None:
        if not self._window.has_several_folders:  # This saves a look at the disk.
            return None
        for folder in self:
            if folder.has_session(session_id):
                return folder
        return None

    def _owner_of_approval(self, approval_id: str) -> Folder | None:
        for folder in self:
            if approval_id in folder.approvals.waiting:
                return folder
        return None

    def _owner_of_file(self, uri: str) -> Folder | None:
        """Return the folder of a chat file, or the innermost folder around any other file."""
        path = path_of(uri)
        if not path:
            return None
        for folder in self:
            if folder.plain_chats.session_of(path):
                return folder
        for root in (path, *path.parents):
            if root in self._by_root:
                return self._by_root[root]
        return None
