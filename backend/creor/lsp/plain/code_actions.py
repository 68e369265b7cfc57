"""Code actions that start a chat about a comment, a problem or a selection, with no plugin."""

import re

from lsprotocol import types as lsp

from creor.lsp.rpc.commands import EditorCommand
from creor.workspace.files.lines import split_lines

_PROBLEMS = _COMMENTS = 3
_COMMENT = re.compile(r"(?:#|//|--|/\*|\*|;|%)[ \t]?creor:(.*)", re.IGNORECASE)


def span_of(at: lsp.Range) -> dict[str, dict[str, int]]:
    ends = {"start": at.start, "end": at.end}
    return {name: {"line": each.line, "character": each.character} for name, each in ends.items()}


def asking_actions(params: lsp.CodeActionParams, text: str) -> list[lsp.CodeAction]:
    def action(title: str, prompt: str, at: lsp.Range, kind: str) -> lsp.CodeAction:
        argument = {"prompt": prompt, "uri": params.text_document.uri, "range": span_of(at)}
        return lsp.CodeAction(
            title, kind, command=lsp.Command(title, EditorCommand.CHAT, arguments=[argument])
        )

    problems = [each for each in params.context.diagnostics if each.source != "creor"][:_PROBLEMS]
    actions: list[lsp.CodeAction] = []
    first = params.range.start.line
    for number, line in enumerate(split_lines(text)[first : params.range.end.line + 1], first):
        found = _COMMENT.search(line)
        wish = found[1].strip().removesuffix("*/").removesuffix("-->").strip() if found else ""
        if wish and len(actions) < _COMMENTS:
            prompt = (
                f"{wish}\n\n(From my comment at line {number + 1}. Remove it once that is done.)"
            )
            at = lsp.Range(lsp.Position(number, 0), lsp.Position(number + 1, 0))
            actions.append(action(f"Creor: {wish[:80]}", prompt, at, lsp.CodeActionKind.QuickFix))
    for problem in problems:
        message = problem.message if isinstance(problem.message, str) else problem.message.value
        title = "Fix with Creor" + f": {message.partition(chr(10))[0][:60]}" * (len(problems) > 1)
        prompt = f"Fix this problem at line {problem.range.start.line + 1}: {message}"
        actions.append(action(title, prompt, problem.range, lsp.CodeActionKind.QuickFix))
    if params.range.start != params.range.end and not params.context.diagnostics:
        prompt = "Explain the selected code."
        actions.append(action("Explain with Creor", prompt, params.range, lsp.CodeActionKind.Empty))
    only = params.context.only
    return [each for each in actions if not only or each.kind in only]
