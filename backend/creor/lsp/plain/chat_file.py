"""A chat in a Markdown buffer. Replies stream in above the last heading, and you type below it."""

import asyncio
import re
from pathlib import Path

from creor.lsp.client.documents import Documents
from creor.lsp.rpc.connection import Connection
from creor.protocol import events
from creor.protocol.base import CreorError

_YOU, _CREOR = "## You:", "## Creor:"
_LAST_HEADING = re.compile(rf".*^({_YOU}|{_CREOR})", re.DOTALL | re.MULTILINE)
_TRIES = 3  # an editor skips an edit that the user's typing has overtaken
BLANK = f"Type below the last heading, then choose the code action “Creor: Send”.\n\n{_YOU}\n\n"


class ChatFile:
    def __init__(self, connection: Connection, documents: Documents, path: Path) -> None:
        self._connection, self._documents, self._path = connection, documents, path
        self._unwritten = ""
        self._last = "\n\n"  # the end of what is written
        self._writing: asyncio.Future[None] | None = None
        self._lock = asyncio.Lock()
        self._started: dict[str, str] = {}

    @property
    def is_open(self) -> bool:
        return self._path in self._documents.buffers.open

    async def take_message(self) -> str:
        """What the user has typed. It stays where it is, and the reply goes below it."""
        async with self._lock:
            text = self._text()
            heading = _LAST_HEADING.match(text)
            typed = text[heading.end() :].strip() if heading and heading[1] == _YOU else ""
            if typed or not heading or heading[1] != _YOU:
                more = f"{_CREOR}\n\n\n" * bool(typed) + f"{_YOU}\n\n"
                if not await self._replace(text, f"{text.rstrip()}\n\n{more}"):
                    raise CreorError("The chat changed meanwhile. Send it again.")
                self._last = "\n\n"
        if not typed:
            raise CreorError(f"Type your message below the last “{_YOU}”.")
        return typed.replace("\r\n", "\n")

    def show(self, event: events.Event) -> None:
        match event:
            case events.TextDelta():
                self._write(event.text)
            case events.ToolStart():
                self._started[event.call_id] = f"{event.title} {event.target}"
            case events.ToolEnd():
                self._step(f"{self._started.pop(event.call_id, '')} · {event.summary}")
            case events.Diagnostics():
                self._step(f"Diagnostics {event.target} · {event.check.summary}")
            case events.Retry():
                self.say(f"{event.cause} Trying again.")

    def say(self, text: str) -> None:
        self._write(self._gap() + text + "\n\n")

    async def save(self) -> None:
        """Else the editor would ask about it at every exit."""
        if self._writing:
            await self._writing
        if self._documents.can_save and self.is_open:
            await self._documents.save(self._path)

    def _step(self, text: str) -> None:
        self._write(f"{self._gap()}> {' '.join(text.split())[:200]}\n\n")

    def _gap(self) -> str:
        return "\n" * (2 - len(self._last) + len(self._last.rstrip("\n")))

    def _write(self, text: str) -> None:
        self._unwritten += text
        self._last = (self._last + text)[-2:]
        if not self._writing or self._writing.done():
            self._writing = self._connection.spawn(self._flush())

    async def _flush(self) -> None:
        while self._unwritten:
            async with self._lock:
                new, self._unwritten = self._unwritten, ""
                for _ in range(_TRIES):
                    if self.is_open and await self._replace(old := self._text(), _with(old, new)):
                        break
                else:
                    self._connection.say(new.strip())

    def _text(self) -> str:
        if not self.is_open:
            raise CreorError("The chat file is not open.")
        return self._documents.buffers.open[self._path].text

    async def _replace(self, old: str, new: str) -> bool:
        if "\r\n" in old:
            new = new.replace("\r\n", "\n").replace("\n", "\r\n")
        return await self._documents.edit({self._path: (old, new)}, _has_arrived)


def _has_arrived(old: str, new: str, current: str) -> bool:
    """The user may be typing meanwhile, and editors differ on a file's last line break."""
    wanted, found = (_LAST_HEADING.match(text) for text in (new, current))
    return bool(wanted and found and wanted[0] == found[0])


def _with(text: str, new: str) -> str:
    """The reply so far ends one line break before the user's heading."""
    text = text.replace("\r\n", "\n")
    heading = _LAST_HEADING.match(text)
    if not heading or heading[1] != _YOU:
        return f"{text}{new}\n{_YOU}\n\n"
    above = text[: heading.start(1)].removesuffix("\n")
    return f"{above}{new}\n{text[heading.start(1) :]}"
