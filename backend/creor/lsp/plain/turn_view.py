"""A turn in an editor with no plugin: its progress, and its reply in a file or a message."""

from lsprotocol import types as lsp

from creor.lsp.client.progress import Progress
from creor.lsp.plain.chat_file import ChatFile
from creor.lsp.rpc.connection import Connection
from creor.protocol import events

_ENDINGS = {
    "cancelled": "Creor stopped.",
    "max_turns": "Creor reached its limit of steps for one turn.",
    "stopped": "Creor stopped.",
}


class PlainView:
    def __init__(self, connection: Connection) -> None:
        self.progress: Progress | None = None  # of the running turn
        self._connection = connection
        self.file: ChatFile | None = None
        self._reply = ""

    def say(self, text: str, level: lsp.MessageType = lsp.MessageType.Info) -> None:
        if self.file and self.file.is_open:
            self.file.say(text)
        else:
            self._connection.say(text, level)

    def show(self, event: events.Event) -> None:
        say, file = self.say, self.file if self.file and self.file.is_open else None
        if file:
            file.show(event)
        match event:
            case events.TurnStart():
                self._reply = ""
                self.progress = Progress(self._connection, "thinking", cancellable=True)
            case events.Message():
                self._reply = "" if file else event.text  # it has streamed into that
            case events.ToolStart() if self.progress:
                self.progress.report(f"{event.title} {event.target}".partition("\n")[0][:100])
            case events.Diagnostics() if self.progress:
                self.progress.report(f"Diagnostics {event.target} · {event.check.summary}"[:100])
            case events.Retry() if self.progress:
                self.progress.report(f"{event.cause} Trying again.")
            case events.Activity() if self.progress:
                self.progress.report(event.text)
            case events.Nested(event=events.ToolStart() | events.Notice() | events.Nested()):
                self.show(event.event)
            case events.Compacted():
                self._reply = self._reply or "The conversation is compacted."
            case events.Notice():
                say(event.text, lsp.MessageType.Warning)
            case events.TurnEnd():
                if self.progress:
                    self.progress.end()
                self.progress = None
                if event.error:
                    say(event.error.message, lsp.MessageType.Error)
                elif text := _ENDINGS.get(event.reason, self._reply):
                    say(text)
                elif file:  # a review may have put another file in front of it
                    self._connection.say("Creor has answered in the chat.")
                if file:
                    self._connection.spawn(file.save())
