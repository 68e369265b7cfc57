"""Offers diagnostics, completion and hover while the user edits creor.json."""

import json

from lsprotocol import types as lsp

from creor.config import help as config_help
from creor.config.checking import MAX_CHARS, check
from creor.config.layers import FILE_NAMES
from creor.lsp.client.diagnostics import DiagnosticsByUri, DiagnosticsPublisher
from creor.lsp.client.documents import Documents
from creor.workspace.files.positions import path_of


class ConfigHelp:
    def __init__(self, documents: Documents, diagnostics: DiagnosticsPublisher) -> None:
        self._documents = documents
        self._diagnostics = diagnostics
        self._problems: DiagnosticsByUri = {}

    def update(self, uri: str) -> None:
        """Call this after a document was opened, changed or closed."""
        text = self._config_text(uri)
        if text is None and uri not in self._problems:
            return
        # The publisher compares with the dict that it was given last, so that must not change.
        self._problems = {other: found for other, found in self._problems.items() if other != uri}
        if text is not None:
            outcome = check(text)
            if isinstance(outcome, list):  # Valid text gives the settings instead.
                self._problems[uri] = [
                    lsp.Diagnostic(
                        range=self._range(text, problem.start, problem.end),
                        message=problem.message,
                        severity=lsp.DiagnosticSeverity.Error,
                        source="creor",
                    )
                    for problem in outcome
                ]
        self._diagnostics.replace("config", self._problems)

    def completions(self, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
        text = self._config_text(params.text_document.uri)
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
        text = self._config_text(params.text_document.uri)
        if text is None or len(text) > MAX_CHARS:
            return None
        spot = config_help.location_at(text, self._documents.offset(text, params.position))
        if not spot:
            return None
        meaning = config_help.meaning(text, spot)
        if not meaning:
            return None
        content = lsp.MarkupContent(lsp.MarkupKind.Markdown, meaning)
        return lsp.Hover(content, self._range(text, spot.start, spot.end))

    def _config_text(self, uri: str) -> str | None:
        """Return the document's text, or None unless it is an open configuration file."""
        path = path_of(uri) if uri.endswith(FILE_NAMES) else None
        buffer = self._documents.buffers.open.get(path) if path else None
        if not buffer:
            return None
        # A space in place of the byte order mark keeps every offset as it is.
        return buffer.text.replace("\ufeff", " ", 1)

    def _range(self, text: str, start: int, end: int) -> lsp.Range:
        def position(offset: int) -> lsp.Position:
            line = text[:offset].rpartition("\n")[2]
            return lsp.Position(text.count("\n", 0, offset), self._documents.width(line))

        return lsp.Range(position(start), position(end))
