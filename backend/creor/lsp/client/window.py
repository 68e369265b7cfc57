"""One editor window, with the services that all its workspace folders share."""

from pathlib import Path

from creor.config.home import find_home
from creor.lsp.client.diagnostics import DiagnosticsPublisher
from creor.lsp.client.documents import Documents
from creor.lsp.client.intelligence import ClientIntel
from creor.lsp.client.models import ClientModels
from creor.lsp.client.prompts import Prompts
from creor.lsp.rpc.connection import Connection
from creor.lsp.rpc.options import ClientOptions
from creor.providers.selection import ModelChoice


class Window:
    def __init__(self, connection: Connection, client: ClientOptions) -> None:
        self.connection = connection
        self.client = client
        self.home = find_home()
        self.documents = Documents(connection, can_save=client.save)
        self.diagnostics = DiagnosticsPublisher(connection)
        self.prompts = Prompts(connection, self.documents, self.diagnostics)
        intel = ClientIntel(connection, knows_interpreter=client.python_interpreter)
        self.intel = intel if client.intelligence else None
        self.editor_models = ClientModels(connection) if client.models else None
        self.model_choice = ModelChoice()
        self.has_several_folders = False
        # These are URIs. The editor vouches only for the folders that it started with.
        self.trusted_folders: set[str] = set()

    def prompt_prefix(self, root: Path) -> str:
        """Return the words that begin a prompt about the folder at `root`."""
        if self.has_several_folders:
            return f"Creor in {root.name}"
        return "Creor"
