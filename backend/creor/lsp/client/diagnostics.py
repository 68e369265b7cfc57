"""A publication replaces all of a file's diagnostics, so Creor's sources share one publisher."""

from lsprotocol import types as lsp

from creor.lsp.rpc.connection import Connection

DiagnosticsByUri = dict[str, list[lsp.Diagnostic]]


class DiagnosticsPublisher:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sources: dict[str, DiagnosticsByUri] = {}

    def replace(self, source: str, new: DiagnosticsByUri) -> None:
        """Replace the diagnostics of one source, and publish each file that this touches."""
        old = self._sources.get(source, {})
        self._sources[source] = new
        for uri in old.keys() | new.keys():
            self._publish(uri)

    def replace_one(self, source: str, uri: str, diagnostics: list[lsp.Diagnostic]) -> None:
        self._sources.setdefault(source, {})[uri] = diagnostics
        self._publish(uri)

    def _publish(self, uri: str) -> None:
        combined: list[lsp.Diagnostic] = []
        for by_uri in self._sources.values():
            combined += by_uri.get(uri, [])
        params = lsp.PublishDiagnosticsParams(uri, combined)
        self._connection.text_document_publish_diagnostics(params)
