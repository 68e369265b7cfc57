"""Edits in memory, on top of the workspace. Nothing here touches a file."""

from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content, FileChange
from creor.workspace.files.disk import MAX_EDIT_BYTES
from creor.workspace.files.workspace import Workspace


class PendingEdits:
    """Each call edits a layer of its own, on top of those that the reply's earlier calls made."""

    def __init__(self, workspace: Workspace, below: "PendingEdits | None" = None) -> None:
        self.workspace = workspace
        self._below = below
        self._original: dict[Path, Content | None] = {}
        self._edited: dict[Path, Content | None] = {}
        self._moves: dict[Path, Path] = {}  # by destination

    def get(self, path: Path) -> Content | None:
        if path in self._edited:
            return self._edited[path]
        if path not in self._original:
            below = self._below
            self._original[path] = below.get(path) if below else self.workspace.read(path)
        return self._original[path]

    def text(self, path: Path) -> str:
        content = self._existing(path)
        if content.text is None:
            raise CreorError(f"{self.workspace.display(path)} is not a text file.")
        return content.text

    def texts(self) -> dict[Path, str]:
        """Return the text of each file that is edited so far. A deleted file's is empty."""
        texts = self._below.texts() if self._below else {}
        for path, content in self._edited.items():
            texts[path] = (content.text or "") if content else ""
        return texts

    def is_edited(self, path: Path) -> bool:
        return path in self._edited or bool(self._below and self._below.is_edited(path))

    def write(self, path: Path, text: str) -> None:
        if self.get(path):
            self.text(path)  # This raises if the file is not text.
        if "\0" in text:
            raise CreorError("The text holds a NUL character, which would make the file binary.")
        try:
            self.put(path, (self.get(path) or Content()).with_text(text))
        except CreorError as error:
            raise CreorError(f"{self.workspace.display(path)}: {error}") from error

    def put(self, path: Path, content: Content) -> None:
        if len(content.data) > MAX_EDIT_BYTES:
            raise CreorError(f"The result would be over {MAX_EDIT_BYTES >> 20} MiB, the limit.")
        self.get(path)
        self._edited[path] = content

    def delete(self, path: Path) -> None:
        self._existing(path)
        if path in self.workspace.buffers.unsaved():
            name = self.workspace.display(path)
            raise CreorError(f"{name} has unsaved changes. Ask the user to save or close it.")
        self._edited[path] = None

    def move(self, source: Path, destination: Path) -> None:
        content = self._existing(source)
        if self.get(destination):
            name = self.workspace.display(destination)
            raise CreorError(f"{name} exists, and a move never overwrites a file.")
        self.delete(source)
        self.put(destination, content)
        self._moves[destination] = self._moves.pop(source, source)

    def commit(self) -> None:
        """Pass the edits to the layer below. A call that fails halfway never gets this far."""
        assert self._below
        self._below._edited |= self._edited
        for destination, source in self._moves.items():
            self._below._moves[destination] = self._below._moves.pop(source, source)

    def changes(self) -> ChangeSet:
        moves = {
            destination: source
            for destination, source in self._moves.items()
            if self._original[source] and not self._edited[source]
            if self._edited[destination] and not self._original[destination]
        }
        changes = [
            FileChange(path, self._original[moves.get(path, path)], after, moves.get(path))
            for path, after in self._edited.items()
            if path not in moves.values()
        ]
        return [change for change in changes if change.alters]

    def _existing(self, path: Path) -> Content:
        content = self.get(path)
        if content is None:
            raise self.workspace.missing(path)
        if content.kind == "folder":
            raise CreorError(f"{self.workspace.display(path)} is a folder.")
        return content
