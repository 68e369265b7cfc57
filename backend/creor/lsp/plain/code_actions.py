"""The code actions that stand in for a chat panel, in an editor with no plugin."""

import re

from lsprotocol import types as lsp

from creor.lsp.rpc.commands import EditorCommand
from creor.workspace.files.lines import split_lines

_MAX_PROBLEM_ACTIONS = 3
_MAX_COMMENT_ACTIONS = 3
_CREOR_COMMENT = re.compile(r"(?:#|//|--|/\*|\*|;|%)[ \t]?creor:(.*)", re.IGNORECASE)


def prompt_actions(params: lsp.CodeActionParams, text: str) -> list[lsp.CodeAction]:
    """Return the actions that start a turn about a `creor:` comment, a problem or a selection."""
    actions = _comment_actions(params, text) + _problem_actions(params)
    if params.range.start != params.range.end and not params.context.diagnostics:
        explain = _start_turn_action(
            title="Explain with Creor",
            prompt="Explain the selected code.",
            uri=params.text_document.uri,
            selection=params.range,
            kind=lsp.CodeActionKind.Empty,
        )
        actions.append(explain)
    wanted_kinds = params.context.only
    return [action for action in actions if not wanted_kinds or action.kind in wanted_kinds]


def chat_actions(
    params: lsp.CodeActionParams,
    *,
    is_chat_file: bool,
    is_prompting: bool,
    is_running: bool,
    has_hidden_approval: bool,
) -> list[lsp.CodeAction]:
    """Return the actions that open a chat file and control its session."""
    if params.context.only:
        return []
    uri = params.text_document.uri
    actions = []
    if is_chat_file:
        actions.append(_command_action("Send", EditorCommand.SEND, uri=uri))
        if not is_prompting:  # A menu shows ten lines, and the answers must be among them.
            actions.append(_command_action("Undo the last turn", EditorCommand.UNDO, uri=uri))
            actions.append(_command_action("Redo", EditorCommand.REDO, uri=uri))
            actions.append(_command_action("New chat", EditorCommand.OPEN_CHAT, uri=uri, new=True))
            actions.append(
                _command_action("Fork chat", EditorCommand.OPEN_CHAT, uri=uri, fork=True)
            )
    else:
        selection = _range_as_json(params.range)
        actions.append(
            _command_action("Open chat", EditorCommand.OPEN_CHAT, uri=uri, range=selection)
        )
    # These come and go, so they are last: the others then keep their numbers in a menu.
    if has_hidden_approval:
        actions.append(_command_action("Show what waits for you", EditorCommand.REOPEN))
    if is_running:
        actions.append(_command_action("Stop", EditorCommand.CANCEL))
    return actions


def _comment_actions(params: lsp.CodeActionParams, text: str) -> list[lsp.CodeAction]:
    first = params.range.start.line
    selected_lines = split_lines(text)[first : params.range.end.line + 1]
    actions = []
    for index, line in enumerate(selected_lines, first):
        request = _request_in(line)
        if not request:
            continue
        origin = f"(From my comment at line {index + 1}. Remove it once that is done.)"
        action = _start_turn_action(
            title=f"Creor: {request[:80]}",
            prompt=f"{request}\n\n{origin}",
            uri=params.text_document.uri,
            selection=lsp.Range(lsp.Position(index, 0), lsp.Position(index + 1, 0)),
        )
        actions.append(action)
        if len(actions) == _MAX_COMMENT_ACTIONS:
            break
    return actions


def _request_in(line: str) -> str:
    """Return the words of the line's `creor:` comment, or "" if it has none."""
    comment = _CREOR_COMMENT.search(line)
    if not comment:
        return ""
    return comment[1].strip().removesuffix("*/").removesuffix("-->").strip()


def _problem_actions(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    problems = [problem for problem in params.context.diagnostics if problem.source != "creor"]
    actions = []
    for problem in problems[:_MAX_PROBLEM_ACTIONS]:
        message = problem.message if isinstance(problem.message, str) else problem.message.value
        title = "Fix with Creor"
        if len(problems) > 1:
            first_line = message.partition("\n")[0]
            title += f": {first_line[:60]}"
        action = _start_turn_action(
            title=title,
            prompt=f"Fix this problem at line {problem.range.start.line + 1}: {message}",
            uri=params.text_document.uri,
            selection=problem.range,
        )
        actions.append(action)
    return actions


def _start_turn_action(
    *,
    title: str,
    prompt: str,
    uri: str,
    selection: lsp.Range,
    kind: str = lsp.CodeActionKind.QuickFix,
) -> lsp.CodeAction:
    argument = {"prompt": prompt, "uri": uri, "range": _range_as_json(selection)}
    command = lsp.Command(title, EditorCommand.CHAT, arguments=[argument])
    return lsp.CodeAction(title, kind, command=command)


def _command_action(name: str, command: EditorCommand, **argument: object) -> lsp.CodeAction:
    title = f"Creor: {name}"
    return lsp.CodeAction(title, command=lsp.Command(title, command, arguments=[argument]))


def _range_as_json(selection: lsp.Range) -> dict[str, dict[str, int]]:
    return {
        "start": {"line": selection.start.line, "character": selection.start.character},
        "end": {"line": selection.end.line, "character": selection.end.character},
    }
