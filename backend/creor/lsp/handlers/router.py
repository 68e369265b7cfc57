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
from creor.lsp.plain.code_actions import chat_actions, prompt_actions
from creor.lsp.rpc import wire
from creor.lsp.rpc.commands import EditorCommand
from creor.lsp.rpc.connection import Connection
from creor.lsp.rpc.errors import as_request_errors
from creor.lsp.rpc.options import ClientOptions
from creor.protocol.base import Model
from creor.workspace.files.positions import path_of

_Handler = Callable[[Any], Awaitable[Model | None]]
# For each of `wire.REQUESTS`, this finds the handler in the folder that the request is about.
_HANDLERS: dict[str, Callable[[Folder], _Handler]] = {
    "creor/configure": lambda folder: folder.models.configure,
    "creor/testModel": lambda folder: folder.models.test,
    "creor/models": lambda folder: folder.models.available,
    "creor/sessions": lambda folder: folder.stored.list_sessions,
    "creor/history": lambda folder: folder.stored.history,
    "creor/rename": lambda folder: folder.stored.rename,
    "creor/delete": lambda folder: folder.stored.delete,
    "creor/fork": lambda folder: folder.stored.fork,
    "creor/drafts": lambda folder: folder.stored.drafts,
    "creor/entries": lambda folder: folder.stored.entries,
    "creor/export": lambda folder: folder.stored.export,
    "creor/settings": lambda folder: folder.chats.settings,
    "creor/grants": lambda folder: folder.chats.grants,
    "creor/withdraw": lambda folder: folder.chats.withdraw,
    "creor/overview": lambda folder: folder.overview.describe,
    "creor/trust": lambda folder: folder.overview.trust,
    "creor/addServer": lambda folder: folder.overview.add_server,
    "creor/restartServer": lambda folder: folder.overview.restart_server,
    "creor/resolvePaths": lambda folder: folder.mentions.resolve_paths,
    "creor/close": lambda folder: folder.chats.close,
    "creor/findFiles": lambda folder: folder.mentions.find_files,
    "creor/findSymbols": lambda folder: folder.mentions.find_symbols,
    "creor/answer": lambda folder: folder.approvals.answer,
    "creor/decide": lambda folder: folder.approvals.decide,
    "creor/undecide": lambda folder: folder.approvals.undecide,
    "creor/proposal": lambda folder: folder.approvals.proposal,
    "creor/amend": lambda folder: folder.approvals.amend,
    "creor/changes": lambda folder: folder.undo.changes,
    "creor/changedFile": lambda folder: folder.undo.changed_file,
    "creor/keep": lambda folder: folder.undo.keep,
    "creor/takeBack": lambda folder: folder.undo.take_back,
    "creor/putBack": lambda folder: folder.undo.put_back,
    "creor/replay": lambda folder: folder.undo.replay,
    "creor/rewind": lambda folder: folder.undo.rewind,
    "creor/previewRewind": lambda folder: folder.undo.preview_rewind,
    "creor/unrewind": lambda folder: folder.undo.unrewind,
    "creor/chatChanges": lambda folder: folder.undo.chat_changes,
    "creor/chatFile": lambda folder: folder.undo.chat_file,
}
# Every other command takes `wire.PlaceArguments`.
_ARGUMENT_TYPES: dict[EditorCommand, type[Model]] = {
    EditorCommand.CHAT: wire.ChatArguments,
    EditorCommand.CANCEL: wire.CommandArguments,
    EditorCommand.DECIDE: wire.DecideParams,
    EditorCommand.UNDECIDE: wire.UndecideParams,
    EditorCommand.ANSWER: wire.AnswerParams,
    EditorCommand.CHOOSE: wire.ChooseArguments,
    EditorCommand.KEEP: wire.KeepParams,
    EditorCommand.TAKE_BACK: wire.TurnFileParams,
}


class MessageRouter:
    def __init__(
        self, connection: Connection, client: ClientOptions, params: lsp.InitializeParams
    ) -> None:
        self._connection = connection
        self._window = Window(connection, client)
        self._documents = self._window.documents
        self._config_help = ConfigHelp(self._documents, self._window.diagnostics)
        self._folders = Folders(self._window)
        for uri in _initial_folder_uris(params):
            self._folders.add(uri)
            if client.trusted:
                self._window.trusted_folders.add(uri)
        for method in wire.REQUESTS:
            self._register_request(method)

    def initialized(self) -> None:
        for folder in self._folders:
            self._connection.spawn(folder.recover())

    async def close(self) -> None:
        await self._folders.close()

    def did_change_folders(self, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
        added_roots = {path_of(added.uri) for added in params.event.added}
        for removed in params.event.removed:
            was_only_renamed = path_of(removed.uri) in added_roots
            if not was_only_renamed:
                self._folders.remove(removed.uri)
        for added in params.event.added:
            if folder := self._folders.add(added.uri):
                self._connection.spawn(folder.recover())

    def did_open(self, params: lsp.DidOpenTextDocumentParams) -> None:
        self._documents.opened(params.text_document)
        self._update_diagnostics(params.text_document.uri)
        path = path_of(params.text_document.uri)
        for folder in self._folders:
            if session_id := folder.plain_chats.session_of(path):
                self._connection.spawn(folder.plain_chats.offer_stored_reviews(session_id))

    def did_change(self, params: lsp.DidChangeTextDocumentParams) -> None:
        self._documents.changed(params)
        self._update_diagnostics(params.text_document.uri)

    def did_close(self, params: lsp.DidCloseTextDocumentParams) -> None:
        self._documents.closed(params.text_document.uri)
        self._update_diagnostics(params.text_document.uri)

    def did_save(self, params: lsp.DidSaveTextDocumentParams) -> None:
        self._documents.saved(params.text_document.uri)

    def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        uri = params.text_document.uri
        if self._connection.is_helix:
            self._collapse_cursor(uri, params.range)
        folders = list(self._folders)
        actions = []
        for folder in folders:
            actions += folder.marks.code_actions(params)
        if self._window.client.events:  # The editor has a chat of its own, and starts turns there.
            return actions

        path = path_of(uri)
        prompts = self._window.prompts
        prompts.remember_cursor(uri, params.range.start.line)
        for folder in folders:
            actions += folder.landed.code_actions(params)
        actions += prompt_actions(params, self._documents.text_of(uri))
        actions += chat_actions(
            params,
            is_chat_file=any(folder.plain_chats.session_of(path) for folder in folders),
            is_prompting=prompts.is_marked,
            is_running=any(folder.chats.is_running for folder in folders),
            has_hidden_approval=any(
                folder.approvals.has_hidden_approval(path) for folder in folders
            ),
        )
        # The answers come last, so that Enter, pressed out of habit, allows nothing.
        return actions + prompts.code_actions(params)

    def code_lenses(self, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
        lenses = []
        for folder in self._folders:
            lenses += folder.marks.code_lenses(params) + folder.landed.code_lenses(params)
        return lenses

    def hover(self, params: lsp.HoverParams) -> lsp.Hover | None:
        """Show the hunk at the cursor and the prompt that waits, or else help with creor.json."""
        sections = []
        hunk_range = None
        for folder in self._folders:
            if hunk := folder.marks.hunk_at(params) or folder.landed.hunk_at(params):
                diff, hunk_range = hunk
                sections.append(diff)
                break
        if prompt_text := self._window.prompts.hover_text():
            sections.append(prompt_text)
        if not sections:
            return self._config_help.hover(params)
        content = lsp.MarkupContent(lsp.MarkupKind.Markdown, "\n\n".join(sections))
        return lsp.Hover(content, hunk_range)

    def completions(self, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
        return self._config_help.completions(params)

    def cancel_progress(self, params: lsp.WorkDoneProgressCancelParams) -> None:
        for folder in self._folders:
            folder.chats.cancel_progress(params.token)

    def execute(self, command: EditorCommand, argument: object) -> object:
        """Run a `workspace/executeCommand`, and return its result or an awaitable of that."""
        with as_request_errors():
            params = _ARGUMENT_TYPES.get(command, wire.PlaceArguments).model_validate(argument)
            result = self._start_command(command, params)
        return _json_result(result) if isawaitable(result) else result

    def _start_command(self, command: EditorCommand, params: Any) -> object:
        folder = self._folders.for_command(params)
        match command:
            case EditorCommand.CHAT:
                self._folders.last_used = folder
                return folder.chats.submit(params)
            case EditorCommand.SEND:
                self._folders.last_used = folder
                return folder.plain_chats.send(params)
            case EditorCommand.OPEN_CHAT:
                return folder.plain_chats.open(params)
            case EditorCommand.DECIDE:
                return folder.approvals.decide(params)
            case EditorCommand.UNDECIDE:
                return folder.approvals.undecide(params)
            case EditorCommand.ANSWER:
                return folder.approvals.answer(params)
            case EditorCommand.CHOOSE:
                self._window.prompts.answer(params)
            case EditorCommand.KEEP | EditorCommand.TAKE_BACK:
                return self._keep_or_take_back(params)
            case EditorCommand.UNDO | EditorCommand.REDO:
                return folder.undo.replay_latest(undo=command is EditorCommand.UNDO)
            case EditorCommand.CANCEL:
                for open_folder in self._folders:
                    open_folder.chats.cancel(params.session_id)
            case EditorCommand.REOPEN:
                for open_folder in self._folders:
                    open_folder.approvals.reopen()
        return None

    async def _keep_or_take_back(self, params: wire.KeepParams | wire.TurnFileParams) -> Model:
        folder = await self._folders.for_request(params)
        if isinstance(params, wire.KeepParams):
            return await folder.undo.keep(params)
        return await folder.undo.take_back(params)

    def _collapse_cursor(self, uri: str, selection: lsp.Range) -> None:
        """Empty a selection of one character, since that is what Helix sends for a cursor."""
        text = self._documents.text_of(uri)
        start = self._documents.offset(text, selection.start)
        end = self._documents.offset(text, selection.end)
        if end - start == 1 or text[start:end] == "\r\n":
            selection.end = selection.start

    def _update_diagnostics(self, uri: str) -> None:
        for folder in self._folders:
            folder.marks.after_typing(uri)
            folder.landed.after_typing(uri)
        self._config_help.update(uri)

    def _register_request(self, method: str) -> None:
        params_type, _ = wire.REQUESTS[method]
        handler_in = _HANDLERS[method]

        @self._connection.feature(method)
        async def handle(given: Any) -> object:
            with as_request_errors():
                params = params_type.model_validate(given or {})
                handler = handler_in(await self._folders.for_request(params))
            result = await _json_result(handler(params))
            return result or {}


def _initial_folder_uris(params: lsp.InitializeParams) -> list[str]:
    """Return the workspace's folders, or else its root, or else the current folder."""
    uris = [folder.uri for folder in params.workspace_folders or [] if path_of(folder.uri)]
    if uris:
        return uris
    if params.root_uri and path_of(params.root_uri):
        return [params.root_uri]
    return [Path.cwd().as_uri()]


async def _json_result(work: Awaitable[object]) -> object:
    with as_request_errors():
        result = await work
        return result.model_dump(mode="json") if isinstance(result, Model) else result
