"""A turn in an editor with no plugin: its progress, and its reply in a file or a message."""

from lsprotocol import types as lsp

from creor.lsp.client.progress import Progress
from creor.lsp.plain.chat_file import ChatFile
from creor.lsp.rpc.connection import Connection
from creor.protocol import events
from creor.protocol.board import JobInfo, JobList
from creor.protocol.drafts import Attempts

_MAX_STATUS_CHARS = 100
_MAX_LAST_LINE_CHARS = 200
_MESSAGES_BY_END_REASON = {
    "cancelled": "Creor stopped.",
    "max_turns": "Creor reached its limit of steps for one turn. Send a message to go on.",
    "stopped": "Creor stopped.",
}


class PlainView:
    def __init__(self, connection: Connection) -> None:
        self.progress: Progress | None = None  # This is set while a turn runs.
        self.chat_file: ChatFile | None = None
        self._connection = connection
        self._reply = ""  # This is shown when the turn ends.
        self._jobs = JobList(jobs=[])

    def show_message(self, text: str, level: lsp.MessageType = lsp.MessageType.Info) -> None:
        """Write the text into the chat file if that is open, or else show it as a message."""
        chat_file = self._open_chat_file()
        if chat_file:
            chat_file.write_paragraph(text)
        else:
            self._connection.show_message(text, level)

    def show(self, event: events.Event) -> None:
        chat_file = self._open_chat_file()
        if chat_file:
            chat_file.show(event)
        match event:
            case events.TurnStart():
                self._reply = ""
                self.progress = Progress(self._connection, "thinking", cancellable=True)
            case events.Message():
                # An open chat file already has the text, which was streamed into it.
                self._reply = "" if chat_file else event.text
            case events.ToolStart() if self.progress:
                first_line = f"{event.title} {event.target}".partition("\n")[0]
                self.progress.report(first_line[:_MAX_STATUS_CHARS])
            case events.Diagnostics() if self.progress:
                status = f"Diagnostics {event.target} · {event.check.summary}"
                self.progress.report(status[:_MAX_STATUS_CHARS])
            case events.Retry() if self.progress:
                self.progress.report(f"{event.cause} Trying again.")
            case events.Activity() if self.progress:
                self.progress.report(event.text)
            case events.Nested(event=events.ToolStart() | events.Notice() | events.Nested()):
                self.show(event.event)
            case events.Compacted() if not self._reply:
                self._reply = "The conversation is compacted."
            case events.Notice():
                is_news = event.level == "info" and self.progress is None
                level = lsp.MessageType.Info if is_news else lsp.MessageType.Warning
                self.show_message(event.text, level)
            case Attempts() if event.have_ended:
                self.show_message(event.describe_with_advice())
            case JobList():
                for job in event.commands_failed_since(self._jobs):
                    self.show_message(_describe_failure(job), lsp.MessageType.Warning)
                self._jobs = event
            case events.TurnEnd():
                self._end_turn(event, chat_file)

    def _end_turn(self, end: events.TurnEnd, chat_file: ChatFile | None) -> None:
        if self.progress:
            self.progress.end()
        self.progress = None
        text = _MESSAGES_BY_END_REASON.get(end.reason, self._reply)
        if end.error:
            self.show_message(end.error.message, lsp.MessageType.Error)
        elif text:
            self.show_message(text)
        elif chat_file:  # A review may have put another file in front of the chat.
            self._connection.show_message("Creor has answered in the chat.")
        if chat_file:
            self._connection.spawn(chat_file.save())

    def _open_chat_file(self) -> ChatFile | None:
        if self.chat_file and self.chat_file.is_open:
            return self.chat_file
        return None


def _describe_failure(job: JobInfo) -> str:
    """Return one line, since an editor may show no more of a message."""
    command = job.title.partition("\n")[0][:_MAX_STATUS_CHARS]
    sentences = [f"The background command “{command}” failed ({job.ending})."]
    if lines := job.output.strip().splitlines():
        sentences.append(f"It ended with “{lines[-1][-_MAX_LAST_LINE_CHARS:]}”.")
        sentences.append(f"Send /jobs {job.id} for its output.")
    return " ".join(sentences)
