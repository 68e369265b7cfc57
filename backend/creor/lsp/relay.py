"""`serve --host`: passes LSP on, with the editor's folder and the far one swapped in each URI."""

import json
import threading
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from creor.lsp.plain.chat_file import BLANK
from creor.workspace.files.positions import path_in, path_of

_URI_KEYS = {"uri", "uris", "rootUri", "targetUri", "folder"}
_KEYS_OF_TEXT = {"event", "events", "approval", "request"}  # a model's own words are in these
# Neither machine may take the other's file for its own, so the rest get a scheme that is ignored.
_ELSEWHERE = "elsewhere+"


class Relay:
    def __init__(
        self, server: IO[bytes], editor: IO[bytes], root: str, chats: tuple[Path, str]
    ) -> None:
        self._server, self._editor, self._writing = server, editor, threading.Lock()
        self._far_root, self._chats = PurePosixPath(root), chats[0]
        self._pairs = [(chats[0], PurePosixPath(chats[1]))]
        self._spellings: dict[str, str] = {}

    def from_editor(self, stream: IO[bytes]) -> None:
        for message in _messages(stream):
            if message.get("method") == "initialize":
                self._begin(message["params"])
            self._to_server(_with_uris(message, self._far))

    def from_server(self, stream: IO[bytes]) -> None:
        for received in _messages(stream):
            message = _with_uris(received, self._near)
            if message.get("method") != "window/showDocument" or self._can_show(message["params"]):
                _write(self._editor, message)
            else:
                answer = {"jsonrpc": "2.0", "id": message["id"], "result": {"success": False}}
                self._to_server(answer)

    def _begin(self, params: dict[str, Any]) -> None:
        uris = [each["uri"] for each in params.get("workspaceFolders") or []]
        roots = map(path_of, [*uris, params.get("rootUri") or ""])
        root = next(filter(None, roots), Path.cwd().resolve())
        self._pairs.append((root, self._far_root))
        params.update(rootUri=root.as_uri(), rootPath=None, workspaceFolders=None, processId=None)

    def _can_show(self, params: dict[str, Any]) -> bool:
        """A file that is missing here would open empty, and pass for an unsaved buffer."""
        if not (path := path_of(params["uri"])):
            return not params["uri"].startswith(_ELSEWHERE)
        if path.parent == self._chats and not path.exists():
            path.write_text(BLANK, encoding="utf-8", newline="")
        return path.is_file()

    def _far(self, uri: str) -> str:
        path = path_of(uri)
        for near, far in self._pairs:
            if path and path.is_relative_to(near):
                found = far.joinpath(*path.relative_to(near).parts).as_uri()
                self._spellings[found] = uri
                return found
        return _ELSEWHERE + uri

    def _near(self, uri: str) -> str:
        path = path_in(uri, PurePosixPath)
        for near, far in self._pairs:
            if path and path.is_relative_to(far) and ".." not in path.parts:
                own = near.joinpath(*path.relative_to(far).parts)
                return self._spellings.get(uri) or own.as_uri()
        return _ELSEWHERE + uri

    def _to_server(self, message: object) -> None:
        with self._writing:
            _write(self._server, message)


def _with_uris(value: Any, swap: Callable[[str], str], key: str = "") -> Any:
    def swapped(text: str) -> str:
        return swap(text) if text[:5].lower() == "file:" else text

    if isinstance(value, dict) and key not in _KEYS_OF_TEXT:
        return {swapped(name): _with_uris(each, swap, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_uris(each, swap, key) for each in value]
    return swapped(value) if isinstance(value, str) and key in _URI_KEYS else value


def _messages(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    size = 0
    for line in stream:
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length":
            size = int(value)
        elif not line.strip() and len(body := stream.read(size)) == size:
            yield json.loads(body)


def _write(stream: IO[bytes], message: object) -> None:
    body = json.dumps(message).encode()
    stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    stream.flush()
