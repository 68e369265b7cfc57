"""A question with buttons. Where the editor has no prompts, it is a mark with code actions."""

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

_MARKED_LINES = 12  # an editor draws a mark's message over the text


@dataclass
class _Prompt:
    text: str
    titles: list[str]
    gives_way: bool
    id: str = field(default_factory=new_id)
    chosen: "asyncio.Future[str | None]" = field(default_factory=asyncio.Future)


class Prompts:
    def __init__(
        self, connection: Connection, documents: Documents, diagnostics: DiagnosticsPublisher
    ) -> None:
        self._connection, self._documents, self._diagnostics = connection, documents, diagnostics
        self._marked: _Prompt | None = None
        self._one_at_a_time = asyncio.Lock()  # else two would share the title "Allow once"
        self._uri, self._lines_below = "", 0

    @property
    def is_marked(self) -> bool:
        return self._marked is not None

    async def choose(self, text: str, titles: list[str], *, gives_way: bool = False) -> str | None:
        """None for a prompt that was dismissed, or that gave way to a later one."""
        with suppress(NoPromptsError):
            return await self._connection.choose(text, titles)
        if self._marked and self._marked.gives_way and not self._marked.chosen.done():
            self._marked.chosen.set_result(None)
        async with self._one_at_a_time:
            prompt = self._marked = _Prompt(text, titles, gives_way)
            try:
                self._mark(prompt)
                return await prompt.chosen
            finally:
                self._marked = None
                self._diagnostics.replace("prompt", {})

    def user_is_at(self, uri: str, line: int) -> None:
        """Counted from the end, since a chat grows above the cursor."""
        self._uri, self._lines_below = uri, self._documents.text_of(uri).count("\n") - line

    def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        if not (prompt := self._marked) or params.context.only:
            return []
        answers = (ChooseArguments(prompt_id=prompt.id, title=title) for title in prompt.titles)
        commands = (
            lsp.Command(
                f"Answer Creor: {each.title}", EditorCommand.CHOOSE, arguments=[each.model_dump()]
            )
            for each in answers
        )
        return [lsp.CodeAction(command.title, command=command) for command in commands]

    def hover_text(self) -> str:
        return fenced(self._marked.text, "text") if self._marked else ""

    def answer(self, given: ChooseArguments) -> None:
        prompt = self._marked
        if not prompt or prompt.id != given.prompt_id or prompt.chosen.done():
            raise CreorError("That prompt no longer waits.")
        if given.title not in prompt.titles:
            raise CreorError(f"That prompt offers {', '.join(prompt.titles)}.")
        prompt.chosen.set_result(given.title)

    def _mark(self, prompt: _Prompt) -> None:
        if self._uri:
            line = max(self._documents.text_of(self._uri).count("\n") - self._lines_below, 0)
            place = lsp.Range(lsp.Position(line, 0), lsp.Position(line + 1, 0))
            lines = prompt.text.split("\n")
            if len(lines) > _MARKED_LINES:
                lines[_MARKED_LINES:] = ["… Hover shows the rest."]
            mark = lsp.Diagnostic(
                place, "\n".join(lines), lsp.DiagnosticSeverity.Warning, source="creor"
            )
            self._diagnostics.replace("prompt", {self._uri: [mark]})
        told = "Creor waits for you: hover shows why, and a code action answers."
        self._connection.say(told, lsp.MessageType.Warning)
