"""Takes each of the editor's messages to the folder that it is about."""

from collections.abc import Awaitable, Callable
from inspect import isawaitable
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp

from creor.lsp.client.window import Window
from creor.lsp.handlers.config_help import ConfigHelp
from creor.lsp.handlers.folder import Folder
from creor.lsp.handlers.folders import Folders
from creor.lsp.handlers.plain_chats import chat_actions
from creor.lsp.plain.code_actions import asking_actions
from creor.lsp.rpc import wire
from creor.lsp.rpc.commands import EditorCommand
from creor.lsp.rpc.connection import Connection
from creor.lsp.rpc.errors import as_request_errors
from creor.lsp.rpc.options import ClientOptions
from creor.protocol.base import Model
from creor.workspace.files.positions import path_of

_Handler = Callable[[Any], Awaitable[Model | None]]
_REQUESTS: dict[str, Callable[[Folder], _Handler]] = {
    "creor/configure": lambda folder: folder.models.configure,
    "creor/models": lambda folder: folder.models.available,
    "creor/sessions": lambda folder: folder.stored.listed,
    "creor/history": lambda folder: folder.stored.history,
    "creor/rename": lambda folder: folder.stored.rename,
    "creor/delete": lambda folder: folder.stored.delete,
    "creor/entries": lambda folder: folder.stored.entries,
    "creor/export": lambda folder: folder.stored.export,
    "creor/settings": lambda folder: folder.chats.settings,
    "creor/grants": lambda folder: folder.chats.grants,
    "creor/close": lambda folder: folder.chats.close,
    "creor/findFiles": lambda folder: folder.mentions.find_files,
    "creor/findSymbols": lambda folder: folder.mentions.find_symbols,
    "creor/answer": lambda folder: folder.approvals.answer,
    "creor/decide": lambda folder: folder.approvals.decide,
    "creor/undecide": lambda folder: folder.approvals.undecide,
    "creor/proposal": lambda folder: folder.approvals.proposal,
    "creor/amend": lambda folder: folder.approvals.amend,
    "creor/changes": lambda folder: folder.history.changes,
    "creor/changedFile": lambda folder: folder.history.changed_file,
    "creor/keep": lambda folder: folder.history.keep,
    "creor/takeBack": lambda folder: folder.history.take_back,
    "creor/putBack": lambda folder: folder.history.put_back,
    "creor/replay": lambda folder: folder.history.replay,
    "creor/rewind": lambda folder: folder.history.rewind,
}
_ARGUMENTS: dict[EditorCommand, type[Model]] = {
    EditorCommand.CHAT: wire.ChatArguments,
    EditorCommand.CANCEL: wire.CommandArguments,
    EditorCommand.DECIDE: wire.DecideParams,
    EditorCommand.UNDECIDE: wire.UndecideParams,
    EditorCommand.ANSWER: wire.AnswerParams,
    EditorCommand.CHOOSE: wire.ChooseArguments,
}


class MessageRouter:
    def __init__(
        self, connection: Connection, client: ClientOptions, params: lsp.InitializeParams
    ) -> None:
        self._window = window = Window(connection, client)
        self._connection, self._documents = connection, window.documents
        self._config_help = ConfigHelp(window.documents, window.diagnostics)
        self._folders = Folders(window)
        uris = [folder.uri for folder in params.workspace_folders or [] if path_of(folder.uri)]
        for uri in uris or [next(filter(path_of, [params.root_uri or "", Path.cwd().as_uri()]))]:
            self._folders.add(uri)
            if client.trusted:
                window.trusted_folders.add(uri)
        for method in wire.REQUESTS:
            self._serve(method)

    def begin(self) -> None:
        for folder in self._folders:
            self._connection.spawn(folder.recover())

    async def close(self) -> None:
        await self._folders.close()

    def refolder(self, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
        added = {path_of(each.uri) for each in params.event.added}
        for each in params.event.removed:
            if path_of(each.uri) not in added:  # else it was only renamed
                self._folders.remove(each.uri)
        for each in params.event.added:
            if folder := self._folders.add(each.uri):
                self._connection.spawn(folder.recover())

    def opened(self, params: lsp.DidOpenTextDocumentParams) -> None:
        self._documents.opened(params.text_document)
        self._follow(params.text_document.uri)
        path = path_of(params.text_document.uri)
        for folder in self._folders:
            if session_id := folder.plain.session_of(path):
                self._connection.spawn(folder.plain.offer_stored_reviews(session_id))

    def changed(self, params: lsp.DidChangeTextDocumentParams) -> None:
        self._documents.changed(params)
        self._follow(params.text_document.uri)

    def closed(self, params: lsp.DidCloseTextDocumentParams) -> None:
        self._documents.closed(params.text_document.uri)
        self._follow(params.text_document.uri)

    def saved(self, params: lsp.DidSaveTextDocumentParams) -> None:
        self._documents.saved(params.text_document.uri)

    def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        folders, uri = list(self._folders), params.text_document.uri
        if self._connection.is_helix:
            self._collapse_cursor(uri, params.range)
        actions = [action for each in folders for action in each.marks.code_actions(params)]
        if self._window.client.events:  # it has a chat of its own, and starts turns there
            return actions
        self._window.prompts.user_is_at(uri, params.range.start.line)
        actions += asking_actions(params, self._documents.text_of(uri))
        actions += chat_actions(
            params,
            is_chat=any(each.plain.session_of(path_of(uri)) for each in folders),
            is_asking=self._window.prompts.is_marked,
            is_running=any(each.chats.is_running for each in folders),
            waits_unseen=any(each.approvals.waits_out_of_sight(path_of(uri)) for each in folders),
        )
        # Last, so that Enter, pressed out of habit, allows nothing.
        return actions + self._window.prompts.code_actions(params)

    def lenses(self, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
        return [lens for folder in self._folders for lens in folder.marks.lenses(params)]

    def hover(self, params: lsp.HoverParams) -> lsp.Hover | None:
        hunks = (folder.marks.hunk_at(params) for folder in self._folders)
        diff, place = next(filter(None, hunks), ("", None))
        if text := "\n\n".join(filter(None, [diff, self._window.prompts.hover_text()])):
            return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, text), place)
        return self._config_help.hover(params)

    def completions(self, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
        return self._config_help.completions(params)

    def cancel_progress(self, params: lsp.WorkDoneProgressCancelParams) -> None:
        for folder in self._folders:
            folder.chats.cancel_progress(params.token)

    def execute(self, command: EditorCommand, argument: object) -> object:
        """The answer, or an awaitable of it."""
        with as_request_errors():
            params = _ARGUMENTS.get(command, wire.PlaceArguments).model_validate(argument)
            answer = self._begin_command(command, params)
        return _answer_of(answer) if isawaitable(answer) else answer

    def _begin_command(self, command: EditorCommand, params: Any) -> object:
        folder = self._folders.about(params)
        match command:
            case EditorCommand.CHAT:
                self._folders.latest = folder
                return folder.chats.chat(params)
            case EditorCommand.SEND:
                self._folders.latest = folder
                return folder.plain.send(params)
            case EditorCommand.OPEN_CHAT:
                return folder.plain.open(params)
            case EditorCommand.DECIDE:
                return folder.approvals.decide(params)
            case EditorCommand.UNDECIDE:
                return folder.approvals.undecide(params)
            case EditorCommand.ANSWER:
                return folder.approvals.answer(params)
            case EditorCommand.CHOOSE:
                self._window.prompts.answer(params)
            case EditorCommand.UNDO | EditorCommand.REDO:
                return folder.history.replay_latest(undo=command is EditorCommand.UNDO)
            case EditorCommand.CANCEL:
                for each in self._folders:
                    each.chats.cancel(params.session_id)
            case EditorCommand.REOPEN:
                for each in self._folders:
                    each.approvals.reopen()
        return None

    def _collapse_cursor(self, uri: str, at: lsp.Range) -> None:
        """Helix has no cursor, only a selection of one character."""
        text = self._documents.text_of(uri)
        start, end = (self._documents.offset(text, side) for side in (at.start, at.end))
        if end - start == 1 or text[start:end] == "\r\n":
            at.end = at.start

    def _follow(self, uri: str) -> None:
        for folder in self._folders:
            folder.marks.update()
        self._config_help.update(uri)

    def _serve(self, method: str) -> None:
        kind, handler_in = wire.REQUESTS[method][0], _REQUESTS[method]

        @self._connection.feature(method)
        async def serve(given: Any) -> object:
            with as_request_errors():
                params = kind.model_validate(given or {})
                handler = handler_in(self._folders.about(params))
            return await _answer_of(handler(params)) or {}


async def _answer_of(work: Awaitable[object]) -> object:
    with as_request_errors():
        answer = await work
        return answer.model_dump(mode="json") if isinstance(answer, Model) else answer
