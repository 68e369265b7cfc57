"""Passes LSP between the editor and a server on another machine, for `creor serve --host`.

In each URI, the editor's folder and the remote folder are swapped for each other.
"""

import json
import threading
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from creor.lsp.plain.chat_file import EMPTY_CHAT
from creor.workspace.files.positions import path_in, path_of

_URI_KEYS = {"uri", "uris", "rootUri", "targetUri", "folder"}
# The values of these keys hold a model's own words, which must not be changed.
_MODEL_TEXT_KEYS = {"event", "events", "approval", "request"}
# Neither machine may take the other's file for its own, so a URI outside the mapped folders
# gets a scheme that both sides ignore.
_UNMAPPED_SCHEME = "elsewhere+"


class Relay:
    """Each direction runs in a thread of its own."""

    def __init__(
        self,
        *,
        server: IO[bytes],
        editor: IO[bytes],
        remote_root: str,
        local_chats: Path,
        remote_chats: str,
    ) -> None:
        self._server = server
        self._editor = editor
        self._server_lock = threading.Lock()
        self._remote_root = PurePosixPath(remote_root)
        self._local_chats = local_chats
        self._folder_pairs = [(local_chats, PurePosixPath(remote_chats))]
        self._editor_spellings: dict[str, str] = {}  # The keys are remote URIs.

    def forward_from_editor(self, stream: IO[bytes]) -> None:
        for message in _read_messages(stream):
            if message.get("method") == "initialize":
                self._map_workspace(message["params"])
            self._send_to_server(_translate_uris(message, self._to_remote))

    def forward_from_server(self, stream: IO[bytes]) -> None:
        for received in _read_messages(stream):
            message = _translate_uris(received, self._to_local)
            shows_document = message.get("method") == "window/showDocument"
            if shows_document and not self._prepare_to_show(message["params"]["uri"]):
                refusal = {"jsonrpc": "2.0", "id": message["id"], "result": {"success": False}}
                self._send_to_server(refusal)
            else:
                _write_message(self._editor, message)

    def _map_workspace(self, params: dict[str, Any]) -> None:
        """Pair the editor's first folder with the remote one, and make it the only folder."""
        root = _local_root(params)
        self._folder_pairs.append((root, self._remote_root))
        params.update(rootUri=root.as_uri(), rootPath=None, workspaceFolders=None, processId=None)

    def _prepare_to_show(self, uri: str) -> bool:
        """Return whether the editor may show the document. A missing chat file is created.

        Any other file that is missing here would open empty, and pass for an unsaved buffer.
        """
        path = path_of(uri)
        if not path:
            return not uri.startswith(_UNMAPPED_SCHEME)
        if path.parent == self._local_chats and not path.exists():
            path.write_text(EMPTY_CHAT, encoding="utf-8", newline="")
        return path.is_file()

    def _to_remote(self, uri: str) -> str:
        path = path_of(uri)
        for local, remote in self._folder_pairs:
            if path and path.is_relative_to(local):
                remote_uri = remote.joinpath(*path.relative_to(local).parts).as_uri()
                self._editor_spellings[remote_uri] = uri
                return remote_uri
        return _UNMAPPED_SCHEME + uri

    def _to_local(self, uri: str) -> str:
        path = path_in(uri, PurePosixPath)
        if not path or ".." in path.parts:
            return _UNMAPPED_SCHEME + uri
        for local, remote in self._folder_pairs:
            if path.is_relative_to(remote):
                local_path = local.joinpath(*path.relative_to(remote).parts)
                return self._editor_spellings.get(uri) or local_path.as_uri()
        return _UNMAPPED_SCHEME + uri

    def _send_to_server(self, message: object) -> None:
        with self._server_lock:
            _write_message(self._server, message)


def _local_root(params: dict[str, Any]) -> Path:
    uris = [folder["uri"] for folder in params.get("workspaceFolders") or []]
    uris.append(params.get("rootUri") or "")
    for uri in uris:
        if path := path_of(uri):
            return path
    return Path.cwd().resolve()


def _translate_uris(value: Any, translate: Callable[[str], str], key: str = "") -> Any:
    """Return a copy of the JSON `value`, found under `key`, with its file URIs translated."""

    def translate_if_file(text: str) -> str:
        return translate(text) if text[:5].lower() == "file:" else text

    if isinstance(value, dict) and key not in _MODEL_TEXT_KEYS:
        return {
            translate_if_file(name): _translate_uris(item, translate, name)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_translate_uris(item, translate, key) for item in value]
    if isinstance(value, str) and key in _URI_KEYS:
        return translate_if_file(value)
    return value


def _read_messages(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    size = 0
    for line in stream:
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length":
            size = int(value)
        elif not line.strip():  # A blank line ends the headers.
            body = stream.read(size)
            if len(body) == size:
                yield json.loads(body)


def _write_message(stream: IO[bytes], message: object) -> None:
    body = json.dumps(message).encode()
    stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    stream.flush()
