"""creor.json in the editor: diagnostics, completion and hover."""

import json

from lsprotocol import types as lsp

from creor.config import help as config_help
from creor.config.checking import MAX_CHARS, check
from creor.config.layers import FILE_NAMES
from creor.lsp.client.diagnostics import ByUri, DiagnosticsPublisher
from creor.lsp.client.documents import Documents
from creor.workspace.files.positions import path_of


class ConfigHelp:
    def __init__(self, documents: Documents, diagnostics: DiagnosticsPublisher) -> None:
        self._documents, self._diagnostics = documents, diagnostics
        self._problems: ByUri = {}

    def update(self, uri: str) -> None:
        """After a document was opened, changed or closed."""
        text = self._text(uri)
        if text is None and uri not in self._problems:
            return
        self._problems = {other: found for other, found in self._problems.items() if other != uri}
        if text is not None and isinstance(problems := check(text), list):
            error = lsp.DiagnosticSeverity.Error
            self._problems[uri] = [
                lsp.Diagnostic(self._range(text, p.start, p.end), p.message, error, source="creor")
                for p in problems
            ]
        self._diagnostics.replace("config", self._problems)

    def completions(self, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
        text = self._text(params.text_document.uri)
        if text is None or len(text) > MAX_CHARS:
            return []
        spot, words = config_help.completions(text, self._documents.offset(text, params.position))
        kinds = lsp.CompletionItemKind
        return [
            lsp.CompletionItem(
                word,
                kind=kinds.Property if spot.is_key else kinds.EnumMember,
                documentation=lsp.MarkupContent(lsp.MarkupKind.Markdown, meaning),
                filter_text=json.dumps(word),
                text_edit=lsp.TextEdit(self._range(text, spot.start, spot.end), json.dumps(word)),
            )
            for word, meaning in words.items()
        ]

    def hover(self, params: lsp.HoverParams) -> lsp.Hover | None:
        text = self._text(params.text_document.uri)
        if text is None or len(text) > MAX_CHARS:
            return None
        spot = config_help.spot_at(text, self._documents.offset(text, params.position))
        if not (spot and (meaning := config_help.meaning(text, spot))):
            return None
        content = lsp.MarkupContent(lsp.MarkupKind.Markdown, meaning)
        return lsp.Hover(content, self._range(text, spot.start, spot.end))

    def _text(self, uri: str) -> str | None:
        path = path_of(uri) if uri.endswith(FILE_NAMES) else None
        buffer = path and self._documents.buffers.open.get(path)
        return buffer.text.replace("\ufeff", " ", 1) if buffer else None

    def _range(self, text: str, start: int, end: int) -> lsp.Range:
        def position(offset: int) -> lsp.Position:
            line = text[:offset].rpartition("\n")[2]
            return lsp.Position(text.count("\n", 0, offset), self._documents.width(line))

        return lsp.Range(position(start), position(end))
