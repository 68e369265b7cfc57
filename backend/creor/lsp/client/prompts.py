"""Asks a question with buttons.

Some editors have no such prompts. There the question is a "mark": a diagnostic at the cursor,
with a code action for each answer.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from lsprotocol import types as lsp

from creor.lsp.client.diagnostics import DiagnosticsPublisher
from creor.lsp.client.documents import Documents
from creor.lsp.rpc.commands import EditorCommand
from creor.lsp.rpc.connection import Connection, NoPromptsError
from creor.lsp.rpc.wire import ChooseArguments
from creor.protocol.base import CreorError
from creor.util.ids import new_id
from creor.util.markdown import fenced

_MAX_MARK_LINES = 12  # An editor draws a mark's message over the text.


@dataclass
class _MarkedPrompt:
    text: str
    titles: list[str]
    gives_way: bool  # A later prompt dismisses this one, instead of waiting for it.
    id: str = field(default_factory=new_id)
    chosen: "asyncio.Future[str | None]" = field(default_factory=asyncio.Future)


class Prompts:
    def __init__(
        self, connection: Connection, documents: Documents, diagnostics: DiagnosticsPublisher
    ) -> None:
        self._connection = connection
        self._documents = documents
        self._diagnostics = diagnostics
        self._marked: _MarkedPrompt | None = None
        self._one_at_a_time = asyncio.Lock()  # Two marks would both offer "Allow once".
        self._cursor_uri = ""
        self._lines_below_cursor = 0

    @property
    def is_marked(self) -> bool:
        return self._marked is not None

    async def choose(self, text: str, titles: list[str], *, gives_way: bool = False) -> str | None:
        """Return the chosen title, or None if the prompt was dismissed or gave way to another."""
        with suppress(NoPromptsError):
            return await self._connection.show_prompt(text, titles)
        self._dismiss_if_it_gives_way()
        async with self._one_at_a_time:
            prompt = _MarkedPrompt(text, titles, gives_way)
            self._marked = prompt
            try:
                self._mark(prompt)
                return await prompt.chosen
            finally:
                self._marked = None
                self._diagnostics.replace("prompt", {})

    def remember_cursor(self, uri: str, line: int) -> None:
        """Count the line from the end, since a chat grows above the cursor."""
        self._cursor_uri = uri
        self._lines_below_cursor = self._documents.text_of(uri).count("\n") - line

    def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        if not self._marked or params.context.only:
            return []
        actions = []
        for title in self._marked.titles:
            argument = ChooseArguments(prompt_id=self._marked.id, title=title).model_dump()
            label = f"Answer Creor: {title}"
            command = lsp.Command(label, EditorCommand.CHOOSE, arguments=[argument])
            actions.append(lsp.CodeAction(label, command=command))
        return actions

    def hover_text(self) -> str:
        return fenced(self._marked.text, "text") if self._marked else ""

    def answer(self, given: ChooseArguments) -> None:
        prompt = self._marked
        unanswered_id = prompt.id if prompt and not prompt.chosen.done() else None
        if prompt is None or given.prompt_id != unanswered_id:
            raise CreorError("That prompt no longer waits.")
        if given.title not in prompt.titles:
            raise CreorError(f"That prompt offers {', '.join(prompt.titles)}.")
        prompt.chosen.set_result(given.title)

    def _dismiss_if_it_gives_way(self) -> None:
        prompt = self._marked
        if prompt is None or prompt.chosen.done():
            return
        if prompt.gives_way:
            prompt.chosen.set_result(None)

    def _mark(self, prompt: _MarkedPrompt) -> None:
        if self._cursor_uri:
            self._diagnostics.replace("prompt", {self._cursor_uri: [self._diagnostic(prompt)]})
        self._connection.show_message(
            "Creor waits for you: hover shows why, and a code action answers.",
            lsp.MessageType.Warning,
        )

    def _diagnostic(self, prompt: _MarkedPrompt) -> lsp.Diagnostic:
        last_line = self._documents.text_of(self._cursor_uri).count("\n")
        cursor_line = max(last_line - self._lines_below_cursor, 0)
        lines = prompt.text.split("\n")
        if len(lines) > _MAX_MARK_LINES:
            lines[_MAX_MARK_LINES:] = ["… Hover shows the rest."]
        return lsp.Diagnostic(
            range=lsp.Range(lsp.Position(cursor_line, 0), lsp.Position(cursor_line + 1, 0)),
            message="\n".join(lines),
            severity=lsp.DiagnosticSeverity.Warning,
            source="creor",
        )
