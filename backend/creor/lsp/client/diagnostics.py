"""A publication replaces all of a file's diagnostics, so Creor's sources share one publisher."""

from lsprotocol import types as lsp

from creor.lsp.rpc.connection import Connection

ByUri = dict[str, list[lsp.Diagnostic]]


class DiagnosticsPublisher:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sources: dict[str, ByUri] = {}

    def replace(self, source: str, new: ByUri) -> None:
        old, self._sources[source] = self._sources.get(source, {}), new
        for uri in old.keys() | new.keys():
            every = [each for by_uri in self._sources.values() for each in by_uri.get(uri, [])]
            params = lsp.PublishDiagnosticsParams(uri, every)
            self._connection.text_document_publish_diagnostics(params)
