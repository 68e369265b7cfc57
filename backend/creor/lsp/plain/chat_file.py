"""A chat in a Markdown buffer. Replies stream in above the last heading, and you type below it."""

import asyncio
import re
from pathlib import Path

from creor.lsp.client.documents import Documents
from creor.lsp.rpc.connection import Connection
from creor.protocol import events
from creor.protocol.base import CreorError

_USER_HEADING = "## You:"
_CREOR_HEADING = "## Creor:"
_UP_TO_LAST_HEADING = re.compile(
    rf".*^({_USER_HEADING}|{_CREOR_HEADING})", re.DOTALL | re.MULTILINE
)
_EDIT_ATTEMPTS = 3  # An editor skips an edit that the user's typing has overtaken.
_MAX_STEP_CHARS = 200
_INSTRUCTIONS = "Type below the last heading, then choose the code action “Creor: Send”."
EMPTY_CHAT = f"{_INSTRUCTIONS}\n\n{_USER_HEADING}\n\n"


class ChatFile:
    def __init__(self, connection: Connection, documents: Documents, path: Path) -> None:
        self._connection = connection
        self._documents = documents
        self._path = path
        self._unwritten = ""
        self._last_two_chars = "\n\n"  # The reply so far ends with these.
        self._flushing: asyncio.Future[None] | None = None
        self._edit_lock = asyncio.Lock()
        self._call_titles: dict[str, str] = {}  # The keys are the IDs of running tool calls.

    @property
    def is_open(self) -> bool:
        return self._path in self._documents.buffers.open

    async def take_message(self) -> str:
        """Return what the user has typed. It stays where it is, and the reply goes below it."""
        async with self._edit_lock:
            text = self._text()
            heading = _final_user_heading(text)
            typed = text[heading.end() :].strip() if heading else ""
            if typed:
                await self._append(text, f"{_CREOR_HEADING}\n\n\n{_USER_HEADING}\n\n")
            elif not heading:
                await self._append(text, f"{_USER_HEADING}\n\n")
        if not typed:
            raise CreorError(f"Type your message below the last “{_USER_HEADING}”.")
        return typed.replace("\r\n", "\n")

    def show(self, event: events.Event) -> None:
        match event:
            case events.TextDelta():
                self._write(event.text)
            case events.ToolStart():
                self._call_titles[event.call_id] = f"{event.title} {event.target}"
            case events.ToolEnd():
                title = self._call_titles.pop(event.call_id, "")
                self._write_step(f"{title} · {event.summary}")
            case events.Diagnostics():
                self._write_step(f"Diagnostics {event.target} · {event.check.summary}")
            case events.Retry():
                self.write_paragraph(f"{event.cause} Trying again.")

    def write_paragraph(self, text: str) -> None:
        trailing_newlines = len(self._last_two_chars) - len(self._last_two_chars.rstrip("\n"))
        gap = "\n" * (2 - trailing_newlines)
        self._write(f"{gap}{text}\n\n")

    async def save(self) -> None:
        """Save the chat, so that the editor does not ask about it at every exit."""
        if self._flushing:
            await self._flushing
        if self._documents.can_save and self.is_open:
            await self._documents.save(self._path)

    async def _append(self, text: str, headings: str) -> None:
        if not await self._replace(text, f"{text.rstrip()}\n\n{headings}"):
            raise CreorError("The chat changed meanwhile. Send it again.")
        self._last_two_chars = "\n\n"

    def _write_step(self, text: str) -> None:
        one_line = " ".join(text.split())
        self.write_paragraph(f"> {one_line[:_MAX_STEP_CHARS]}")

    def _write(self, text: str) -> None:
        self._unwritten += text
        self._last_two_chars = (self._last_two_chars + text)[-2:]
        if not self._flushing or self._flushing.done():
            self._flushing = self._connection.spawn(self._flush())

    async def _flush(self) -> None:
        while self._unwritten:
            async with self._edit_lock:
                addition = self._unwritten
                self._unwritten = ""
                if not await self._add_to_reply(addition):
                    self._connection.show_message(addition.strip())

    async def _add_to_reply(self, addition: str) -> bool:
        for _ in range(_EDIT_ATTEMPTS):
            if not self.is_open:
                return False
            text = self._text()
            if await self._replace(text, _with_longer_reply(text, addition)):
                return True
        return False

    def _text(self) -> str:
        if not self.is_open:
            raise CreorError("The chat file is not open. Open it, and send the message again.")
        return self._documents.buffers.open[self._path].text

    async def _replace(self, old: str, new: str) -> bool:
        if "\r\n" in old:
            new = new.replace("\r\n", "\n").replace("\n", "\r\n")
        return await self._documents.edit({self._path: (old, new)}, _has_arrived)


def _final_user_heading(text: str) -> re.Match[str] | None:
    """Match the text up to its last heading, if that heading is the user's."""
    heading = _UP_TO_LAST_HEADING.match(text)
    if heading and heading[1] == _USER_HEADING:
        return heading
    return None


def _has_arrived(old: str, new: str, current: str) -> bool:
    """Compare only up to the last heading.

    The user may be typing below it, and editors differ on a file's last line break.
    """
    wanted = _UP_TO_LAST_HEADING.match(new)
    found = _UP_TO_LAST_HEADING.match(current)
    if not wanted or not found:
        return False
    return wanted[0] == found[0]


def _with_longer_reply(text: str, addition: str) -> str:
    """Add to the reply so far, which ends one line break before the user's heading."""
    text = text.replace("\r\n", "\n")
    heading = _final_user_heading(text)
    if not heading:
        return f"{text}{addition}\n{_USER_HEADING}\n\n"
    above = text[: heading.start(1)].removesuffix("\n")
    return f"{above}{addition}\n{text[heading.start(1) :]}"
